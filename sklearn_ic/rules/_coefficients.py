"""Linear estimators read as GLMs, for warm starts and standard errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._compat import logistic_l1_ratio
from .._maths import Array
from .._maths.newton import GLM, coefficient_variances, fisher_information
from ._data import Data
from ._family import default_family
from ._linear_model import elastic_ridge, has_log_link, linear_predictor
from ._registry import sklearn_name

#: Standard errors need a dense inverse with this many rows and columns.
_MOST_COEFFICIENTS = 2000


def as_glm(model: Any, data: Data) -> GLM | None:
    """The objective of a linear estimator with one output, if it is of this form."""
    name, weights = sklearn_name(model), data.weights
    if name == "LogisticRegression":
        target, ratio = data.target(model), logistic_l1_ratio(model)
        if target.y.shape[1] != 2 or model.class_weight is not None:
            return None
        ridge = 0.0 if ratio is None else (1 - ratio) / model.C
        is_plain = (
            not ratio
            and model.solver != "liblinear"
            and getattr(model, "multi_class", "") != "multinomial"
        )
        return GLM(target.y[:, 1], weights, "logit", 0, ridge, is_plain)
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        link, power = (
            "log" if has_log_link(model) else "identity",
            getattr(default_family(model), "power", 0),
        )
        glm = GLM(data.values, weights, link, power, weights.sum() * model.alpha)
    elif name in ("LinearRegression", "Ridge"):
        glm = GLM(data.values, weights, "identity", 0, getattr(model, "alpha", 0.0))
    elif name in ("Lasso", "ElasticNet"):
        glm = GLM(
            data.values, weights, "identity", 0, elastic_ridge(model, data), False
        )
    else:
        return None
    return glm if glm.y.ndim == 1 else None


def variances(model: Any, data: Data) -> tuple[Array, Array]:
    """The variances of ``coef_`` and ``intercept_``; NaN where no formula holds."""
    glm, coef = as_glm(model, data), np.ravel(model.coef_)
    of_coef = np.full(np.shape(model.coef_), np.nan)
    active = (coef != 0) | bool(glm and glm.is_whole_story)
    if (
        glm is None
        or active.sum() > _MOST_COEFFICIENTS
        or not (active.any() or model.fit_intercept)
    ):
        return of_coef, np.full(np.shape(model.intercept_), np.nan)
    eta, target = linear_predictor(model, data).ravel(), data.target(model)

    def information() -> tuple[Array, Array]:
        X = data.matrix[:, active]
        return fisher_information(
            X.toarray() if hasattr(X, "toarray") else X, glm, model.fit_intercept, eta
        )

    # A normal model's information does not depend on the fit, so members share it.
    is_fixed = (glm.link, glm.power) == ("identity", 0) and active.all()
    parts = (
        data.once(("information", model.fit_intercept), information)
        if is_fixed
        else information()
    )
    has_dispersion = default_family(model).n_dispersions(target) > 0
    found, of_intercept = coefficient_variances(
        *parts, glm, eta, target.n_obs, has_dispersion
    )
    of_coef[...] = 0
    of_coef[..., active] = found
    return of_coef, np.full(np.shape(model.intercept_), of_intercept)
