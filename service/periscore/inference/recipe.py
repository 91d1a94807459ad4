"""How a table's features were made from transactions, so that the service can make the same."""

from pydantic import BaseModel, ConfigDict


class Recipe(BaseModel):
    """`version` is that of the measures, and `live` says that rows are at moments within the day.

    `rates` convert each currency to the one that volumes are in.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: int = 1
    timezone: str = "UTC"
    rates: dict[str, float] = {}
    live: bool = False
