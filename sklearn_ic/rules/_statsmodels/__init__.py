"""Fitted statsmodels results, read by the exact class of their model.

No reader imports statsmodels. None reads a result's cached `llf`, which is computed on
first use from a model that a later ``fit`` may have changed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._fit.registry import class_name
from ..._fit.stated import READERS, StatedFit
from ..._fit.status import SEPARATED, Flag
from ...exceptions import UnsupportedEstimatorError
from . import discrete, glm, linear, series

_BY_MODEL: dict[str, Callable[[Any], StatedFit]] = {
    "OLS": linear.least_squares,
    "WLS": linear.least_squares,
    "GLS": linear.generalised_least_squares,
    "MixedLM": linear.mixed,
    "GLM": glm.glm,
    "Logit": glm.binary,
    "Probit": glm.binary,
    "Poisson": glm.poisson,
    "MNLogit": discrete.multinomial,
    "OrderedModel": discrete.ordinal,
    "HurdleCountModel": discrete.hurdle,
    **dict.fromkeys(discrete.COUNT_MODELS, discrete.count_model),
    "ARIMA": series.arima,
    "SARIMAX": series.arima,
    "AutoReg": series.autoregression,
    "ETSModel": series.ets,
}
_NO_LIKELIHOOD = {
    **dict.fromkeys(
        ("GEE", "NominalGEE", "OrdinalGEE"),
        "GEE solves estimating equations, and has no likelihood.",
    ),
    "RLM": "RLM minimises a robust loss, and has no likelihood.",
    "QuantReg": "QuantReg has no likelihood. scikit-learn's QuantileRegressor is "
    "scored under the asymmetric Laplace density.",
    "GLSAR": "GLSAR drops the first rows and does not maximise a likelihood. Fit "
    "ARIMA with exog.",
    **dict.fromkeys(
        ("ExponentialSmoothing", "SimpleExpSmoothing", "Holt"),
        "Of the exponential smoothers, only ETSModel is read. Fit that.",
    ),
}
_UNCONVERGED = Flag(
    "unconverged",
    "statsmodels reports that its optimiser did not converge, so the likelihood may "
    "be below its maximum.",
)


def read(wrapper: Any) -> StatedFit:
    # Inside the wrapper, the parameters are plain arrays. ETS reports on the wrapper.
    result = getattr(wrapper, "_results", wrapper)
    if not hasattr(result, "model"):
        raise UnsupportedEstimatorError(
            "It is not a fitted result. Pass what the model's fit() returns."
        )
    name = class_name(result.model).removeprefix("statsmodels.")
    if name not in _BY_MODEL or "." not in class_name(result.model):
        raise UnsupportedEstimatorError(
            _NO_LIKELIHOOD.get(name)
            or f"The likelihood and k of {name} are not known. State them with "
            f"@register({type(wrapper).__name__})."
        )
    if _is_penalised(result):
        raise UnsupportedEstimatorError(
            "It was fitted with a penalty that it does not record, so k is not known. "
            "Use fit(), or a penalised model of scikit-learn."
        )
    if result.model.endog is None:
        raise UnsupportedEstimatorError(
            "Its data were removed, so its rows and the rank of its design are not "
            "known. Pass it before remove_data()."
        )
    if not np.isfinite(result.params).all():
        raise UnsupportedEstimatorError(
            "Its estimates are not finite: the fit failed, or its data hold NaN."
        )
    if name in ("ARIMA", "SARIMAX", "ETSModel") and not hasattr(wrapper, "mle_retvals"):
        raise UnsupportedEstimatorError(
            "Its parameters were given, or come from another method or another series. "
            "Use fit() with its default method."
        )
    stated = _BY_MODEL[name](result)
    if stated.described.flag != SEPARATED and not _has_converged(wrapper):
        stated.described.flag = _UNCONVERGED
    return stated


def _is_penalised(result: Any) -> bool:
    name = type(result).__name__
    if name == "MixedLMResults":  # only those of fit() say whether they are by REML
        return not hasattr(result, "reml") or bool(
            result.cov_pen or result.model.fe_pen
        )
    return name.startswith(("L1", "Regularized")) or hasattr(result, "regularized")


def _has_converged(result: Any) -> bool:
    result = getattr(result, "results_constrained", result)
    report = getattr(result, "mle_retvals", None) or {}
    return bool(np.all(report.get("converged", getattr(result, "converged", True))))


READERS["statsmodels"] = read
