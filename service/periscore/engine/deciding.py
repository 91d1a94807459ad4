"""From complete rows to decisions, in one call of the graph."""

from collections.abc import Sequence

import numpy as np

from periscore.decisions.decision import Decision
from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.inference.rows import Row


def decide(live: Live, jobs: Sequence[Job], rows: Sequence[Row]) -> list[Decision]:
    """Each of `rows` is its job's, with what the cache added."""
    scorer, columns = live.scorer, live.scorer.columns
    matrix = columns.stack(rows)
    scores = scorer.scores(matrix)
    met: Sequence[Sequence[int]] = [()] * len(rows)
    if live.rules:
        met = live.rules.match(matrix, rows, [job.ignored for job in jobs])
    known = sent = scores.known.tolist()
    if any(job.sent is not row for job, row in zip(jobs, rows, strict=True)):
        sent = np.isfinite(columns.stack([job.sent for job in jobs])).sum(axis=1).tolist()
    enough = max(len(columns.names) * (1 - scorer.manifest.max_missing_share) - 1e-9, 1)
    results = zip(scores.score.tolist(), scores.p_value.tolist(), known, sent, met, strict=True)
    return [
        Decision(
            id=job.decision_id,
            merchant_id=job.merchant_id,
            received=job.received,
            as_of=job.as_of,
            scorer=scorer,
            row=row,
            ignored=job.ignored if live.shadow else {},
            score=score,
            p_value=p_value,
            flagged=p_value <= live.fpr,
            known=count,
            cached=count - own,
            degraded=[*job.degraded] if count >= enough else [*job.degraded, "features"],
            fpr=live.fpr,
            day=job.day,
            rules=rules,
            digest=job.digest,
        )
        for job, row, (score, p_value, count, own, rules) in zip(jobs, rows, results, strict=True)
    ]
