"""Wrappers that fit one model for each output or class."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._maths import Array
from .._maths.description import Description, Explanation
from .._maths.softmax import normalised
from .._maths.status import OK
from ._data import Data
from ._explain import explain
from ._registry import rule_for, sklearn_name


def _parts(models: list[Any], targets: Array, data: Data) -> list[Explanation]:
    data = data.changed(settings=replace(data.settings, family="auto"))
    parts = [
        explain(m, data.changed(y=y)) for m, y in zip(models, targets.T, strict=True)
    ]
    return [part for part in parts if isinstance(part, Explanation)]


def _joined(parts: list[Explanation], **fields: Any) -> Description:
    described = [part.described for part in parts]
    return Description(
        df=sum(part.df for part in described),
        extra_df=sum(part.extra_df for part in described),
        capacity=max(part.capacity for part in described),
        df_method="exact"
        if all(part.df_method == "exact" for part in described)
        else "estimated",
        flag=next((part.flag for part in described if part.flag != OK), OK),
        **fields,
    )


@rule_for(
    "MultiOutputRegressor",
    how="the sum over the outputs",
    exactness="as the inner model",
)
def _regressor(model: Any, data: Data) -> Description:
    parts = _parts(model.estimators_, data.values.reshape(data.n_rows, -1), data)
    if all(part.described.leverage and not part.inverse for part in parts):
        leverages = [
            part.described.leverage for part in parts if part.described.leverage
        ]
        return _joined(
            parts,
            leverage=lambda: np.column_stack([own() for own in leverages]).squeeze(),
        )
    return _joined(
        parts, holdout=lambda: np.column_stack([p.out_of_sample() for p in parts])
    )


@rule_for(
    "MultiOutputClassifier",
    how="the sum over the outputs",
    exactness="as the inner model",
)
def _classifier(model: Any, data: Data) -> Description:
    parts = _parts(model.estimators_, data.labels, data)
    return _joined(
        parts,
        prediction=np.hstack([part.described.prediction for part in parts]),
        holdout=lambda: np.hstack([part.holdout for part in parts]),
    )


@rule_for(
    "OneVsRestClassifier",
    how="the sum over the classes",
    exactness="as the inner model",
)
def _one_vs_rest(model: Any, data: Data) -> Description:
    if any(
        sklearn_name(member) == "_ConstantPredictor" for member in model.estimators_
    ):
        return Description()
    target = data.target(model)
    is_multiclass = len(model.estimators_) == target.y.shape[1]
    parts = _parts(
        model.estimators_,
        (target.y if is_multiclass else target.y[:, 1::2]).astype(int),
        data,
    )

    def combine(columns: list[Array]) -> Array:
        both = np.hstack(columns)
        return normalised(both[:, 1::2], target) if is_multiclass else both

    return _joined(
        parts,
        prediction=combine([part.described.prediction for part in parts]),
        holdout=lambda: combine([part.holdout for part in parts]),
    )
