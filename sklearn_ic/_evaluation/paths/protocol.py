"""What a path is given, what it yields, and how it is found."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from ..._maths.summary import FitSummary
from ...rules._data import Data, guarded
from ...rules._explain import Explained
from ..outcome import Request


class Declined(Exception):
    """The path cannot give exactly what the plain loop would."""


class Job(NamedTuple):
    """An unfitted model, and the values of the one parameter that varies."""

    model: Any
    values: list[Any]
    data: Data
    request: Request

    def positions(self, value: Any) -> list[int]:
        return [position for position, own in enumerate(self.values) if own == value]

    def fit(self, **changes: Any) -> Any:
        """Really fit the model, with some parameters changed."""
        model, data = clone(self.model).set_params(**changes), self.data
        return model.fit(guarded(model, data.X), data.y, **data.params)

    def shell(self, rows: Any = slice(2), **changes: Any) -> Any:
        """Fit a few rows, which checks the parameters and sets every attribute."""
        data, model = self.data, copy(self.model)
        y = data.labels if hasattr(model, "predict_proba") else data.values
        vars(model).update(changes)
        model.fit(data.matrix[rows].copy(), y.reshape(np.shape(data.y))[rows].copy())
        vars(model).update({name: getattr(self.model, name) for name in changes})
        validate_data(model, data.X, skip_check_array=True)
        return model


def member(shell: Any, **attributes: Any) -> Any:
    """A copy of a fitted model with some parameters and fitted attributes replaced."""
    model = copy(shell)
    vars(model).update(attributes)
    return model


def linear_member(shell: Any, coef: Any, intercept: Any, **attributes: Any) -> Any:
    """As `member`, with coefficients in the shape and type that the shell has."""
    dtype = shell.coef_.dtype
    if shell.fit_intercept:
        attributes["intercept_"] = np.array(intercept, dtype).reshape(
            np.shape(shell.intercept_)
        )[()]
    return member(
        shell, coef_=np.array(coef, dtype).reshape(shell.coef_.shape), **attributes
    )


#: Positions in ``Job.values``, their result, and a way from a value to its model.
Shared = tuple[Sequence[int], FitSummary | Explained, Callable[[Any], Any]]
Run = Callable[[Job], Iterator[Shared]]


class Path(NamedTuple):
    run: Run
    parameter: str
    accepts: Callable[[Any], bool]
    takes_weights: bool
    #: Whether each value has most of its work to itself, so workers can split them.
    is_divisible: bool


def is_positive(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 < float(value) < np.inf


def is_size(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) > 0


_PATHS: dict[str, Path] = {}


def path_for(
    *names: str,
    parameter: str,
    accepts: Callable[[Any], bool] = is_positive,
    takes_weights: bool = True,
    is_divisible: bool = False,
) -> Callable[[Run], Run]:
    """Make a function the path of classes named as ``"package.Class"``."""

    def add(run: Run) -> Run:
        full = (name if "." in name else f"sklearn.{name}" for name in names)
        _PATHS.update(
            dict.fromkeys(
                full, Path(run, parameter, accepts, takes_weights, is_divisible)
            )
        )
        return run

    return add


def find_path(model: Any) -> Path | None:
    kind = type(model)
    return _PATHS.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}")
