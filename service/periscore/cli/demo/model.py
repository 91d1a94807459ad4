"""Simulate, build features, train."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from periscore.clock import now
from periscore.features.intake import FileLayout
from periscore.features.table import build_features
from periscore.inference.bundle import Bundle
from periscore.progress import Report, counted
from periscore.tables.reader import Table
from periscore.tables.writer import write_table
from periscore_training.options import Options
from periscore_training.simulation.transactions import Scenario, Simulation
from periscore_training.trainer import train_bundle

MERCHANTS, FRAUD_SHARE, FPR = 1200, 0.12, 0.005
# Features need two months of past before they settle.
WARM_UP_DAYS, TRAINING_DAYS, SERVED_DAYS = 60, 45, 42


@dataclass
class Demo:
    """`later` is the merchant-days after those that the model was trained on, up to yesterday."""

    bundle: Bundle
    later: pl.DataFrame


def merchant_table(scenario: Scenario, report: Report) -> pl.DataFrame:
    with TemporaryDirectory(prefix="periscore-") as folder:
        transactions, table = Path(folder, "transactions.parquet"), Path(folder, "table.parquet")
        days = counted(Simulation(scenario).days(), "Simulating merchants", scenario.days, report)
        write_table(days, transactions)
        build_features(
            Table(transactions), FileLayout("merchant_id", "time", "amount"), table, report=report
        )
        return pl.read_parquet(table)


def train_demo(report: Report) -> Demo:
    days = WARM_UP_DAYS + TRAINING_DAYS + SERVED_DAYS
    start = now().date() - timedelta(days=days)
    table = merchant_table(Scenario(MERCHANTS, days, start, FRAUD_SHARE), report)
    day = (pl.col("date") - start).dt.total_days() - WARM_UP_DAYS
    training = table.filter(day.is_between(0, TRAINING_DAYS - 1))
    bundle = train_bundle([Table(training)], Options(fpr=FPR, simulated=True), report)
    return Demo(bundle, table.filter(day >= TRAINING_DAYS))
