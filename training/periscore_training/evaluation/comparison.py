"""Two models on the same merchants, at thresholds that alert as many honest ones."""

from pydantic import BaseModel

from periscore.errors import PeriscoreError
from periscore.inference.manifest import Estimate
from periscore.inference.scorer import Scorer, Scores
from periscore_training.evaluation.merchants import MerchantFigures, Merchants
from periscore_training.evaluation.metrics import mean_difference


class Comparison(BaseModel):
    """The gains are the first model's over `against`, merchant by merchant."""

    against: str
    rate: float
    figures: MerchantFigures
    against_figures: MerchantFigures
    only_this_caught: int
    only_against_caught: int
    caught_gain: Estimate
    stopped_gain: Estimate | None


def compare(
    merchants: Merchants, rate: float, scores: Scores, against: Scorer, against_scores: Scores
) -> Comparison:
    if not len(merchants.frauds) or not len(merchants.honest):
        raise PeriscoreError("--against needs a table with both fraudulent and honest merchants.")
    flags = [merchants.flagged_at(own.score, rate) for own in (scores, against_scores)]
    ours, theirs = map(merchants.outcomes, flags)
    gained = ours["caught"].to_numpy().astype(int) - theirs["caught"].to_numpy()
    stopped_gain = None
    if "stopped" in ours.columns and ours["stopped"].count():
        stopped_gain = mean_difference(
            (ours["stopped"] - theirs["stopped"]).drop_nulls().to_numpy()
        )
    return Comparison(
        against=against.id,
        rate=rate,
        figures=merchants.figures(flags[0]),
        against_figures=merchants.figures(flags[1]),
        only_this_caught=int((gained > 0).sum()),
        only_against_caught=int((gained < 0).sum()),
        caught_gain=mean_difference(gained, ours["weight"].to_numpy()),
        stopped_gain=stopped_gain,
    )
