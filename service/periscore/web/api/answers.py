"""Decisions as the scoring routes answer them."""

from typing import Any

from starlette.requests import ClientDisconnect, Request

from periscore.decisions.decision import Decision


def answer(decision: Decision) -> dict[str, Any]:
    """A `ScoreResponse`. The NaN of an unassessed row is written as null."""
    manifest = decision.scorer.manifest
    return {
        "id": decision.id,
        "merchant_id": decision.merchant_id,
        "score": decision.score,
        "p_value": decision.p_value,
        "flagged": decision.flagged,
        "assessed": decision.known > 0,
        "extrapolated": decision.score > manifest.extrapolated_above,
        "model": decision.scorer.id,
        "features": {
            "sent": decision.known - decision.cached,
            "cached": decision.cached,
            "imputed": len(manifest.features) - decision.known,
        },
        "degraded": decision.degraded,
        "reasons": (),
    }


async def explained(request: Request, decision: Decision) -> dict[str, Any]:
    if (reasons := decision.reasons) is None:
        if await request.is_disconnected():
            raise ClientDisconnect  # or abandoned batches would keep their slots for minutes
        reasons = await request.state.explainer.of_row(decision.scorer, decision.row)
    return answer(decision) | {"reasons": reasons}
