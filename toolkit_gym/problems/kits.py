"""Kits as integers (tool i is bit i) and as 0/1 masks, and the one rule for ties between kits."""

import reprlib
from functools import lru_cache
from typing import Any

import numpy as np

from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit
from toolkit_gym.errors import InputError


def tools_in(kit: int) -> tuple[int, ...]:
    return tuple(tool for tool in range(int(kit).bit_length()) if kit >> tool & 1)


def kit_of_mask(action: Any, tools: int) -> int:
    """The kit that one action names."""
    try:
        flags = action.tolist() if type(action) is np.ndarray else np.asarray(action).tolist()
        kit = _kit_of_flags(*flags) if type(flags) is list and len(flags) == tools else -1
    except (TypeError, ValueError):
        kit = -1
    if kit < 0:
        raise _bad_action(action, tools)
    return kit


def kits_of_masks(actions: Any, episodes: int, tools: int) -> Ints:
    """The kits that a batch of actions names."""
    try:
        masks = np.asarray(actions)
    except ValueError:
        masks = np.asarray(None)
    if masks.shape != (episodes, tools) or masks.dtype.kind not in "biuf":
        got = f"shape {masks.shape} and type {masks.dtype}" if masks.ndim else reprlib.repr(actions)
        raise InputError(f"actions must be an array of 0s and 1s of shape ({episodes}, {tools}), not {got}")
    if masks.dtype not in (np.int8, np.float32):
        masks = masks.view(np.int8) if masks.dtype == bool else masks.astype(np.float64, order="C")
    kits, valid = _pack(masks)
    if not valid:
        raise _bad_action(masks[((masks != 0) & (masks != 1)).any(axis=1)][0], tools)
    return kits


@njit(cache=True)
def masks_of_kits(kits: Ints, tools: int) -> np.ndarray:
    masks = np.empty((len(kits), tools), np.int8)
    for tool in range(tools):
        for episode in range(len(kits)):
            masks[episode, tool] = kits[episode] >> tool & 1
    return masks


@njit(cache=True)
def first_best(values: Floats, kits: Ints, tolerance: float) -> Ints:
    """For each episode, the smallest of `kits` whose value is within `tolerance` of the best.

    This is the tie rule. `values` has shape (kits, episodes).
    """
    options, episodes = values.shape
    best, chosen = np.empty(episodes), np.empty(episodes, np.int64)
    for episode in range(episodes):
        best[episode], chosen[episode] = values[0, episode], 1 << 62
    for option in range(1, options):
        for episode in range(episodes):
            best[episode] = max(best[episode], values[option, episode])
    for option in range(options):
        kit = kits[option]
        for episode in range(episodes):
            beaten = np.int64(values[option, episode] < best[episode] - tolerance)
            chosen[episode] = min(chosen[episode], kit | beaten << 62)
    return chosen


@njit(cache=True)
def _pack(masks: np.ndarray) -> tuple[Ints, bool]:
    episodes, tools = masks.shape
    kits = np.empty(episodes, np.int64)
    valid = True
    for episode in range(episodes):
        kit = np.int64(0)
        for tool in range(tools):
            flag = masks[episode, tool]
            kit |= np.int64(flag == 1) << tool
            valid &= (flag == 0) | (flag == 1)
        kits[episode] = kit
    return kits, valid


@lru_cache(maxsize=8192)
def _kit_of_flags(*flags: Any) -> int:
    if not all(flag in (0, 1) for flag in flags):
        return -1
    return sum(1 << tool for tool, flag in enumerate(flags) if flag)


def _bad_action(action: Any, tools: int) -> InputError:
    shown = reprlib.repr(action.tolist() if isinstance(action, np.ndarray) else action)
    return InputError(
        f"an action must be a list of {tools} values, each 0 or 1 (one for each tool), not {shown}"
    )
