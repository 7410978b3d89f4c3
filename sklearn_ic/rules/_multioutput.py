"""Wrappers that fit one model for each output or class."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._fit.data import Data
from .._fit.describe import describe
from .._fit.description import Description
from .._fit.registry import class_name, declare, rule_for
from .._fit.report import Report
from .._fit.responding import FitParams, respond
from .._fit.status import OK
from .._fit.target_transform import apply, target_transformers
from .._fit.wrappers import held_in, inner_models
from .._likelihood.calibration import normalised
from .._linalg import Array

_SUMMED = {
    "df_source": "the sum over the inner models",
    "holdout_source": "as the inner model",
    "inner": held_in("estimators_", "estimator"),
}


def _joined(
    models: list[Any],
    targets: Array,
    data: Data,
    combine: Callable[[list[Array]], Array],
) -> Description:
    """Add up the df of the models of each column of `targets`, and join their holdouts."""
    data = data.changed(settings=replace(data.settings, family="auto", df="auto"))
    reports = [
        Report(describe(model, data.changed(y=y)), model)
        for model, y in zip(models, targets.T, strict=True)
    ]
    parts = [report.described for report in reports]

    def on_scale_of_y(predictions: list[Any]) -> Array | None:
        if any(prediction is None for prediction in predictions):
            return None
        pairs = zip(reports, predictions, strict=True)
        return combine([report.predictions.on_scale_of_y(p) for report, p in pairs])

    joined = Description(
        df=None if any(part.df is None for part in parts) else sum(p.df for p in parts),
        prediction=on_scale_of_y([part.prediction for part in parts]),
        extra_df=sum(part.extra_df for part in parts),
        capacity=max(part.capacity for part in parts),
        df_method="exact"
        if all(p.df_method == "exact" for p in parts)
        else "estimated",
        flag=next((part.flag for part in parts if part.flag != OK), OK),
        holdout_method=parts[0].holdout_method,
        min_df=sum(part.min_df for part in parts),
    )
    if all(part.holdout or part.leverage for part in parts):
        joined.holdout = lambda: on_scale_of_y([report.holdout for report in reports])
    for_ranking = [
        part.holdout_for_ranking for part in parts if part.holdout_for_ranking
    ]
    if len(for_ranking) == len(parts):
        joined.holdout_for_ranking = lambda: combine([part() for part in for_ranking])
    return joined


class _ByColumn(NamedTuple):
    """One transformer of y, from a chain of transformers for each output."""

    chains: list[list[Any]]

    def transform(self, y: Array) -> Array:
        return self._applied(y, [[t.transform for t in c] for c in self.chains])

    def inverse_transform(self, y: Array) -> Array:
        return self._applied(
            y, [[t.inverse_transform for t in c[::-1]] for c in self.chains]
        )

    def _applied(self, y: Array, methods: list[list[Any]]) -> Array:
        return np.column_stack(list(map(apply, methods, y.T, strict=True)))


def _target_transformers(model: Any) -> list[Any]:
    chains = [target_transformers(member) for member in inner_models(model)]
    if hasattr(model, "order_"):  # a chain's members are in the order of their fits
        chains = [chains[position] for position in np.argsort(model.order_)]
    return [_ByColumn(chains)] * any(chains)


def _respond(model: Any, method: str, X: Any, params: FitParams) -> Any:
    parts = [respond(member, method, X, params) for member in model.estimators_]
    return np.column_stack(parts) if method == "predict" else parts


declare(
    "RegressorChain",
    "ClassifierChain",
    inner=held_in("estimators_", "estimator", "base_estimator"),
)
declare(
    "MultiOutputRegressor", "RegressorChain", target_transformers=_target_transformers
)
declare("MultiOutputRegressor", "MultiOutputClassifier", respond=_respond)


@rule_for("MultiOutputRegressor", **_SUMMED)
def _regressor(model: Any, data: Data) -> Description:
    targets = data.values.reshape(data.n_rows, -1)
    return _joined(model.estimators_, targets, data, np.column_stack)


@rule_for("MultiOutputClassifier", **_SUMMED)
def _classifier(model: Any, data: Data) -> Description:
    return _joined(model.estimators_, data.labels, data, np.hstack)


@rule_for("OneVsRestClassifier", **_SUMMED)
def _one_vs_rest(model: Any, data: Data) -> Description:
    if "_ConstantPredictor" in map(class_name, model.estimators_):
        return Description()
    target = data.target(model)
    is_multiclass = len(model.estimators_) == target.y.shape[1]

    def combine(columns: list[Array]) -> Array:
        both = np.hstack(columns)
        return normalised(both[:, 1::2], target) if is_multiclass else both

    targets = target.y if is_multiclass else target.y[:, 1::2]
    return _joined(model.estimators_, targets.astype(int), data, combine)
