"""What the filters of every list share."""

from typing import Any

from pydantic import BaseModel, Field, model_validator


class PageFilters(BaseModel):
    limit: int = Field(50, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def blank_is_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}


class IdPageFilters(PageFilters):
    """For a list in the order of its ids."""

    cursor: int | None = Field(None, ge=0, lt=10**18, description="`next` from the page before.")
