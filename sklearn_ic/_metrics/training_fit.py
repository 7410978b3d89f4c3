"""Recognise a callable scorer that can see nothing but the fit to the training rows."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.utils import get_tags

from .._fit.data import Data
from .._fit.fitting import guarded
from .._fit.pipelines import same_values
from .responses import METHODS
from .scorers import call_scorer


class _OnTrainingRows:
    """Stands for a model, but offers only its predictions of the training rows."""

    def __init__(self, model: Any, X: Any) -> None:
        self._model, self._X, self.was_asked = model, X, False

    def __getattr__(self, name: str) -> Any:
        if name == "classes_":
            return self._model.classes_
        if name not in (*METHODS, "score", "score_samples"):
            raise AttributeError(name)
        real = getattr(self._model, name)

        def method(X: Any, *args: Any, **params: Any) -> Any:
            if not same_values(X, self._X):
                raise ValueError("These are not the training rows.")
            self.was_asked = True
            return real(X, *args, **params)

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)


def tracks_training_fit(scorer: Callable[..., Any], model: Any, data: Data) -> bool:
    """Whether the scorer works without the model's parameters, and without other rows."""
    X = guarded(model, data.X)
    stand_in = _OnTrainingRows(model, X)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            call_scorer("", scorer, stand_in, X, data.y)
    except Exception:  # it has scored the model itself, so it needs what is withheld
        return False
    return stand_in.was_asked
