"""From a fitted estimator to a complete Description: its rule, then the defaults."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from .._linalg import Array
from ..exceptions import UnsupportedEstimatorError
from ..families import Categorical
from .data import Data, Settings
from .description import Density, Description
from .frozen import refuse_frozen_predictor
from .likelihood import LogDensity
from .losses import NoFamily, label_family
from .perturbation import perturbed_df
from .predictions import has_probabilities, training_predictions
from .registry import entry_of, is_from_sklearn, rule_of
from .status import OK, UNCONVERGED
from .target_transform import apply, target_transformers, with_jacobian


def is_predictor(estimator: Any, data: Data) -> bool:
    """One that states no role is a predictor if it has ``predict`` and is given y."""
    if isinstance(estimator, str) or estimator is None:  # an empty last step
        return False
    role = get_tags(estimator).estimator_type
    if role:
        return role in ("regressor", "classifier")
    return hasattr(estimator, "predict") and data.y is not None


def has_known_likelihood(estimator: Any, settings: Settings) -> bool:
    """False if a likelihood could only be guessed, as from a bare ``predict`` method."""
    while hasattr(estimator, "steps") and hasattr(estimator.steps[-1][1], "fit"):
        estimator = estimator.steps[-1][1]
    return bool(
        (settings.family, settings.df) != ("auto", "auto")
        or rule_of(estimator, settings.user_rules)
        or get_tags(estimator).estimator_type in ("regressor", "classifier")
    )


def check_supported(estimator: Any, data: Data) -> None:
    """Refuse an estimator that has no likelihood, before any time is spent on it."""
    settings = data.settings
    if isinstance(settings.df, str) and not entry_of(estimator).penalty:
        refuse_frozen_predictor(estimator, data)
    if rule_of(estimator, settings.user_rules) or is_predictor(estimator, data):
        return
    if hasattr(estimator, "score_samples") and not isinstance(settings.df, str):
        return
    raise UnsupportedEstimatorError(
        f"{type(estimator).__name__} neither predicts a target nor has a known "
        "density, so it has no likelihood or degrees of freedom. If its "
        "score_samples is a log density, pass df=; for a predictor, pass df= and "
        "family= and give y; or teach the package the estimator with @register."
    )


def describe(model: Any, data: Data) -> Description:
    """Apply a fitted model's rule and the user's `df`, and fill in the rest."""
    check_supported(model, data)
    rule = rule_of(model, data.settings.user_rules)
    described = rule(model, data) if rule else None
    if isinstance(described, Description) and described.target is not None:
        return described  # a wrapper's rule has had its inner model described
    if not isinstance(described, Description | Density):
        df = None if described is None else float(described)
        described = Description(df) if is_predictor(model, data) else Density(df=df)
    if isinstance(described, Density):
        described = _as_description(described, model, data)
    described = complete(described, model, data)
    if described.flag == OK and _stopped_early(model):
        described.flag = UNCONVERGED
    return with_users_df(described, model, data)


def refuse_family(model: Any, data: Data) -> None:
    if data.settings.family != "auto":
        raise UnsupportedEstimatorError(
            f"family={data.settings.family!r} is a distribution of y, but "
            f"{type(model).__name__} is a density of X and has its own. Leave family out."
        )


def check_total(density: Density) -> None:
    if density.n_obs is None:
        return
    if density.log_likelihood is None or density.log_density is not None:
        raise ValueError("A Density's n_obs goes with log_likelihood, not log_density.")
    if not 0 < density.n_obs < np.inf:
        raise ValueError(f"A Density's n_obs must be above 0; got {density.n_obs!r}.")


def _as_description(density: Density, model: Any, data: Data) -> Description:
    refuse_family(model, data)
    check_total(density)
    rows, holdout, target = density.log_density, density.holdout, data.rows
    if density.n_obs is not None:
        target = replace(target, counts=target.counts * density.n_obs / target.n_obs)
    if rows is None and density.log_likelihood is None:
        rows = model.score_samples(data.X)
    if rows is None and density.df is None:
        raise ValueError("A Density that has only a total log_likelihood needs its df.")
    if holdout is not None:
        holdout = _with_background(holdout, data, np.ones(data.n_rows, bool))
    if rows is not None:  # a refit gives the rows that it left out a weight of zero
        rows = _with_background(np.asarray(rows, dtype=float), data, data.weights == 0)
    return Description(
        density.df,
        LogDensity(),
        np.full(data.n_rows, np.nan) if rows is None else rows,
        holdout=None if holdout is None else holdout.copy,
        flag=density.flag,
        statistics=density.statistics,
        holdout_method=density.holdout_method,
        log_likelihood=density.log_likelihood,
        target=target,
    )


def _with_background(log_density: Array, data: Data, is_held_out: Array) -> Array:
    """Give a held-out row of density zero ``1 / (n V)``, for the volume V of X's range.

    That is one row spread over the range. Without it a single isolated row gives every
    density of bounded support an infinite deviance.
    """
    is_impossible = is_held_out & np.isneginf(log_density)
    if not is_impossible.any():
        return log_density
    ranges = np.ptp(data.dense, axis=0)
    background = -np.log(data.n_rows) - np.log(ranges[ranges > 0]).sum()
    return np.where(is_impossible, background, log_density)


def complete(described: Description, model: Any, data: Data) -> Description:
    """Resolve the family, and the prediction if it is missing and `model` is fitted."""
    if described.target is not None:
        return described
    transformers = target_transformers(model)
    if not transformers:
        return _complete(described, model, data)
    # The model predicts y, but its loss is on the scale of these transforms.
    forward, levels = partial(apply, [t.transform for t in transformers]), [data]
    for transformer in transformers:
        levels.append(data.changed(y=apply([transformer.transform], levels[-1].values)))
    prediction, holdout = described.prediction, described.holdout
    if prediction is None:
        prediction = training_predictions(model, data, data.target(model))
    described = replace(described, prediction=forward(prediction))
    if holdout:
        described.holdout = lambda: None if (h := holdout()) is None else forward(h)
    described = _complete(described, model, levels.pop())
    for transformer in reversed(transformers):
        described = with_jacobian(described, transformer, levels.pop())
    return described


def _complete(described: Description, model: Any, data: Data) -> Description:
    family = data.family(model, described.family)
    if isinstance(family, NoFamily):
        raise family.error()
    target = data.target(model, family)
    if family == Categorical() and data.settings.family == "auto":
        family = label_family(model, target)
    prediction = described.prediction
    if prediction is None:
        prediction = training_predictions(model, data, target)
    if not np.isfinite(prediction).all():
        raise ValueError("The model's predictions on the training rows are not finite.")
    return replace(
        described,
        family=family,
        target=target,
        prediction=np.reshape(prediction, target.y.shape),
    )


def with_users_df(described: Description, model: Any, data: Data) -> Description:
    df = data.settings.df
    if callable(df) or isinstance(df, Real):
        total = float(df(model, data.X, data.y) if callable(df) else df)
        rest = total - described.family.n_dispersions(described.target)
        return replace(
            described, df=max(rest, 0), extra_df=min(rest, 0), df_method="given"
        )
    if df == "auto" or isinstance(described.family, LogDensity):
        return described
    if df == "nonzero":
        return replace(
            described, df=_count_nonzero(model), extra_df=0, df_method="given"
        )
    return replace(
        described, df=perturbed_df(model, data), capacity=np.inf, df_method="estimated"
    )


def _count_nonzero(model: Any) -> float:
    if not hasattr(model, "coef_"):
        raise UnsupportedEstimatorError(
            f"df='nonzero' counts coef_, which {type(model).__name__} does not have."
        )
    count = np.count_nonzero(model.coef_)
    if getattr(model, "fit_intercept", True):
        count += np.size(getattr(model, "intercept_", ()))
    return float(count + (is_classifier(model) and not has_probabilities(model)))


def _stopped_early(model: Any) -> bool:
    if hasattr(model, "converged_"):
        return not np.all(model.converged_)
    limit, taken = getattr(model, "max_iter", None), getattr(model, "n_iter_", None)
    if limit is None or taken is None or getattr(model, "tol", 0) is None:
        return False
    is_a_limit = is_from_sklearn(model) and not entry_of(model).max_iter_is_size
    return is_a_limit and bool(0 < limit <= np.max(taken, initial=0))
