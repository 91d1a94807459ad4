"""`periscore train --from-service`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import typer

from periscore.changes import store as changes
from periscore.cli.database import operator
from periscore.cli.terminal import progress
from periscore.clock import now
from periscore.database.migrate import open_database
from periscore.errors import PeriscoreError
from periscore.features.money import read_rates
from periscore.inference.recipe import Recipe
from periscore.inference.scorer import Scorer
from periscore.progress import Report
from periscore.registry import rollouts, store
from periscore.retraining import LedgerTable, write_ledger_table
from periscore.settings import read_settings
from periscore.tables.reader import Table
from periscore.tables.roles import ID, LABEL
from periscore.transactions.scoring_setup import recipe_of
from periscore.zones import zone_named
from periscore_training.evaluation.assessment import assess
from periscore_training.evaluation.lines import comparison_lines
from periscore_training.evaluation.summary import summary
from periscore_training.options import Options
from periscore_training.trainer import train_bundle

# The latest share of the rows is what the two models are compared on.
COMPARED_SHARE = 0.3


def compare(table: LedgerTable, live: Scorer, options: Options, report: Report) -> list[str]:
    """The new model has seen every row, so a twin that has not seen the latest stands in for it."""
    rows = pl.scan_parquet(table.path, glob=False)
    if LABEL not in rows.collect_schema():
        return ["No comparison with the live model: no merchant is known to be fraudulent."]
    cut = rows.select(pl.col("time").quantile(1 - COMPARED_SHARE)).collect().item()
    is_later, is_fraud = pl.col("time") >= cut, pl.col(LABEL) == 1
    taught = rows.filter(~is_later & is_fraud).select(ID)
    earlier, later = (table.path.with_name(f"{name}.parquet") for name in ("earlier", "later"))
    rows.filter(~is_later).sink_parquet(earlier)
    rows.filter(is_later).join(taught, ID, "anti", maintain_order="left").sink_parquet(later)
    if not pl.scan_parquet(later, glob=False).select(is_fraud.any()).collect().item():
        return [f"No comparison with the live model: no known fraud began after {cut:%Y-%m-%d}."]
    try:
        twin = Scorer(train_bundle([Table(earlier)], options, report))
        figures = assess(twin, Table(later), against=live, allow_absent=True).figures
    except PeriscoreError as error:
        return [f"No comparison with the live model: {error}"]
    return [
        f"Trained on the rows before {cut:%Y-%m-%d}, and measured on the rest:",
        *(comparison_lines(figures.comparison) if figures.comparison else ()),
        *figures.warnings,
    ]


def retrain(options: Options, out: Path | None, timezone: str | None, rates: Table | None) -> None:
    settings = read_settings()
    with open_database(settings) as database:
        with database.transaction(write=False) as connection:
            live_id = store.rollout(connection).live
            live = Scorer(store.bundle(connection, live_id)) if live_id else None
        fed = recipe_of(live.manifest)[0] if live else None
        # A demo model's currency and time zone say nothing of the user's.
        usual = fed if fed and live and not live.manifest.training.simulated else Recipe()
        recipe = Recipe(
            timezone=zone_named(timezone or usual.timezone).key,
            rates=read_rates(rates) if rates else usual.rates,
        )
        with (
            TemporaryDirectory(prefix="retraining-", dir=settings.data_path(".")) as scratch,
            progress() as report,
        ):
            days = round(settings.label_window_days)
            table = write_ledger_table(database, recipe, days, Path(scratch, "all.parquet"), report)
            name = options.name or f"retrained {now():%Y-%m-%d}"
            options = replace(options, recipe=table.recipe, name=name)
            bundle = train_bundle([Table(table.path)], options, report)
            comparison = compare(table, live, options, report) if live and fed else []
        if out:
            bundle.write(out)
        with database.transaction() as connection:
            store.add(connection, bundle)
            if bundle.id != store.locked_rollout(connection).live:
                rollouts.shadow(connection, bundle.id, operator())
            if comparison:
                detail = "\n".join(map(str.strip, comparison))
                changes.add(connection, operator(), "model", "compared", bundle.id, detail)
    closing = f"To make it live: periscore models promote {bundle.id}"
    if bundle.id == live_id:
        closing = "Nothing has changed since the live model was trained."
    typer.echo("\n".join([*summary(bundle), *comparison, closing]))
