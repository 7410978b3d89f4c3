"""Boosting: one long run contains every shorter one."""

from typing import Any

from ..._fit.predictions import shaped
from ..._fit.responding import gives_raw_scores
from ..._likelihood.target import Target
from ..._linalg import Array
from .protocol import Declined, Job, SizePath, serve

_BOOSTER_ALIASES = ("boosting_type", "boosting", "boost", "booster")
#: LightGBM lets any of these overrule ``n_estimators``.
_ROUNDS_ALIASES = (
    "num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round",
    "num_rounds", "nrounds", "num_boost_round", "max_iter",
)  # fmt: skip
_EARLY_STOPPING = ("early_stop", "n_iter_no_change", "callbacks")


def _method(target: Target) -> str:
    return "predict_proba" if target.classes else "predict"


class StagedPath(SizePath):
    """For scikit-learn's boosters, which have ``staged_predict``."""

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        stops_early = getattr(job.model, "early_stopping", None)
        if stops_early is None:
            stops_early = getattr(job.model, "n_iter_no_change", None)
        if job.data.n_rows > 10_000 if stops_early == "auto" else stops_early:
            raise Declined
        largest, sizes = job.fit(**{self.parameter: max(job.values)}), set(job.values)
        stages = {}
        for size, stage in enumerate(
            getattr(largest, f"staged_{_method(target)}")(X), 1
        ):
            if size in sizes:
                stages[size] = shaped(stage, target, largest).copy()
        # A run that stopped on a perfect fit is the same at any larger size.
        return [stages.get(size, shaped(stage, target, largest)) for size in job.values]


class TruncatedPath(SizePath):
    """For LightGBM and XGBoost, which can predict from their first rounds."""

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        params = job.model.get_params()
        given = {name for name, value in params.items() if value is not None}
        boosters = {params[name] for name in given.intersection(_BOOSTER_ALIASES)}
        if (
            boosters - {"gbdt", "gbrt", "gbtree"}
            or given.intersection(_ROUNDS_ALIASES)
            or gives_raw_scores(job.model)
            or any(params[name] for name in given if name.startswith(_EARLY_STOPPING))
        ):
            raise Declined
        largest = job.fit(n_estimators=max(job.values))
        method = getattr(largest, _method(target))
        limits = (
            {"num_iteration": size}
            if "boosting_type" in params
            else {"iteration_range": (0, int(size))}
            for size in job.values
        )
        return [shaped(method(X, **limit), target, largest) for limit in limits]


serve(
    StagedPath("n_estimators"),
    "GradientBoostingRegressor",
    "GradientBoostingClassifier",
    "AdaBoostRegressor",
    "AdaBoostClassifier",
)
serve(
    StagedPath("max_iter"),
    "HistGradientBoostingRegressor",
    "HistGradientBoostingClassifier",
)
serve(
    TruncatedPath("n_estimators"),
    "lightgbm.LGBMRegressor",
    "lightgbm.LGBMClassifier",
    "xgboost.XGBRegressor",
    "xgboost.XGBClassifier",
)
