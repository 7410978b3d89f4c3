"""Read one entry of the `scoring` argument."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from .._fit.registry import is_from_sklearn
from .._metrics.scorers import PredictionScorer, function_name, is_negated
from ..criteria import BY_NAME, Criterion
from ..criteria._relative import check_can_score_one_model

AUTO = "auto"


@dataclass(frozen=True)
class HeldOut:
    """A scorer that is measured on held-out rows."""

    scorer: Callable[..., Any]
    name: str


def read_one(scoring: Any, has_cv: bool = False) -> Any:
    """Resolve one entry to ``"auto"``, a criterion, a `HeldOut` or a callable."""
    if scoring is None:
        return AUTO
    if isinstance(scoring, str):
        name = scoring.lower()
        if name in BY_NAME or name == AUTO:
            return BY_NAME.get(name, AUTO)
        if name in get_scorer_names():
            return HeldOut(get_scorer(name), name)
        known = ", ".join(map(repr, [AUTO, *BY_NAME]))
        raise ValueError(
            f"{scoring!r} is not a criterion or a metric. The criteria are {known}, and "
            "sklearn.metrics.get_scorer_names() lists the metrics."
        )
    if isinstance(scoring, type) or not callable(scoring):
        raise TypeError(
            "scoring takes the name of a criterion or a metric, a criterion object, a "
            f"callable scorer(estimator, X, y), or a list or dict of these; got {scoring!r}."
        )
    if isinstance(scoring, Criterion):
        return scoring
    if is_ic_scorer(scoring):
        if not scoring.bare_criterion and isinstance(scoring.criterion, Criterion):
            check_can_score_one_model(scoring.criterion)
        return scoring.bare_criterion or scoring
    if getattr(scoring, "__module__", "").startswith("sklearn.metrics") and hasattr(
        scoring, "__name__"
    ):
        raise TypeError(
            f"{scoring.__name__} is a metric function, not a scorer. Pass "
            f"make_scorer({scoring.__name__}), or the metric's name."
        )
    if is_from_sklearn(scoring) or isinstance(scoring, PredictionScorer):
        name = function_name(scoring) or "score"
        return HeldOut(scoring, f"neg_{name}" if is_negated(scoring) else name)
    return HeldOut(scoring, entry_name(scoring)) if has_cv else scoring


def is_ic_scorer(scorer: Any) -> bool:
    return hasattr(scorer, "bare_criterion")


def entry_name(entry: Any) -> str:
    if isinstance(entry, str):
        return entry
    return getattr(entry, "name", None) or getattr(
        entry, "__name__", type(entry).__name__
    )
