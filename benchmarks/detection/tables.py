"""The results as Markdown. A cell is the mean over seeds, ± their standard deviation."""

import polars as pl

from benchmarks.detection.peers import TREES
from benchmarks.markdown import heading, line

FIELDS = ["protocol", "set", "seed", "method", "view", "measure", "value"]
BEST = "Best of the three"


def table(title, rows, digits=1, geometric=False):
    """One line a method and one column a set, then the mean over sets."""
    if rows.is_empty():
        return
    sets = rows["set"].unique(maintain_order=True).to_list()
    cells = rows.group_by("method", "set", maintain_order=True).agg(
        pl.col("value").mean(), spread=pl.col("value").std().fill_null(0)
    )
    trees = cells.filter(pl.col("method").is_in(list(TREES)))
    if trees["method"].n_unique() == len(TREES):
        best = trees.sort("value", descending=not geometric).unique("set", keep="first")
        cells = pl.concat([best.with_columns(method=pl.lit(BEST)), cells])
    headings = ["", *sets, *["Geometric mean" if geometric else "Mean"] * (len(sets) > 1)]
    print(f"\n### {title}\n")
    heading(*headings)
    for (method,), own in cells.group_by("method", maintain_order=True):
        shown = {s: f"{v:,.{digits}f} ± {d:,.{digits}f}" for _, s, v, d in own.iter_rows()}
        texts = [method, *(shown.get(name, "") for name in sets)]
        if len(sets) > 1:
            mean = own["value"].log().mean() if geometric else own["value"].mean()
            mean = pl.Series([mean]).exp()[0] if geometric else mean
            texts.append(f"**{mean:,.{digits}f}**" if len(own) == len(sets) else "")
        line(*texts)


def print_tables(results):
    rows = pl.DataFrame(list(results), FIELDS, orient="row", infer_schema_length=None)

    def of(protocol, view, measure):
        return rows.filter(protocol=protocol, view=view, measure=measure)

    table("Average precision, complete rows", of("standard", "complete", "ap"))
    table("Average precision, 20% of cells missing", of("standard", "20%", "ap"))
    table("Average precision, 50% of cells missing", of("standard", "50%", "ap"))
    table(
        "False positives at 80% recall, 50% of cells missing",
        of("standard", "50%", "fp80"),
        0,
        True,
    )
    table("Average precision, small sets, complete rows", of("small", "complete", "ap"))
    table("Average precision, small sets, 50% of cells missing", of("small", "50%", "ap"))
    promise = rows.filter(protocol="standard", measure="fpr", method="auto")
    names = {"complete": "Complete rows", "columns": "A third of the columns missing"}
    view = pl.col("view").replace_strict(names, default=pl.col("view") + " of cells missing")
    table(
        "Percent of normal rows that `auto` flags at `--fpr 0.01`",
        promise.with_columns(method=view),
        2,
    )
    table(
        "Average precision on kinds of attack that no label showed", of("unseen", "complete", "ap")
    )
    table("Average precision when 2% of the normal pool is fraud", of("hidden", "complete", "ap"))
    recall = of("hidden", "complete", "recall")
    clean = of("standard", "complete", "recall").filter(method="auto")
    recall = pl.concat([recall, clean.with_columns(method=pl.lit("auto, clean pool"))])
    recall = recall.unique(["set", "seed", "method"], keep="first", maintain_order=True)
    table("Percent recall at the threshold with `--hidden-fraud 0.02`", recall)
    table("ImAD without labels: AUROC", of("imad", "complete", "auroc"))
    table("RMSE on hidden cells, in standard deviations", of("standard", "20%", "rmse"), 3)
