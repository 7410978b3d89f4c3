"""One held-out loss for candidates that were fitted for different ones."""

from collections.abc import Sequence

from ..families import AsymmetricLaplace, BestOf, Categorical, Family, Gaussian, Huber
from .likelihood import Predictions


def race_families(entrants: Sequence[Predictions]) -> list[Family]:
    is_one_class = len({entrant.model_class for entrant in entrants}) == 1
    return common_families([entrant.family for entrant in entrants], is_one_class)


def _is_symmetric(family: Family) -> bool:
    return isinstance(family, Gaussian | Huber) or family == AsymmetricLaplace()


def common_families(families: list[Family], is_one_class: bool = False) -> list[Family]:
    """The family by which each candidate's held-out rows are judged.

    Classifiers get one loss, under which none loses on calibration. When one regressor
    is tried with several symmetric losses, each fit gets the best of their families.
    Otherwise heavy tails would favour the absolute error even where it predicts worse.
    """
    distinct = tuple(dict.fromkeys(families))
    labels = [family for family in distinct if isinstance(family, Categorical)]
    if len(labels) == len(distinct):
        weights = {family.class_weights for family in labels}
        common = Categorical(
            class_weights=next(iter(weights)) if len(weights) == 1 else None,
            rebalance=len(weights) > 1 or any(family.rebalance for family in labels),
            recalibrate=any(family.recalibrate for family in labels),
        )
        return [common] * len(families)
    symmetric = tuple(filter(_is_symmetric, distinct))
    if not is_one_class or len(set(map(type, symmetric))) < 2:
        return families
    return [BestOf(symmetric) if f in symmetric else f for f in families]
