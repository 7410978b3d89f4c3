"""Meta-estimators with no formula for df, which have the loss of the models inside."""

from typing import Any

from .._fit.registry import declare
from .._fit.responding import FitParams, respond
from .._fit.wrappers import held_in, inner_models


def _first_member(ensemble: Any) -> list[Any]:
    return held_in("estimators_", "estimator")(ensemble)[:1]


def _as_inner(wrapper: Any, method: str, X: Any, params: FitParams) -> Any:
    return respond(inner_models(wrapper)[0], method, X, params)


def _after_selection(selector: Any, method: str, X: Any, params: FitParams) -> Any:
    return _as_inner(selector, method, selector.transform(X), params)


declare(
    "BaggingRegressor", "BaggingClassifier", "AdaBoostRegressor", inner=_first_member
)
declare(
    "VotingRegressor", "VotingClassifier", inner=held_in("estimators_", "estimators")
)
declare(
    "StackingRegressor",
    "StackingClassifier",
    inner=held_in("final_estimator_", "final_estimator"),
)
declare(
    "RFE",
    "RFECV",
    "RANSACRegressor",
    "SelfTrainingClassifier",
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    inner=held_in("estimator_", "estimator"),
)
declare("RFE", "RFECV", respond=_after_selection)
declare(
    "GridSearchCV",
    "RandomizedSearchCV",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "sklearn_ic.ICSearchCV",
    "sklearn_ic.RandomizedICSearchCV",
    inner=held_in("best_estimator_", "estimator"),
    respond=_as_inner,
)
declare("sklearn_ic.ICAverage", inner=held_in("estimators_", "search"))
declare("FrozenEstimator", inner=held_in("estimator"), respond=_as_inner)
