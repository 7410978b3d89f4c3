"""A model's answers for some rows, in the form of an estimator that a scorer can call."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._fit.data import take_rows
from .._fit.predictions import shaped
from .._fit.responding import FitParams, respond
from .._likelihood.target import Target
from .._linalg import Array

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class Responses:
    """Has the prediction methods of `model`, which take positions in place of X.

    `respond` maps the name of a method to its result for all of the m rows.
    """

    def __init__(
        self, model: Any, respond: Callable[[str], Any], classes: Any = None
    ) -> None:
        self.model, self.respond = model, cache(respond)
        if classes is not None:
            self.classes_ = classes

    @classmethod
    def of_fit(cls, model: Any, X: Any, target: Target, params: FitParams) -> Responses:
        """The answers of a fitted model. A class that it never saw has probability 0."""
        classes = getattr(model, "classes_", None)
        lacks_class = len(target.classes) == 1 and len(target.classes[0]) > np.size(
            target.classes[0] if classes is None else classes
        )

        def answer(method: str) -> Any:
            values = respond(model, method, X, params)
            is_short = lacks_class and method == "predict_proba"
            return shaped(values, target, model) if is_short else values

        return cls(model, answer, target.classes[0] if lacks_class else classes)

    @classmethod
    def of_predictions(
        cls, model: Any, values: Array, target: Target, for_ranking: Array | None = None
    ) -> Responses:
        """The answers that follow from means, or from probabilities of shape (m, K).

        Class scores are log odds, so they have the order of the model's own but not
        their scale. All but the labels come from `for_ranking`, if it is given.
        """
        if not target.classes:
            return cls(model, lambda method: values)
        p = values if for_ranking is None else for_ranking

        def answer(method: str) -> Array:
            if method == "predict":
                return target.classes[0][values.argmax(axis=1)]
            if method == "predict_proba":
                return p
            logs = np.log(np.maximum(p, 1e-300))
            is_one_column = method == "decision_function" and p.shape[1] == 2
            return logs[:, 1] - logs[:, 0] if is_one_column else logs

        return cls(model, answer, target.classes[0])

    def __getattr__(self, name: str) -> Any:
        if name not in METHODS or not hasattr(self.model, name):
            raise AttributeError(name)

        def method(positions: Array) -> Any:
            values = self.respond(name)
            if name != "predict" and isinstance(values, list):  # one for each output
                return [part[positions] for part in values]
            return take_rows(values, positions)

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.model)
