"""What the ledger scores with: the live model, the recipe of its features, and the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from periscore.engine.live import Live
from periscore.features.onboarding import TRADE
from periscore.features.rows import FEATURES
from periscore.inference.manifest import Manifest
from periscore.inference.recipe import Recipe
from periscore.transactions import unsummarised
from periscore.transactions.currency import rates_of
from periscore.transactions.model_inputs import ModelInputs
from periscore.transactions.pending import UNSCORED
from periscore.transactions.progress import number_for

NO_MODEL = (
    "No model is live, so transactions are kept but not scored. "
    "Make one with `periscore train --from-service`."
)
OWN_COLUMNS = (
    "The live model was trained on columns that cannot be made from transactions, so they are "
    "kept but not scored. Send those columns to /score, or run `periscore train --from-service`."
)
NEWER = "The live model's features come from a newer Periscore, so transactions are not scored."
NO_RECIPE = (
    "The live model does not record how its features were made. Days are taken to begin at "
    "midnight UTC, and amounts to be in one currency. If that is wrong, train it again."
)
SHARE_BETWEEN_ROWS = 0.5
# Every table that `periscore features` has ever written has these.
SIGNATURE = {"merchant_id", "merchant_age_days", "txn_count_1d", "volume_30d_vs_past"}


def recipe_of(manifest: Manifest) -> tuple[Recipe | None, str | None]:
    """How to make a model's features, if the ledger can, and what its users should know."""
    if recipe := manifest.recipe:
        return (recipe, None) if recipe.version <= Recipe().version else (None, NEWER)
    names = {feature.name for feature in manifest.features}
    if SIGNATURE.issubset(manifest.training.columns) and names <= {*FEATURES, TRADE}:
        return Recipe(), NO_RECIPE
    return None, OWN_COLUMNS


class StoredChoices(NamedTuple):
    """What the database says beside the model. `change` is from before the rest was read."""

    rules: Sequence[int] = ()
    hold_rate: float | None = None
    currency: str | None = None
    change: int | None = None


@dataclass(frozen=True)
class ScoringSetup:
    """`live` is None where no model can be fed; features are then made by the default recipe."""

    live: Live | None
    recipe: Recipe
    notice: str | None
    choices: StoredChoices
    awaits_currency: bool

    @classmethod
    def of(cls, live: Live | None, choices: StoredChoices) -> ScoringSetup:
        own, notice = recipe_of(live.scorer.manifest) if live else (None, NO_MODEL)
        recipe = own or Recipe(live=True)
        rated = recipe.model_copy(update={"rates": recipe.rates or rates_of(choices.currency)})
        awaits_currency = not (recipe.rates or choices.currency)
        return cls(live if own else None, rated, notice, choices, awaits_currency)

    @property
    def change(self) -> int | None:
        return self.choices.change

    def scores_like(self, other: ScoringSetup) -> bool:
        same_numbers = (self.made_with, self.scored_with) == (other.made_with, other.scored_with)
        return same_numbers and self.live == other.live

    @cached_property
    def inputs(self) -> ModelInputs | None:
        return ModelInputs(self.live) if self.live else None

    @cached_property
    def between_rows(self) -> Live | None:
        """What to score with at a moment for which a live table has no row.

        An alert rate is calibrated on those rows. Other moments are more chances to alert an honest
        merchant, so they are flagged at a stricter rate, but never past the hold rate.
        """
        live = self.live
        if live is None or live.scorer.manifest.alert_rate is None:
            return live
        stricter = max(live.fpr * SHARE_BETWEEN_ROWS, self.choices.hold_rate or 0)
        return replace(live, fpr=min(live.fpr, stricter))

    @cached_property
    def made_with(self) -> int:
        return unsummarised.made_with(self.recipe)

    @cached_property
    def scored_with(self) -> int:
        if self.live is None:
            return UNSCORED
        rules, hold_rate = self.choices.rules, self.choices.hold_rate
        return number_for(self.live.scorer.id, self.live.fpr, rules, hold_rate)
