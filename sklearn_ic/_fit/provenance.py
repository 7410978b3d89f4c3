"""Signs that a fitted model has not seen the data that it is being scored on."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from .._compat import solver_of
from ..families import Gaussian
from .data import Data
from .describe import complete, is_predictor
from .description import Description
from .fitting import fit, with_weights_as_params
from .frozen import frozen_error
from .losses import default_family
from .pipelines import fitted_steps, is_plain_pipeline, log_density, may_see_y
from .registry import entry_of
from .report import Report
from .wrappers import inner_models, is_active

_ROW_COUNTS = ("n_samples_seen_", "n_samples_fit_", "n_samples_")
#: A model is refused if each of this many copies, fitted with other seeds, lowers the
#: constant's deviance by over `_CLEAR_GAIN` a row and by `_TIMES` as much as it does.
_N_COPIES, _CLEAR_GAIN, _TIMES = 5, 0.2, 10


def holds_these_rows(model: Any, data: Data) -> bool | None:
    """Whether the training rows that a rule would read from the model are these.

    None if no rule reads any, and False also if that cannot be told.
    """
    if is_plain_pipeline(model):
        return holds_these_rows(model[-1], fitted_steps(model, data)[1])
    if type(model) in data.settings.user_rules:
        return None
    entry = entry_of(model)
    if entry.holds_rows:
        return entry.holds_rows(model, data)
    return False if _reads_rows(model) else None


def _reads_rows(model: Any) -> bool:
    entry = entry_of(model)
    return bool(
        entry.holds_rows or (entry.rule and any(map(_reads_rows, inner_models(model))))
    )


def _report(model: Any, data: Data) -> Report:
    return Report(complete(Description(), model, data), model)


def own_log_likelihood(model: Any, copy: Any, of_copy: float, data: Data) -> float:
    """From what the model itself predicts, with no rule. NaN if its copy has none."""
    if np.isnan(of_copy):
        return np.nan
    if is_predictor(model, data):
        return _report(model, data).profile.log_likelihood
    return of_copy + data.rows.total(
        log_density(model, data.X) - log_density(copy, data.X)
    )


def _gain(predictor: Any, data: Data) -> float:
    """How far the deviance a row is below that of a constant."""
    report = _report(predictor, data)
    family, target = report.family, report.target
    constant, own = (
        family.profile(target, np.broadcast_to(mu, target.y.shape)).log_likelihood
        for mu in (target.mean, report.described.prediction)
    )
    return 2 * (own - constant) / target.n_obs


def fitted_copy(model: Any, data: Data, number: int = 0) -> Any:
    """A copy fitted to these data. If it is unseeded, each number gives another."""
    settings = replace(data.settings, seed=data.settings.seed + number)
    data = with_weights_as_params(model, data).changed(settings=settings)
    with warnings.catch_warnings():  # the user has had those of the first fit
        warnings.simplefilter("ignore")
        try:
            return fit(clone(model), data)
        except NotFittedError as error:
            raise frozen_error(
                f"A prefit part of the {type(model).__name__}"
            ) from error


def had_other_target(model: Any, data: Data) -> bool:
    """Whether a predictor is hardly better than a constant, although its copies all are."""
    if not is_predictor(model, data):
        return False
    try:
        gain = _gain(model, data)
        copies = (fitted_copy(model, data, number) for number in range(_N_COPIES))
        return gain < _CLEAR_GAIN / 2 and all(
            _gain(copy, data) > max(_TIMES * gain, _CLEAR_GAIN) for copy in copies
        )
    except ValueError:  # no likelihood or no refit, which the scoring reports
        return False


def other_training_data(model: Any, data: Data) -> str:
    """Return a clause that gives the evidence, or the empty string."""
    steps = (
        [step for _, step in model.steps if is_active(step)]
        if is_plain_pipeline(model)
        else [model]
    )
    for step in steps:
        seen = [
            np.max(getattr(step, name)) for name in _ROW_COUNTS if hasattr(step, name)
        ]
        if hasattr(getattr(step, "tree_", None), "n_node_samples"):
            seen.append(step.tree_.n_node_samples[0])
        if hasattr(step, "shape_fit_"):
            seen.append(step.shape_fit_[0])
        possible = (data.n_rows, np.count_nonzero(data.weights), data.weights.sum())
        if seen and not np.isclose(seen[0], possible).any():
            return f"it saw {seen[0]:g} rows, and these are {data.n_rows}"
    last = steps[-1]
    if (
        hasattr(last, "y_mean_")
        and abs(last.y_mean_ - data.values.mean()) > 1e-6 * np.abs(data.values).max()
    ):
        return f"its y had the mean {last.y_mean_:g}, and this one has {data.values.mean():g}"
    # A step that saw y may have handed on other values than it now transforms to.
    if _centres_residuals(last) and not any(map(may_see_y, steps[:-1])):
        y = data.values
        gap = np.average(
            y - np.reshape(model.predict(data.X), y.shape), 0, data.weights
        )
        if np.any(np.abs(gap) > 1e-3 * y.std(axis=0) + 1e-5 * np.abs(y).max()):
            return (
                "its residuals do not average zero, so it had other rows, other "
                "weights or another target (for a transformed target, use "
                "TransformedTargetRegressor)"
            )
    return ""


#: These solvers stop at their `tol`, before the residuals sum to zero.
_ITERATIVE = ("sag", "saga", "lbfgs", "newton-cg")


def _centres_residuals(model: Any) -> bool:
    """Whether the model is least squares with an intercept, solved to full accuracy."""
    link = entry_of(model).link
    return (
        link is not None
        and (link(model), default_family(model)) == ("identity", Gaussian())
        and model.fit_intercept
        and solver_of(model) not in _ITERATIVE
    )
