"""Decisions that wait on local disk for the database.

Each group is a file of JSON lines that appears whole and is never changed. So workers can share the
folder, draining needs no free space, and damage reaches no further than one file.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from periscore.decisions.record import Record
from periscore.files import sync

State = Literal["waiting", "rejected"]


@dataclass(frozen=True)
class SpoolFile:
    """Its file is named `NAME.COUNT.STATE`. A rejected one counts only the records at fault."""

    path: Path

    @property
    def count(self) -> int:
        return int(self.path.suffixes[0][1:])

    def lines(self) -> list[bytes]:
        """What a damaged file lacks stands as empty lines, which are no records."""
        try:
            lines = self.path.read_bytes().splitlines()
        except FileNotFoundError:  # another worker has delivered it
            return []
        except OSError:
            lines = []
        return lines + [b""] * (self.count - len(lines))

    def settle(self, rejected: int) -> None:
        """Forget the group, or set it aside whole if any of its records cannot be stored."""
        with suppress(FileNotFoundError):
            if rejected:
                name = self.path.name.partition(".")[0]
                self.path.replace(self.path.with_name(f"{name}.{rejected}.rejected"))
            else:
                self.path.unlink()


class Spool:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir, self._folder = data_dir, data_dir / "spool"

    def append(self, records: Sequence[Record]) -> None:
        self.write(f"{time.time_ns():020}-{os.getpid()}", [r.model_dump_json() for r in records])

    def write(self, name: str, lines: Sequence[str], state: State = "waiting") -> None:
        if not self._folder.is_dir():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync(self.data_dir)
        draft = self._folder / f"{name}.draft"
        try:
            draft.write_text("".join(f"{line}\n" for line in lines), "utf-8")
            sync(draft)
            draft.replace(self._folder / f"{name}.{len(lines)}.{state}")
        finally:
            draft.unlink(missing_ok=True)
        sync(self._folder)

    def groups(self, state: State) -> Iterator[SpoolFile]:
        """Oldest first."""
        return map(SpoolFile, sorted(self._folder.glob(f"*.[0-9]*.{state}")))

    def sizes(self) -> dict[str, int]:
        states: tuple[State, ...] = ("waiting", "rejected")
        return {state: sum(group.count for group in self.groups(state)) for state in states}
