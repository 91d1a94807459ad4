"""What the ledger scores with: the live model, the recipe of its features, and the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from periscore.engine.live import Live
from periscore.features.onboarding import TRADE
from periscore.features.rows import FEATURES
from periscore.inference.manifest import Manifest
from periscore.inference.recipe import Recipe
from periscore.transactions import unsummarised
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
    "midnight UTC, and amounts as they are. If that is wrong, train it again."
)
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


@dataclass(frozen=True)
class ScoringSetup:
    """`live` is None where no model can be fed; features are then made by the default recipe.

    `change` is the latest entry that the log of changes had before the rest was read.
    """

    live: Live | None
    recipe: Recipe
    notice: str | None
    rules: Sequence[int] = ()
    hold_rate: float | None = None
    change: int | None = None

    @classmethod
    def of(
        cls, live: Live | None, rules: Sequence[int], hold_rate: float | None, change: int | None
    ) -> "ScoringSetup":
        recipe, notice = recipe_of(live.scorer.manifest) if live else (None, NO_MODEL)
        fed = live if recipe else None
        return cls(fed, recipe or Recipe(live=True), notice, rules, hold_rate, change)

    @cached_property
    def inputs(self) -> ModelInputs | None:
        return ModelInputs(self.live) if self.live else None

    @cached_property
    def made_with(self) -> int:
        return unsummarised.made_with(self.recipe)

    @cached_property
    def scored_with(self) -> int:
        if self.live is None:
            return UNSCORED
        return number_for(self.live.scorer.id, self.live.fpr, self.rules, self.hold_rate)
