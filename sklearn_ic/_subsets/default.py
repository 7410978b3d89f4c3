"""What ``scoring="auto"`` means for a subset search."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from .._fit.data import Data
from .._fit.registry import entry_of
from .._fit.wrappers import innermost
from .._selection.inputs import check_data
from ..criteria import Criterion, ExtendedAICc, ExtendedLOO
from ..families import Tweedie
from ..formula import FormulaRegressor


def subset_default(estimator: Any, data: Data) -> Criterion:
    """AICc's form where parameters can be counted, and otherwise the held-out deviance.

    A forest spends most of the rows on any subset, which AICc's factor would forbid.
    """
    if all(_is_counted(model, data) for model in innermost(estimator)):
        return ExtendedAICc(_design_effect(estimator, data))
    return ExtendedLOO()


def _is_counted(model: Any, data: Data) -> bool:
    """A linear model, a discriminant analysis, or a model whose df the user supplies."""
    entry, settings = entry_of(model), data.settings
    return bool(
        entry.penalty
        or isinstance(model, FormulaRegressor)
        or (entry.rule and entry.fits_probabilities(model))
        or type(model) in settings.user_rules
        or settings.df != "auto"
    )


def _design_effect(estimator: Any, data: Data) -> float:
    """The factor by which weights inflate the likelihood ratio of a noise column.

    With r the deviations of y from its mean, it is the sandwich variance of the column's
    score over the model's, ``n sum w^2 r^2 / (sum w sum w r^2)``. That is about 1 for true
    precisions, and Kish's ``n sum w^2 / (sum w)^2`` for weights unrelated to r.
    """
    is_guessed = data.settings.weight_type == "auto" and data.sample_weight is not None
    if not (is_guessed and (is_regressor(estimator) or is_classifier(estimator))):
        return 1.0
    check_data(estimator, data)
    target, family = data.target(estimator), data.family(estimator)
    is_exposure = isinstance(family, Tweedie) and family.is_poisson(target)
    if is_exposure or target.weight_type == "frequency":
        return 1.0
    w = target.weights
    squares = ((target.y - target.mean) ** 2 / target.spread).reshape(len(w), -1).sum(1)
    return float(
        np.fmax(target.n_obs * (w**2 @ squares) / (w.sum() * (w @ squares)), 1)
    )
