"""Finding out before a long job that its result could not be written."""

from pathlib import Path
from tempfile import TemporaryDirectory

from periscore.errors import PeriscoreError


def check_writable(path: Path) -> None:
    """Output is drafted beside its place, in folders that are made if need be."""
    try:
        parent = next(folder for folder in path.resolve().parents if folder.exists())
        TemporaryDirectory(prefix=".periscore-", dir=parent).cleanup()
    except OSError as error:
        raise PeriscoreError(f"{path}: cannot be written ({error.strerror})") from None
