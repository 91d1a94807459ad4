"""`/score`, `/score/batch` and the cache's route, from bytes to bytes."""

import asyncio
import json
import random
import time
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
import orjson
from pydantic import ValidationError

from periscore.decisions.decision import Decision
from periscore.engine.engine import Job
from periscore.errors import FieldError
from periscore.inference.rows import Row
from periscore.web.api.problems import Problem, as_problem
from periscore.web.api.schemas import BatchRequest, ScoreRequest
from periscore.worker import Worker

# A batch lets other requests in after about this many feature values.
CHUNK_VALUES = 20_000
# Items may hold more values than the model reads. Until they are parsed, only their size tells.
BYTES_A_VALUE = 20
# Without an `as_of`, a value that another worker received a moment later still counts as past.
CLOCK_SLACK_SECONDS = 1.0
# A parsed array or object is 30 times its text. No proper batch comes near this many.
MAX_CONTAINERS = 300_000
CACHE_DOWN = "The feature cache is unavailable. Send the request again."

split_batch = msgspec.json.Decoder(dict[str, list[msgspec.Raw] | bool]).decode


def refuse_swelling(body: bytes) -> None:
    if len(body) > 2 * MAX_CONTAINERS:
        codes = np.frombuffer(body, np.uint8)
        objects, arrays, commas, colons = (int(np.count_nonzero(codes == mark)) for mark in b"{[,:")
        if objects + arrays + max(commas - colons, 0) > MAX_CONTAINERS:
            raise Problem(422, "body: has far more arrays and objects than a request can use")


def decode(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    # The lenient parser lets NaN and lone surrogates through, so that their field can be named.
    try:
        return json.loads(body)
    except RecursionError:
        raise Problem(400, "body: is nested too deeply") from None
    except ValueError as error:
        raise Problem(400, f"body: is not JSON ({error})") from None


def parse(body: bytes) -> Any:
    refuse_swelling(body)
    return decode(body)


def parse_batch(body: bytes) -> BatchRequest:
    """Items stay text until their turn: parsed together, they fill memory and hold up others."""
    refuse_swelling(body)
    try:
        document = split_batch(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        document = decode(body)
    return BatchRequest.model_validate(document)


def decision_id(request: ScoreRequest, row: Row) -> str:
    """The same for the same request, however its JSON is ordered or spaced."""
    if request.request_id is None:
        return random.randbytes(16).hex()  # noqa: S311 - unique, not secret
    envelope = (request.request_id, request.merchant_id, request.as_of, list(row.texts.values()))
    named = b"" if row.named is None else row.named.tobytes()
    return blake2b(orjson.dumps(envelope) + row.values + named, digest_size=16).hexdigest()


def make_job(worker: Worker, request: ScoreRequest, received: float, *, score: bool) -> Job:
    live = worker.follower.live
    row, ignored = live.scorer.columns.bind(request.features, live.tolerated)
    if ignored:
        worker.counters.ignored.inc(len(ignored))
    if request.as_of is None:
        as_of, reads_until = received, received + CLOCK_SLACK_SECONDS
    else:
        as_of = reads_until = request.as_of.timestamp()
    id_ = decision_id(request, row) if score else None
    return Job(request.merchant_id, row, as_of, reads_until, live, received, ignored, id_)


def answer(decision: Decision) -> dict[str, Any]:
    """A `ScoreResponse`. orjson writes the NaN of an unassessed row as null."""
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


async def explained(worker: Worker, decision: Decision) -> dict[str, Any]:
    return answer(decision) | {"reasons": await worker.explain(decision.scorer, decision.row)}


def accept(worker: Worker, document: Any, received: float, *, score: bool) -> tuple[Job, bool]:
    """A request's job, and whether it asks for reasons. The parsed body is not kept."""
    if isinstance(document, msgspec.Raw):
        document = parse(bytes(document))
    request = ScoreRequest.model_validate(document)
    return make_job(worker, request, received, score=score), request.explain


async def score_one(worker: Worker, body: bytes) -> bytes:
    job, explain = accept(worker, parse(body), time.time(), score=True)
    decision: Any = await worker.pipeline.submit(job)
    if decision.flagged:
        await worker.recorder.save([decision])
    return orjson.dumps(await explained(worker, decision) if explain else answer(decision))


async def score_batch(worker: Worker, body: bytes) -> bytes:
    received = time.time()
    batch = parse_batch(body)
    sent = len(body) // BYTES_A_VALUE // max(len(batch.items), 1)
    width = max(sent, len(worker.follower.live.scorer.columns.names))
    chunk = max(CHUNK_VALUES // (width + 20), 1)
    answers: list[Any] = []
    decided: list[tuple[int, Decision, bool]] = []
    while batch.items:
        documents, batch.items[:chunk] = batch.items[:chunk], []
        submitted = []
        for document in documents:
            try:
                job, explain = accept(worker, document, received, score=not batch.cache_only)
            except (ValidationError, FieldError, Problem) as error:
                answers.append(as_problem(error).document())
                worker.counters.refused["input"].inc()
                await asyncio.sleep(0)  # finding the nearest name is slow, and nothing else yields
            else:
                submitted.append((len(answers), worker.pipeline.submit(job), explain))
                answers.append({"merchant_id": job.merchant_id, "cached": True})
        for place, future, explain in submitted:
            if isinstance(result := await future, Decision):
                decided.append((place, result, explain))
            elif not result:
                raise Problem(503, CACHE_DOWN)
    await worker.recorder.save([decision for _, decision, _ in decided if decision.flagged])
    for place, decision, explain in decided:
        answers[place] = await explained(worker, decision) if explain else answer(decision)
    return orjson.dumps({"items": answers})
