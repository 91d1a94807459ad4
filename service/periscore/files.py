"""Atomic output: a reader sees the old file or the whole new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path for a new file or folder, which takes `target`'s place if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".periscore-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        for path in (*draft.glob("*"), draft):
            sync(path)
        if draft.is_dir() and target.is_dir():
            target.rename(draft.with_name(draft.name + ".old"))
        draft.replace(target)
