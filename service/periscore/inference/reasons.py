"""Why a row scored as it did."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from periscore.features import descriptions, sentences
from periscore.inference.manifest import Feature
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix, Value
from periscore.wording import currency_of

MAX_REASONS = 5
SMALLEST_EFFECT = 0.005
# This many of a row's values are probed: those that the model's responses make most suspect.
PROBED = 10
ROWS_AT_ONCE = 64


class Reason(TypedDict):
    feature: str
    value: Value
    typical: Value | None
    effect: float
    text: str


def probe(scorer: Scorer, rows: Matrix) -> tuple[NDArray[np.intp], Matrix]:
    """For each row, the suspect columns and how much each one's value raises the score.

    That is the mean of two probes: the fall when the typical value takes its place in this row, and
    the rise when it is put into a typical row. The first alone misses causes that back each other up.
    """
    columns = scorer.responses.strongest(rows, PROBED)
    count, width = columns.shape[1], rows.shape[1]
    # Each row and a typical row with its gaps; then copies of both that trade one value.
    probes = np.empty((len(rows), 2, count + 1, width), np.float32)
    probes[:, 0] = rows[:, None]
    probes[:, 1] = np.where(np.isnan(rows), rows, scorer.typical)[:, None]
    traded = (np.arange(len(rows))[:, None], slice(None), np.arange(1, count + 1), columns)
    probes[traded] = probes[traded][..., ::-1]
    scores = scorer.graph(probes.reshape(-1, width)).reshape(probes.shape[:3])
    apart = scores[:, 0] - scores[:, 1]
    return columns, (apart[:, :1] - apart[:, 1:]) * np.float32(0.5)


def effects(scorer: Scorer, row: Matrix) -> Matrix:
    """How much each of a row's values raises its score. Those that were not probed get 0."""
    columns, effect = probe(scorer, row[None])
    result = np.zeros_like(row)
    result[columns[0]] = effect[0]
    return result


def explain(scorer: Scorer, row: Row) -> list[Reason]:
    """The values that raise the score most, strongest first."""
    return explain_many(scorer, [row])[0]


def explain_many(scorer: Scorer, rows: Sequence[Row]) -> list[list[Reason]]:
    explained = []
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        columns, effect = probe(scorer, scorer.columns.stack(some))
        for row, own, sizes in zip(some, columns.tolist(), effect.tolist(), strict=True):
            causes = [
                {"feature": scorer.columns.names[column], "effect": size}
                for size, column in sorted(zip(sizes, own, strict=True), reverse=True)
                if size >= SMALLEST_EFFECT
            ]
            explained.append(merged(scorer, causes, scorer.columns.by_name(row)))
    return explained


def with_text(scorer: Scorer, stored: Sequence[Any], values: Mapping[str, Value]) -> list[Reason]:
    """A decision's stored reasons, with the sentences that those of release 0.1 lack."""
    if all("text" in reason for reason in stored):
        return list(stored)
    return merged(scorer, stored, {**values, **{r["feature"]: r["value"] for r in stored}})


def merged(
    scorer: Scorer, causes: Iterable[Mapping[str, Any]], values: Mapping[str, Value]
) -> list[Reason]:
    """Whole reasons from each cause's `feature` and `effect`, strongest first, and the row's values.

    Causes about one measure become one reason, under the strongest's name and with their sum.
    """
    by_measure: dict[str, tuple[Feature, float]] = {}
    for cause in causes:
        feature = scorer.manifest.features[scorer.columns.index[cause["feature"]]]
        measure = feature.name if is_users(feature) else descriptions.measure_of(feature.name)
        strongest, effect = by_measure.get(measure, (feature, 0.0))
        by_measure[measure] = strongest, effect + cause["effect"]
    return [
        Reason(
            feature=feature.name,
            value=values[feature.name],
            typical=feature.typical,
            effect=round(effect, 3),
            text=sentence(scorer, feature, values),
        )
        for feature, effect in sorted(by_measure.values(), key=lambda pair: -pair[1])[:MAX_REASONS]
    ]


def is_users(feature: Feature) -> bool:
    """Whether the user described the column, which may then merely share a measure's name."""
    return feature.description not in (None, descriptions.describe(feature.name))


def sentence(scorer: Scorer, feature: Feature, values: Mapping[str, Value]) -> str:
    name, recipe = feature.name, scorer.manifest.recipe
    if not is_users(feature):
        currency = currency_of(recipe.rates) if recipe else None
        if text := sentences.sentence(name, values, scorer.typical_values, currency):
            return text
    subject = (feature.description or name.replace("_", " ")).rstrip(". ")
    value, usually = spelled(values[name]), spelled(feature.typical)
    return f"{subject[:1].upper()}{subject[1:]}: {value}; usually {usually}."


def spelled(value: Value | None) -> str:
    """A value as a person would write it: three significant digits, and thousands in full."""
    if value is None:
        return "unknown"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
