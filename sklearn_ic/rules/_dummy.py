"""Baselines that ignore X."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import always, rule_for


@rule_for(
    "DummyRegressor",
    df_source="one for each fitted constant",
    holdout_source="exact for the mean, else refit",
)
def _regressor(model: Any, data: Data) -> Description:
    is_fitted = model.strategy != "constant"
    described = Description(df=model.n_outputs_ * is_fitted)
    if model.strategy in ("mean", "constant"):
        described.leverage = lambda: np.full(
            data.n_rows, is_fitted / data.weights.sum()
        )
    return described


@rule_for(
    "DummyClassifier",
    df_source="the class frequencies",
    fits_probabilities=always(True),
)
def _classifier(model: Any, data: Data) -> Description:
    n_free = data.target(model).n_free
    return Description(df=n_free * (model.strategy not in ("uniform", "constant")))
