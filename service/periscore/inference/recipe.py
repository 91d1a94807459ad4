"""How a table's features were made from transactions, so that the service can make the same."""

from pydantic import BaseModel, ConfigDict

# The fields of a transaction that a source may lack, and with them some features.
OPTIONAL_FIELDS = ("type", "status", "payer", "channel", "country", "mcc")


class Recipe(BaseModel):
    """`version` is that of the measures, and `live` says that rows are at moments within the day.

    An amount times its currency's entry in `rates` is in the currency of the volumes. With no
    rates, or no currency, it is taken as it is. `fields` are the `OPTIONAL_FIELDS` that the
    transactions had, and `attributes` the onboarding columns that were joined to them.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: int = 1
    timezone: str = "UTC"
    rates: dict[str, float] = {}
    live: bool = False
    fields: tuple[str, ...] = OPTIONAL_FIELDS
    attributes: tuple[str, ...] = ()

    def differences(self, other: "Recipe") -> list[str]:
        """The settings by which a feature of one name would differ between the two."""
        names = [
            n for n in ("version", "timezone", "live") if getattr(self, n) != getattr(other, n)
        ]
        shared = self.rates.keys() & other.rates.keys()
        if self.rates and other.rates and not any(self.rates[c] == other.rates[c] for c in shared):
            names.append("currency")
        return names
