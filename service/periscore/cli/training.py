"""Commands that train and evaluate a model."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import periscore
from periscore.cli.terminal import (
    AllowAbsent,
    DayFirst,
    Decimal,
    Encoding,
    IdColumn,
    LabelColumn,
    ModelFolder,
    Sources,
    TimeColumn,
    open_table,
    progress,
)
from periscore.errors import PeriscoreError

app = typer.Typer()

FROM_SERVICE = typer.Option(help="With --from-service.", show_default="the live model's")


@app.command()
def train(
    data: Annotated[
        list[Path] | None, typer.Argument(metavar="DATA...", help="One table or several.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the model bundle.")] = None,
    from_service: Annotated[
        bool,
        typer.Option(
            "--from-service",
            help="Train on the service's transactions, verdicts and labels, and make the result "
            "the shadow.",
        ),
    ] = False,
    timezone: Annotated[str | None, FROM_SERVICE] = None,
    rates: Annotated[Path | None, FROM_SERVICE] = None,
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
    descriptions: Annotated[
        Path | None, typer.Option(help="A table of column and description, for analysts.")
    ] = None,
    recipe_from: Annotated[
        Path | None, typer.Option(help="The table from `features` that DATA was cut from.")
    ] = None,
    model: Literal["auto", "pia-wal", "imad"] = "auto",
    preset: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: the authors' settings.")
    ] = "default",
    fpr: Annotated[
        float | None, typer.Option(help="The share of ordinary rows to flag.", show_default="0.01")
    ] = None,
    alert_rate: Annotated[
        float | None,
        typer.Option(
            help="Instead, the share of honest merchants to alert in 30 days.",
            show_default="0.02 for a --live table",
        ),
    ] = None,
    hidden_fraud: Annotated[
        float, typer.Option(help="The share of unlabelled rows that are fraud.")
    ] = 0.0,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    decimal: Decimal = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
) -> None:
    """Train a model on a table of merchants, and write its bundle."""
    from periscore.inference.bundle import check_replaceable
    from periscore_training.bundling.output import check_writable
    from periscore_training.data.descriptions import read_descriptions
    from periscore_training.options import Options

    if from_service and (data or recipe_from):
        raise PeriscoreError(
            "--from-service reads the service's transactions, so it takes no table."
        )
    if not from_service and (timezone or rates):
        raise PeriscoreError("--timezone and --rates go with --from-service, or with `features`.")
    opened = partial(open_table, decimal=decimal, day_first=day_first, encoding=encoding)
    recipe = opened(recipe_from).recipe if recipe_from else None
    if recipe_from and not recipe:
        raise PeriscoreError(f"{recipe_from}: is not a table as `periscore features` wrote it.")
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
        alert_rate=alert_rate,
        hidden_fraud=hidden_fraud,
        seed=seed,
        device=device,
        name=name,
        recipe=recipe,
        descriptions=read_descriptions(opened(descriptions)) if descriptions else {},
    )
    if out:
        check_replaceable(out)
        check_writable(out)
    if from_service:
        from periscore.cli.retraining import retrain

        retrain(options, out, timezone, opened(rates) if rates else None)
        return
    if not data or not out:
        raise typer.BadParameter("Give DATA and --out, or --from-service.")
    tables = [opened(path) for path in data]

    from periscore_training.evaluation.summary import summary
    from periscore_training.trainer import train_bundle

    with progress() as report:
        bundle = train_bundle(tables, options, report)
    bundle.write(out)
    typer.echo("\n".join([*summary(bundle), f"Written to {out}"]))


@app.command()
def evaluate(
    model: ModelFolder,
    data: Sources,
    transactions: Annotated[
        list[Path] | None,
        typer.Option(help="Those that the table was made from, to measure the money stopped."),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Compare with this one, at the same rate.")
    ] = None,
    label: LabelColumn = None,
    id_: IdColumn = None,
    time: TimeColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    allow_absent: AllowAbsent = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    encoding: Encoding = None,
) -> None:
    """Measure a model on labelled rows that it was not trained on."""
    from periscore.features.layout import FileLayout
    from periscore.features.transactions import Transactions
    from periscore_training.bundling.output import check_writable
    from periscore_training.evaluation.assessment import assess
    from periscore_training.evaluation.lines import in_lines
    from periscore_training.options import Options

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise PeriscoreError(f"{report}: the report must be a file whose name ends in .html")
    if report:
        check_writable(report)
    opened = partial(open_table, decimal=decimal, day_first=day_first, encoding=encoding)
    loaded, table, records = periscore.load(model), opened(data), None
    with progress() as progressed:
        if transactions:
            recipe = table.recipe or loaded.manifest.recipe
            layout = FileLayout(timezone=recipe.timezone) if recipe else FileLayout()
            records = Transactions(opened(transactions), layout).records(progressed)
        assessment = assess(
            loaded,
            table,
            options=Options(label=label, id=id_, time=time),
            records=records,
            against=periscore.load(against) if against else None,
            allow_absent=allow_absent,
        )
    figures = assessment.figures
    typer.echo(
        json.dumps(figures.model_dump(), indent=1) if as_json else "\n".join(in_lines(figures))
    )
    if report:
        from periscore_training.evaluation.report import write_report

        write_report(report, loaded, assessment, ", ".join(path.name for path in data))
        typer.echo(f"Report written to {report}", err=True)
