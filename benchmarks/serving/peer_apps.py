"""The FastAPI peers as a team would first write them, and an app that does nothing."""

import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
from fastapi import FastAPI
from prometheus_client import Counter, Histogram
from pydantic import BaseModel
from redis.asyncio import Redis

BUNDLE = Path(os.environ["BUNDLE"])
NAMES = [
    feature["name"] for feature in json.loads((BUNDLE / "manifest.json").read_text())["features"]
]

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(BUNDLE / "model.onnx", options)
redis = Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
scored, latency = Counter("scored", "Requests."), Histogram("latency", "Seconds.")
plain, with_redis = FastAPI(), FastAPI()


class Request(BaseModel):
    merchant_id: str
    features: dict[str, float | None]


def score(features):
    row = np.array([[features.get(name) for name in NAMES]], np.float32)
    return {"score": float(session.run(None, {"features": row})[0][0])}


@plain.post("/score")
async def score_plainly(request: Request):
    return score(request.features)


@with_redis.post("/score")
async def score_with_a_hash(request: Request):
    with latency.time():
        known = {name: value for name, value in request.features.items() if value is not None}
        key = f"peer:{request.merchant_id}"
        _, merged = await redis.pipeline().hset(key, mapping=known).hgetall(key).execute()
        scored.inc()
        return score(merged)


async def empty(scope, receive, send):
    if scope["type"] == "http":
        await receive()
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]}
        )
        await send({"type": "http.response.body", "body": b"{}"})
