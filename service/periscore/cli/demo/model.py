"""Simulated merchants, and a model trained on others like them."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from periscore.clock import now
from periscore.features.layout import FileLayout
from periscore.features.table import TableOptions, build_features
from periscore.features.transactions import Transactions
from periscore.inference.bundle import Bundle
from periscore.progress import Report, counted
from periscore.tables.reader import Table
from periscore_training.options import Options
from periscore_training.simulation.transactions import Scenario, Simulation
from periscore_training.trainer import train_bundle

TRAINING_MERCHANTS, SERVED_MERCHANTS, FRAUD_SHARE = 800, 300, 0.12
# Features need some weeks of past before they settle.
WARM_UP_DAYS, LATER_DAYS = 40, 40
# Higher than the default, so that a few hundred merchants give a queue with both kinds of alert.
ALERT_RATE = 0.04


@dataclass
class Simulated:
    """`rows` are the live rows of `transactions`, from the end of the warm-up on."""

    transactions: pl.DataFrame
    rows: Path


def simulate(merchants: int, seed: int, folder: Path, report: Report) -> Simulated:
    """Their last day is tomorrow, so that there are transactions still to come."""
    days, today = WARM_UP_DAYS + LATER_DAYS, now().date()
    start = today - timedelta(days=days - 2)
    simulation = Simulation(Scenario(merchants, days, start, FRAUD_SHARE, seed))
    transactions = pl.concat(counted(simulation.days(), "Simulating merchants", days, report))
    options = TableOptions(live=True, span=(start + timedelta(WARM_UP_DAYS), today + timedelta(1)))
    rows = folder / f"rows-{seed}.parquet"
    build_features(Transactions(Table(transactions), FileLayout()), rows, options, report)
    return Simulated(transactions, rows)


def train_demo(report: Report) -> Bundle:
    with TemporaryDirectory(prefix="periscore-") as folder:
        rows = simulate(TRAINING_MERCHANTS, 0, Path(folder), report).rows
        options = Options(alert_rate=ALERT_RATE, simulated=True, name="demo")
        return train_bundle([Table(rows)], options, report)
