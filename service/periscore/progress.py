"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterable, Iterator

# The stage's name, how much of it is done, and of how much, if that is known.
Report = Callable[[str, int, int | None], None]


def silent(_stage: str, _done: int, _total: int | None) -> None:
    return


def counted[T](items: Iterable[T], stage: str, total: int, report: Report) -> Iterator[T]:
    for done, item in enumerate(items):
        report(stage, done, total)
        yield item
