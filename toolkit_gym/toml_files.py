"""Reading a user's TOML file, with errors that name the cause. It never runs code."""

import re
import reprlib
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from toolkit_gym.errors import InputError

LARGEST_FILE = 16 << 20  # bytes

Built = TypeVar("Built")


def read_toml(
    path: Path, kind: str, top_keys: Collection[str], build: Callable[[dict[str, Any]], Built]
) -> Built:
    """What `build` makes of the file's data. `top_keys` are those that belong above all its tables."""
    if not path.is_file():
        raise InputError(f"there is no {kind} file at {path}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: a {kind} file can be at most {LARGEST_FILE >> 20} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return build(tomllib.loads(text))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))]
        raise InputError(
            f"{path}: not valid TOML: {error}" + "".join(f": {x[:80]!r}" for x in lines[-1:])
        ) from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error, top_keys)}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _explain(error: ValidationError, top_keys: Collection[str]) -> str:
    """The first few faults, each with its place counted from 1, as in "tools 2, cost: missing"."""
    faults = []
    # A stray key comes first, as it is often the cause of a missing one.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")[:3]:
        place = "".join(f" {part + 1}" if isinstance(part, int) else f", {part}" for part in fault["loc"])[2:]
        if fault["type"] == "extra_forbidden":
            misplaced = fault["loc"][-1] in top_keys
            reason = "must come above the first [[table]]" if misplaced else "unknown key"
        elif fault["type"] == "missing":
            reason = "missing"
        else:
            reason = f"{fault['msg'].lower()}, not {reprlib.repr(fault['input']):.40}"
        faults.append(f"{place}: {reason}")
    return "; ".join(faults)
