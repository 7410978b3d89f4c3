"""Baselines that ignore X."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._maths.description import Description
from ._data import Data
from ._registry import rule_for


@rule_for("DummyRegressor", how="one for each fitted constant")
def _regressor(model: Any, data: Data) -> Description:
    is_fitted = model.strategy != "constant"
    return Description(
        df=model.n_outputs_ * is_fitted,
        leverage=lambda: np.full(data.n_rows, is_fitted / data.weights.sum()),
    )


@rule_for("DummyClassifier", how="the class frequencies")
def _classifier(model: Any, data: Data) -> Description:
    target = data.target(model)
    n_free = target.y.shape[1] - target.n_outputs
    return Description(df=n_free * (model.strategy not in ("uniform", "constant")))
