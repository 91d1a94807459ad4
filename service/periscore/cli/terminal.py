"""What commands share: options, progress and tables."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from periscore.tables.reader import Table

PLAIN_PROGRESS_SECONDS = 10
FILES = "Reading files"
DAY = ["%Y-%m-%d"]

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model bundle's folder.")]
Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA", help="Files or folders of CSV, TSV, Parquet, JSON Lines or xlsx."
    ),
]
Out = Annotated[Path, typer.Option(help="The table to write: .parquet, .csv, .tsv or .jsonl.")]
IdColumn = Annotated[
    str | None, typer.Option("--id", help="The merchant column.", show_default="merchant_id")
]
TimeColumn = Annotated[
    str | None, typer.Option("--time", help="The time column.", show_default="date")
]
LabelColumn = Annotated[
    str | None, typer.Option(help="1 is confirmed fraud.", show_default="label")
]
AllowAbsent = Annotated[
    bool, typer.Option("--allow-absent", help="Take absent columns as missing.")
]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option(help="The decimal mark, if the file does not tell.", rich_help_panel=FILES),
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first", help="How to read 01/02/2027.", rich_help_panel=FILES
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        help="That of text files, such as cp1252.", show_default="UTF-8", rich_help_panel=FILES
    ),
]


def open_table(
    source: Path | Sequence[Path],
    decimal: Decimal,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Table:
    from periscore.tables.reader import Conventions, Table

    return Table(source, Conventions(decimal, day_first, encoding or Conventions.encoding))


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal. In a log, a line for each stage and one every few seconds."""
    from rich.console import Console
    from rich.progress import Progress

    display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    with display if sys.stderr.isatty() else nullcontext() as bars:
        current, printed, task = "", 0.0, None

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal current, printed, task
            if bars:
                if task is None or stage != current:
                    if task is not None:
                        bars.remove_task(task)
                    task = bars.add_task(stage, total=total)
                bars.update(task, completed=done)
            elif stage != current or time.monotonic() > printed + PLAIN_PROGRESS_SECONDS:
                count = f": {done:,}" + (f" of {total:,}" if total else "")
                typer.echo(stage + (count if stage == current else "..."), err=True)
                printed = time.monotonic()
            current = stage

        yield report


def show(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that never wrap, so that scripts can read them too."""
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths, strict=False)).rstrip())
