"""Isotonic regression: Meyer and Woodroofe (2000), Annals of Statistics 28."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import rule_for


@rule_for("IsotonicRegression", df_source="the number of distinct levels")
def _isotonic(model: Any, data: Data) -> Description:
    fitted = np.asarray(model.predict(data.X), dtype=float)
    levels = np.sort(fitted[data.weights > 0])
    steps = np.diff(levels) > 1e-10 * np.ptp(levels)
    # A level that is held at y_min or y_max does not follow y.
    n_held = sum(bound in levels for bound in {model.y_min, model.y_max} - {None})
    return Description(
        df=max(1 + steps.sum() - n_held, 0), prediction=fitted, capacity=np.inf
    )
