"""From a fitted estimator to a complete explanation: the rule, then the defaults."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from .._maths.density import Density, DensityExplanation
from .._maths.description import Description, Explanation
from .._maths.status import OK, UNCONVERGED
from ..exceptions import UnsupportedEstimatorError
from ._data import Data, Settings, guarded
from ._perturbation import perturbed_df
from ._predictions import has_probabilities, predictions
from ._registry import find_rule, sklearn_name

Explained = Explanation | DensityExplanation

# For these, reaching max_iter is the plan, not a failure.
_COUNTS_STEPS = ("Lars", "HistGradientBoosting", "RANSAC", "SelfTraining")


def _is_predictor(estimator: Any) -> bool:
    if isinstance(estimator, str) or estimator is None:  # an empty last step
        return False
    tags = get_tags(estimator)
    if tags.estimator_type is None:
        return hasattr(estimator, "predict")
    return tags.estimator_type in ("regressor", "classifier")


def check_supported(estimator: Any, settings: Settings) -> None:
    """Refuse an estimator that has no likelihood, before any time is spent on it."""
    if find_rule(estimator, settings.user_rules) or _is_predictor(estimator):
        return
    if hasattr(estimator, "score_samples") and not isinstance(settings.df, str):
        return
    raise UnsupportedEstimatorError(
        f"{type(estimator).__name__} neither predicts a target nor has a known "
        "density, so it has no likelihood or degrees of freedom. If its "
        "score_samples is a log density, pass df=; for a predictor, pass df= and "
        "family=; or teach the package the estimator with @register."
    )


def explain(estimator: Any, data: Data) -> Explained:
    """Find the likelihood and degrees of freedom of a fitted estimator."""
    check_supported(estimator, data.settings)
    found = find_rule(estimator, data.settings.user_rules)
    if found and (
        found.wraps or data.settings.df == "auto" or not _is_predictor(estimator)
    ):
        return complete(found.rule(estimator, data), estimator, data)
    if _is_predictor(estimator):
        return complete(Description(), estimator, data)
    return complete(
        Density(np.asarray(estimator.score_samples(data.X))), estimator, data
    )


def complete(described: Any, estimator: Any, data: Data) -> Explained:
    """Fill in what a rule left out, and apply the user's `df` and `family`."""
    if isinstance(described, Explained):
        return described
    if not isinstance(described, Description | Density):
        if _is_predictor(estimator):
            described = Description(df=float(described))
        else:
            described = Density(
                np.asarray(estimator.score_samples(data.X)), float(described)
            )
    if described.flag == OK and _stopped_early(estimator):
        described = replace(described, flag=UNCONVERGED)
    given = _given_df(estimator, data)
    if isinstance(described, Density):
        if given is None:
            return DensityExplanation(described, data.rows)
        return DensityExplanation(
            replace(described, df=given), data.rows, df_method="given"
        )

    family = data.family(estimator, described.family)
    target = data.target(estimator, family)
    described = replace(described, family=family)
    if described.prediction is None:
        described.prediction = predictions(
            estimator, guarded(estimator, data.X), target
        )
    described.prediction = np.reshape(described.prediction, target.y.shape)
    if not np.isfinite(described.prediction).all():
        raise ValueError("The model's predictions on the training rows are not finite.")
    explanation = Explanation(described, target)
    if given is not None:
        described.df, described.df_method = (
            max(given - family.n_dispersions(target), 0),
            "given",
        )
        described.extra_df = given - family.n_dispersions(target) - described.df
    elif data.settings.df == "nonzero":
        described.df, described.df_method = _count_nonzero(estimator), "given"
    elif described.df is None:
        described.df_method, described.capacity = (
            "estimated",
            described.capacity or np.inf,
        )
        if described.holdout is None:
            described.df = perturbed_df(estimator, data, target, described.prediction)
        else:
            # Without noise the gap implies all n, however small the model is.
            described.df = min(explanation.implied_df(), described.capacity)
    return explanation


def counted(described: Description, estimator: Any, data: Data) -> Explained:
    """Keep a published count as df, though it misses a search or a poor calibration.

    Out-of-sample estimates then use the perturbation estimate instead.
    """
    explanation = complete(described, estimator, data)
    assert isinstance(explanation, Explanation)
    measure = partial(
        perturbed_df,
        estimator,
        data,
        explanation.target,
        explanation.described.prediction,
    )
    return replace(explanation, optimism=cache(measure))


def _given_df(estimator: Any, data: Data) -> float | None:
    df = data.settings.df
    if callable(df):
        return float(df(estimator, data.X, data.y))
    return float(df) if isinstance(df, Real) else None


def _count_nonzero(estimator: Any) -> float:
    if not hasattr(estimator, "coef_"):
        raise UnsupportedEstimatorError(
            f"df='nonzero' counts coef_, which {type(estimator).__name__} does not have."
        )
    count = np.count_nonzero(estimator.coef_)
    if getattr(estimator, "fit_intercept", True):
        count += np.size(getattr(estimator, "intercept_", ()))
    return float(
        count + (is_classifier(estimator) and not has_probabilities(estimator))
    )


def _stopped_early(estimator: Any) -> bool:
    if hasattr(estimator, "converged_"):
        return not np.all(estimator.converged_)
    limit, taken = (
        getattr(estimator, "max_iter", None),
        getattr(estimator, "n_iter_", None),
    )
    name = sklearn_name(estimator)
    if (
        not name
        or limit is None
        or taken is None
        or any(part in name for part in _COUNTS_STEPS)
    ):
        return False
    return (
        bool(0 < limit <= np.max(taken, initial=0))
        and getattr(estimator, "tol", 0) is not None
    )
