"""Writing without losing anything: folders that are ours alone, and files that are whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

LOCK = ".lock"


def claim_folder(folder: Path, *names: str) -> None:
    """Make the folder, unless writing these files to it would overwrite something."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file, not a folder")
    for name in names:
        if (folder / name).exists():
            raise ValueError(f"{folder} already holds {name}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def locked(folder: Path, patience: float = 0) -> Iterator[None]:
    """Make the folder, and keep other processes out of it. The system frees the lock of one that dies."""
    claim_folder(folder)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=patience)
    except Timeout:
        raise ValueError(f"another toolkit-gym command is writing to {folder}") from None
    with held:
        yield


def draft_of(path: Path) -> Path:
    """Writers hold their folder's lock, so one name will do. It keeps the suffix, which libraries go by."""
    return path.with_name(f".draft-{path.name}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the file's place in one step."""
    draft = draft_of(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from None


def write_whole(path: Path, content: bytes, *, sync: bool = True) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        if sync:
            file.flush()
            os.fsync(file.fileno())
