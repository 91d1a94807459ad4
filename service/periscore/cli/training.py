"""Commands that train and evaluate a model."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

import periscore
from periscore.cli.terminal import (
    AllowAbsent,
    Data,
    DayFirst,
    Decimal,
    IdColumn,
    LabelColumn,
    ModelFolder,
    TimeColumn,
    open_table,
    progress,
)

app = typer.Typer()


@app.command()
def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="One table or several.")],
    out: Annotated[Path, typer.Option(help="The folder for the model bundle.")],
    name: Annotated[
        str | None,
        typer.Option(help="What pages call the model.", show_default="the folder's name"),
    ] = None,
    label: LabelColumn = None,
    id_: IdColumn = None,
    time: TimeColumn = None,
    weight: Annotated[
        str | None, typer.Option(help="Sampling weights.", show_default="sample_weight")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None,
    categorical: Annotated[list[str] | None, typer.Option(help="A column of codes.")] = None,
    model: Literal["auto", "pia-wal", "imad"] = "auto",
    preset: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: the authors' settings.")
    ] = "default",
    fpr: Annotated[float, typer.Option(help="The share of ordinary rows to flag.")] = 0.01,
    hidden_fraud: Annotated[
        float, typer.Option(help="The share of unlabelled rows that are fraud.")
    ] = 0.0,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Train a model on a table of merchants, and write its bundle."""
    from periscore.inference.bundle import check_replaceable
    from periscore_training.options import Options

    options = Options(
        label=label,
        id=id_,
        time=time,
        weight=weight,
        ignore=ignore or (),
        categorical=categorical or (),
        model=model,
        preset=preset,
        fpr=fpr,
        hidden_fraud=hidden_fraud,
        seed=seed,
        device=device,
        name=name,
    )
    check_replaceable(out)
    tables = [open_table(path, decimal, day_first) for path in data]

    from periscore_training.evaluation.summary import summary
    from periscore_training.trainer import train_bundle

    with progress() as report:
        bundle = train_bundle(tables, options, report)
    bundle.write(out)
    typer.echo("\n".join([*summary(bundle), f"Written to {out}"]))


@app.command()
def evaluate(
    model: ModelFolder,
    data: Data,
    label: LabelColumn = None,
    id_: IdColumn = None,
    time: TimeColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    allow_absent: AllowAbsent = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Measure a model on labelled rows that it was not trained on."""
    from periscore.errors import PeriscoreError
    from periscore_training.evaluation.figures import in_lines, measure, read_labelled
    from periscore_training.options import Options

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise PeriscoreError(f"{report}: the report's name must end in .html")
    loaded = periscore.load(model)
    table = open_table(data, decimal, day_first)
    rows = read_labelled(
        loaded, table, Options(label=label, id=id_, time=time), allow_absent=allow_absent
    )
    figures, scores = measure(loaded, rows)
    typer.echo(
        json.dumps(figures.model_dump(), indent=1) if as_json else "\n".join(in_lines(figures))
    )
    if report:
        from periscore_training.evaluation.report import write_report

        write_report(report, loaded, rows, scores, figures, data.name)
        typer.echo(f"Report written to {report}", err=True)
