"""The arguments and options of the commands that read transactions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from periscore.cli.terminal import FILES, DayFirst, Decimal, Encoding, open_table

if TYPE_CHECKING:
    from periscore.features.transactions import Transactions
    from periscore.tables.reader import Table

COLUMNS = "Columns"
USED_IF_PRESENT = "Columns used where they exist; '' leaves one out"
WORDS = "Types and statuses"


def optional_column(name: str, meaning: str) -> object:
    return typer.Option(help=meaning, show_default=name, rich_help_panel=USED_IF_PRESENT)


def words(meaning: str, metavar: str = "WORD") -> object:
    return typer.Option(help=meaning, metavar=metavar, rich_help_panel=WORDS)


@dataclass(frozen=True)
class TransactionFiles:
    transactions: Annotated[
        list[Path], typer.Argument(metavar="TRANSACTIONS", help="Files, or folders of parts.")
    ]
    merchant: Annotated[str, typer.Option(help="The merchant's id.", rich_help_panel=COLUMNS)] = (
        "merchant_id"
    )
    time: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeat it to join a date, a time and a zone.",
            show_default="time",
            rich_help_panel=COLUMNS,
        ),
    ] = None
    amount: Annotated[str, typer.Option(help="Negative is a refund.", rich_help_panel=COLUMNS)] = (
        "amount"
    )
    id: Annotated[str | None, optional_column("id", "The transaction's id.")] = None
    refund_id: Annotated[
        str | None, optional_column("refund_id", "A refund's own id, if --id is its payment's.")
    ] = None
    type: Annotated[str | None, optional_column("type", "Payment, refund, dispute or payout.")] = (
        None
    )
    status: Annotated[str | None, optional_column("status", "Approved or declined.")] = None
    refund: Annotated[
        str | None, optional_column("refund", "Whether it is a refund, or the amount refunded.")
    ] = None
    currency: Annotated[str | None, optional_column("currency", "Such as EUR.")] = None
    payer: Annotated[str | None, optional_column("payer", "A card or customer id.")] = None
    channel: Annotated[str | None, optional_column("channel", "Such as online.")] = None
    country: Annotated[str | None, optional_column("country", "The payer's country.")] = None
    mcc: Annotated[str | None, optional_column("mcc", "The merchant's trade.")] = None
    label: Annotated[str | None, optional_column("label", "1 for a fraudulent transaction.")] = None
    means: Annotated[
        list[str] | None,
        words("payment, refund, dispute, payout, approved, declined or skip.", "WORD=MEANING"),
    ] = None
    approved: Annotated[list[str] | None, words("A status that is; others are declined.")] = None
    declined: Annotated[list[str] | None, words("A status that is; others are approved.")] = None
    minor_units: Annotated[
        bool,
        typer.Option(
            "--minor-units", help="Amounts are in cents or the like.", rich_help_panel=FILES
        ),
    ] = False
    timezone: Annotated[str, typer.Option(help="Where days begin at midnight.")] = "UTC"
    times_in: Annotated[
        str | None,
        typer.Option(help="The zone of times that name none.", show_default="--timezone"),
    ] = None
    decimal: Decimal = None
    day_first: DayFirst = None
    encoding: Encoding = None

    def table(self, source: Path | list[Path]) -> Table:
        return open_table(source, self.decimal, self.day_first, self.encoding)

    def open(self) -> Transactions:
        from periscore.features.layout import USUAL_NAMES, FileLayout
        from periscore.features.transactions import Transactions

        layout = FileLayout(
            merchant=self.merchant,
            time=tuple(self.time or FileLayout.time),
            amount=self.amount,
            optional={role: getattr(self, role) for role in USUAL_NAMES},
            timezone=self.timezone,
            clock=self.times_in,
            minor_units=self.minor_units,
            means=tuple(self.means or ()),
            approved=tuple(self.approved or ()),
            declined=tuple(self.declined or ()),
        )
        return Transactions(self.table(self.transactions), layout)


def transaction_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `TransactionFiles` in place of the command's first parameter."""
    shared = inspect.signature(TransactionFiles).parameters
    _files, *own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(TransactionFiles(**{name: given.pop(name) for name in shared}), **given)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {p.name: p.annotation for p in parameters}
    return expanded
