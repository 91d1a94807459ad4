"""The bodies of scoring requests and their answers."""

from typing import Annotated, Any, Literal

import msgspec
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
    model_validator,
)

from periscore.fields import AsOf, Day, Id
from periscore.inference.reasons import Reason
from periscore.web.api.problems import ProblemDocument

MAX_BATCH_ROWS = 1000
# Finding the faults of an object's members takes a hundred times the memory of their text.
MAX_MEMBERS = 50_000


def few_members(value: object) -> object:
    if isinstance(value, dict) and len(value) > MAX_MEMBERS:
        raise ValueError(f"must have at most {MAX_MEMBERS:,} members")
    return value


def an_object(value: object) -> object:
    if not isinstance(value, dict | msgspec.Struct):
        raise ValueError("must be an object of feature names and values")
    return few_members(value)


def an_array(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError("must be an array of values, in the order of `columns`")
    return value


VALUE = {"type": ["number", "string", "boolean", "null"]}
# The values are checked when they are bound to the model's columns.
Features = Annotated[
    dict[str, Any],
    PlainValidator(an_object),
    WithJsonSchema({"type": "object", "additionalProperties": VALUE}),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")
    _few_members = model_validator(mode="before")(staticmethod(few_members))


class FeatureUpdate(Body):
    features: Features = Field(
        default_factory=dict,
        description="An absent feature comes from the cache, else from the imputer. "
        "`null` is imputed, and clears the cached value. `GET /model` lists the names.",
        examples=[{}],
    )
    as_of: AsOf | None = Field(None, description="When the values held. By default, now.")


class ScoreRequest(FeatureUpdate):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"merchant_id": "m-17", "features": {}, "explain": True}]}
    )

    merchant_id: Id
    request_id: Id | None = Field(None, description="Makes a retry the same decision.")
    day: Day | None = Field(
        None,
        description="Makes this the merchant's one decision for that day. A later request for the "
        "same day replaces it.",
    )
    explain: StrictBool = False


class BatchItem(ScoreRequest):
    replace: StrictBool = Field(
        True, description="If false, a `day` that has been scored before is skipped."
    )


class TableItem(BatchItem):
    """An item of a batch that has `columns`."""

    features: Annotated[  # type: ignore[assignment]
        list[Any], PlainValidator(an_array), WithJsonSchema({"type": "array", "items": VALUE})
    ]


class BatchRequest(Body):
    items: list[BatchItem | TableItem] = Field(max_length=MAX_BATCH_ROWS)
    columns: list[str] | None = Field(
        None, description="Feature names. Each item's `features` is then an array in this order."
    )
    cache_only: StrictBool = Field(False, description="Cache the features without scoring them.")


class Sources(BaseModel):
    sent: int
    cached: int
    imputed: int


class ScoreResponse(BaseModel):
    id: str
    merchant_id: str = Field(examples=["m-17"])
    score: float | None = Field(description="On the normal scale.", examples=[3.41])
    p_value: float | None = Field(
        description="The share of ordinary rows that score as high.", examples=[0.00032]
    )
    flagged: bool = Field(
        description="Whether `p_value` is at most the false-positive rate in force. "
        "A flagged decision is on disk, and belongs to an alert."
    )
    assessed: bool = Field(description="False when no feature is known.")
    extrapolated: bool = Field(description="Higher than every calibration row.")
    model: str
    features: Sources
    degraded: list[Literal["cache", "database", "features"]] = Field(
        description="What was short. `cache`: cached values were out of reach, or may have been "
        "superseded. `database`: the flag waits in the spool. `features`: more is missing than the "
        "model was validated for, or may have been lost. A degraded answer is not an all-clear."
    )
    reasons: list[Reason] = Field(description="Empty unless `explain` is true.")


class Cached(BaseModel):
    merchant_id: str
    cached: Literal[True]


class Skipped(BaseModel):
    merchant_id: str
    skipped: Literal[True]


class BatchResponse(BaseModel):
    items: list[ScoreResponse | Cached | Skipped | ProblemDocument]
