"""Leaving likely hidden frauds out of the rows that are learned as ordinary."""

from torch import Tensor

# Lower in the ranking, most suspects are honest, and are the rows that teach the most.
LEFT_OUT = 0.5


def trusted(suspicion: Tensor, hidden_fraud: float) -> Tensor:
    """For each ordinary row and member, whether the member should learn from it.

    Each member goes by its own suspicion, so the frauds that test it have no say.
    """
    return suspicion <= suspicion.quantile(1 - LEFT_OUT * hidden_fraud, dim=0)
