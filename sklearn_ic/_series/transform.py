"""Move a regressor's transform of the target onto the whole series, lags included."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from .._fit.target_transform import apply
from .._linalg import Array

_N_GRID = 50


def split_transforms(regressor: Any) -> tuple[Any, list[TransformedTargetRegressor]]:
    """The regressor without its transforms of the target, and those, outermost first."""
    if isinstance(regressor, TransformedTargetRegressor):
        inner = (
            LinearRegression() if regressor.regressor is None else regressor.regressor
        )
        inner, wrappers = split_transforms(inner)
        return inner, [regressor, *wrappers]
    if isinstance(regressor, Pipeline):
        name, last = regressor.steps[-1]
    elif isinstance(regressor, MultiOutputRegressor):
        name, last = "estimator", regressor.estimator
    else:
        return regressor, []
    inner, wrappers = split_transforms(last)
    if wrappers:
        regressor = clone(regressor).set_params(**{name: inner})
    return regressor, wrappers


def fit_transforms(
    wrappers: list[TransformedTargetRegressor], values: Array
) -> tuple[Any, Array]:
    """One fitted transformer for all the wrappers, or None; and the series' image."""
    steps, image = [], values
    for wrapper in wrappers:
        # The wrapper's own check of the inverse would fail obscurely on infinities.
        before, transformer = image, _transformer(wrapper, image, check_inverse=False)
        image = image_of(transformer, image)
        steps.append(_transformer(wrapper, before, wrapper.check_inverse))
    if len(steps) > 1:
        return make_pipeline(*steps), image
    return (steps[0] if steps else None), image


def image_of(transformer: Any, values: Array) -> Array:
    if transformer is None:
        return values
    with np.errstate(all="ignore"):
        image = apply([transformer.transform], values)
    if image.shape != values.shape:
        raise ValueError(
            "The target's transform must give one column for each series, since "
            "its lags are the model's inputs."
        )
    if not np.isfinite(image).all():
        raise ValueError(
            "The target's transform is not finite where y is "
            f"{values[~np.isfinite(image)][0]:g}. For a series with zeros, use "
            "numpy.log1p and numpy.expm1 in place of the logarithm."
        )
    return image


def _transformer(wrapper: Any, values: Array, check_inverse: bool) -> Any:
    """The transformer that a wrapper builds and fits, without fitting its regressor."""
    bare = clone(wrapper).set_params(
        regressor=_AnyTarget(), check_inverse=check_inverse
    )
    with np.errstate(all="ignore"):
        return bare.fit(np.zeros((len(values), 1)), values.copy()).transformer_


class _AnyTarget(DummyRegressor):
    def fit(self, X: Array, y: Array) -> _AnyTarget:
        return self


def _inverse(transformer: Any, image: Array) -> Array:
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the callers deal with what has no inverse
        return apply([transformer.inverse_transform], image)


def forecasts_of_y(transformer: Any, image: Array) -> Array:
    """Transform forecasts back. Both are shaped (steps, series)."""
    values = image if transformer is None else _inverse(transformer, image)
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        raise ValueError(
            f"The forecast at step {is_finite.argmin() + 1} is beyond the range of the "
            "target's transform, so it has no value on the scale of y. Forecast fewer "
            "steps, or use another transform."
        )
    return values


def limits_of_y(transformer: Any, low: Array, high: Array) -> tuple[Array, Array]:
    """An interval of the transformed series, on the scale of y.

    The inverse may turn or end inside it, as the square does at 0 and Box-Cox's at
    ``-1 / lambda``. So the limits are its extremes on a grid over the interval, and a
    side on which it has no value is unbounded.
    """
    if transformer is None:
        return low, high
    centre, reach = (low + high) / 2, (high - low) / 2
    middle = forecasts_of_y(transformer, centre)
    lower, upper = middle, middle
    for side in (-reach, reach):
        rises = _inverse(transformer, centre + 1e-6 * side) > middle
        for share in np.linspace(0, 1, _N_GRID + 1)[1:]:
            values = _inverse(transformer, centre + share * side)
            values = np.where(
                np.isnan(values), np.where(rises, np.inf, -np.inf), values
            )
            lower, upper = np.minimum(lower, values), np.maximum(upper, values)
    return lower, upper
