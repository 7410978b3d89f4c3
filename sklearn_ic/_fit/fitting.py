"""Fit an estimator repeatably, and without letting it change the user's data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from threading import current_thread, main_thread
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from .data import Data
from .parameters import assign, deep_params
from .registry import class_name, entry_of, is_from_sklearn
from .threads import blas_threads
from .wrappers import innermost

_GLOBAL = check_random_state(None)


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    # Grid values are cloned too: they may be estimators, which must stay unfitted.
    return assign(clone(estimator), clone(dict(params), safe=False))


def check_parameters(estimator: Any) -> None:
    """Raise a scikit-learn estimator's own error for an invalid parameter, with no fit."""
    try:
        copy(estimator).fit(None, None)
    except ValueError as error:
        # Parameters are checked before data, and only their error is of both types.
        if isinstance(error, TypeError):
            raise


def guarded(estimator: Any, X: Any) -> Any:
    """X itself, or a copy if the estimator might write to it."""
    for part in (estimator, *deep_params(estimator).values()):
        if not hasattr(part, "fit"):
            continue
        in_place = any(
            getattr(part, name, True) is False for name in ("copy", "copy_X", "copy_x")
        )
        is_unknown = class_name(part) == "FunctionTransformer" or not is_from_sklearn(
            part
        )
        if in_place or (is_unknown and hasattr(part, "transform")):
            return deepcopy(X)
    return X


def _seeds(estimator: Any, seed: int) -> dict[str, int]:
    """A seed for each ``random_state`` that is None, by its parameter's name."""
    if not hasattr(estimator, "get_params") or entry_of(estimator).is_seeded:
        return {}
    if class_name(estimator) == "Pipeline":  # the same, whether fitted whole or apart
        return {
            f"{name}__{inner}": value
            for name, step in estimator.steps
            for inner, value in _seeds(step, seed).items()
        }
    names = (
        name
        for name, value in deep_params(estimator).items()
        if name.rpartition("__")[2] == "random_state" and value is None
    )
    return {name: (seed + offset) % 2**32 for offset, name in enumerate(names)}


@contextmanager
def seeded(estimator: Any, seed: int) -> Iterator[None]:
    """Seed an unseeded estimator while it is fitted, so that any fit can be repeated.

    Some draw from NumPy's global generator with no parameter for it, as TargetEncoder
    does. That generator is seeded and restored too, unless other threads share it.
    """
    seeds = _seeds(estimator, seed)
    assign(estimator, seeds)
    if current_thread() is main_thread():
        state = _GLOBAL.get_state()
        _GLOBAL.seed(seed)
        try:
            yield
        finally:
            _GLOBAL.set_state(state)
    else:
        yield
    assign(estimator, dict.fromkeys(seeds))


def fit(model: Any, data: Data) -> Any:
    """Call the model's own ``fit``, and return the model."""
    inputs = (data.X,) if data.y is None else (data.X, data.y)
    with seeded(model, data.settings.seed), blas_threads(model, data.X):
        model.fit(*guarded(model, inputs), **data.params)
    return model


def fit_transform(step: Any, data: Data) -> Any:
    """Fit a step as a pipeline would, and return what the next step is fitted on."""
    if not hasattr(step, "fit_transform"):
        return fit(step, data).transform(guarded(step, data.X))
    with seeded(step, data.settings.seed):
        return step.fit_transform(*guarded(step, (data.X, data.y)), **data.params)


def with_weights_as_params(estimator: Any, data: Data) -> Data:
    """The data on which to refit a model whose weights were only stated."""
    if data.stated_weights is None:
        return data
    name = "sample_weight"
    if not get_config()["enable_metadata_routing"]:
        prefix = ""
        while hasattr(estimator, "steps"):
            step, estimator = estimator.steps[-1]
            prefix += f"{step}__"
        takes_weights = has_fit_parameter(estimator, name) or all(
            has_fit_parameter(model, name) for model in innermost(estimator)
        )
        if not takes_weights:
            return data.changed(stated_weights=None)
        name = prefix + name
    return data.changed(
        params={**data.params, name: data.sample_weight}, stated_weights=None
    )
