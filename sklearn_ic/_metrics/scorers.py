"""What scikit-learn's scorers are, and how any scorer is called."""

import re
from collections.abc import Callable, Mapping
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

#: What ``make_scorer`` returns. It sees only a model's predictions, and y.
PredictionScorer = type(get_scorer("r2"))


def function_name(scorer: Any) -> str | None:
    """The name of the function that ``make_scorer`` was given, if it has one."""
    found = re.match(r"make_scorer\((\w+)[,)]", repr(scorer))
    return found[1] if found else None


def is_negated(scorer: Any) -> bool:
    """Whether the score is minus a loss."""
    return "greater_is_better=False" in repr(scorer)


def call_scorer(
    name: str, scorer: Callable[..., Any], model: Any, X: Any, y: Any, **params: Any
) -> dict[str, float]:
    """A scorer's value under `name`, or its dict of values."""
    target = () if y is None and _y_is_optional(scorer) else (y,)
    value = scorer(model, X, *target, **params)
    values = value if isinstance(value, Mapping) else {name: value}
    for number in values.values():
        if not isinstance(np.asarray(number).squeeze()[()], Real | np.bool_):
            raise ValueError(f"scoring must return a number; got {number!r}.")
    return {key: float(np.squeeze(number)) for key, number in values.items()}


def _y_is_optional(scorer: Any) -> bool:
    try:
        signature(scorer).bind(None, None)
    except TypeError:
        return False
    return True
