"""A series with its regressors, prepared once for all the models that are fitted to it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._likelihood.target import VARIANCE_FLOOR
from .._linalg import Array
from .differencing import Differencing
from .specification import Specification

#: A direction of the scaled regressors that is shorter than this is left out. With gaps,
#: the errors that stand in for the missing values leave a longer trace of it.
_RANK_TOLERANCE, _RANK_TOLERANCE_WITH_GAPS = 1e-10, 1e-6


class Regression(NamedTuple):
    """The differenced y on the differenced regressors, less its least-squares fit."""

    #: Shape (rank + 1, n): a basis of the regressors, and last the residuals over `unit`.
    columns: Array
    unit: float
    #: In units of y, the coefficients are ``least_squares + unit * to_coef @ b``, where b
    #: holds those of the basis.
    least_squares: Array
    to_coef: Array
    #: False for the regressors that others explain exactly, or that differencing removes.
    is_estimable: Array

    @property
    def rank(self) -> int:
        return len(self.columns) - 1


def with_constant(model: Specification, exogenous: Array, times: Array) -> Array:
    """The regressors of some rows, in the shape (k, rows). The last fitted row is time 0."""
    if not model.has_constant:
        return exogenous.T
    return np.vstack(
        [times if model.n_differences else np.ones(len(times)), exogenous.T]
    )


class Series:
    """The rows from the first observed one. Missing ones are interpolated, and not scored."""

    def __init__(self, values: Array, exogenous: Array, period: int) -> None:
        """`values` is shaped (rows,), and `exogenous` (rows, k)."""
        is_observed = ~np.isnan(values)
        self.n_skipped, self.period = int(is_observed.argmax()), period
        self.is_observed = is_observed[self.n_skipped :]
        self.values = self._filled(values)
        self.exogenous = np.empty((len(self.values), exogenous.shape[1]))
        for j, column in enumerate(exogenous.T):
            self.exogenous[:, j] = self._filled(column)
        self._differencings: dict[tuple[int, int], Differencing] = {}
        self._regressions: dict[tuple[int, int, bool, bool], Regression] = {}

    def _filled(self, column: Array) -> Array:
        column, rows = column[self.n_skipped :], np.flatnonzero(self.is_observed)
        if len(rows) == len(column):
            return column
        return np.interp(np.arange(len(column)), rows, column[rows])

    def tail(self, n_rows: int) -> Series:
        """From the row that leaves so many observed ones."""
        start = np.flatnonzero(self.is_observed)[-n_rows:][0]
        values = np.where(self.is_observed, self.values, np.nan)
        return Series(values[start:], self.exogenous[start:], self.period)

    @cached_property
    def _logs(self) -> Array:
        if self.values.min() <= 0:
            raise ValueError(
                "A model of the logarithm needs a positive series, and this one has the "
                f"value {self.values.min():g}. Fit it with transform=None."
            )
        return np.log(self.values)

    def on_scale_of(self, model: Specification) -> Array:
        return self._logs if model.is_log else self.values

    def regressors(self, model: Specification) -> Array:
        return with_constant(
            model, self.exogenous, np.arange(1.0 - len(self.values), 1)
        )

    def differencing(self, model: Specification) -> Differencing:
        if (key := model.differences) not in self._differencings:
            self._differencings[key] = Differencing(*key, self.period, self.is_observed)
        return self._differencings[key]

    def regression(self, model: Specification) -> Regression:
        key = model.d, model.D, model.has_constant, model.is_log
        if key not in self._regressions:
            self._regressions[key] = self._regression(model)
        return self._regressions[key]

    def shortfall(self, model: Specification) -> str:
        """Why the series is too short for a model; empty if it is not."""
        n, needed = len(self.values), model.n_first_rows(self.period) + 1
        if n >= needed:
            n_scored = self.differencing(model).n_scored
            n_coefficients = sum(model.counts) + model.has_constant
            n_coefficients += self.exogenous.shape[1]
            if n_scored > n_coefficients:
                return ""
            n = int(self.is_observed.sum())
            needed = n - n_scored + n_coefficients + 1
        columns = f" with {self.exogenous.shape[1]} exogenous column(s)"
        return (
            f"The series is too short: it has {n} value(s), and {model.label(self.period)}"
            f"{columns * bool(self.exogenous.size)} needs {needed}."
        )

    def _regression(self, model: Specification) -> Regression:
        differencing, y = self.differencing(model), self.on_scale_of(model)
        unit = _unit(y, model.is_log)
        columns = np.vstack([self.regressors(model), y / unit])
        # Centring spares the digits of a column that is far from zero.
        has_mean = model.constant == "mean"
        centres = columns[:, 0] * (has_mean or model.n_differences > 0)
        centres[: int(has_mean)] = 0
        columns -= centres[:, None]
        sizes = np.abs(columns[:-1]).max(axis=1)
        sizes[sizes == 0] = 1
        columns[:-1] /= sizes[:, None]
        w = differencing.apply(columns)
        one = np.ones((1, 1))
        white = differencing.whiten(one, one, w[:, None]).innovations[:, 0]
        to_basis = kept = np.empty((0, 0))
        if len(sizes):
            _, lengths, directions = np.linalg.svd(white[:-1].T, full_matrices=False)
            least = (
                _RANK_TOLERANCE_WITH_GAPS if differencing.has_gaps else _RANK_TOLERANCE
            )
            kept = directions[lengths > least]
            to_basis = kept.T / lengths[lengths > least]
        fit = to_basis @ (to_basis.T @ (white[:-1] @ white[-1]))
        to_coef = np.column_stack([to_basis, fit]) / sizes[:, None]
        if has_mean:
            to_coef[0] -= centres[:-1] @ to_coef
            to_coef[0, -1] += centres[-1]
        return Regression(
            np.vstack([to_basis.T @ w[:-1], w[-1] - fit @ w[:-1]]),
            unit,
            unit * to_coef[:, -1],
            to_coef[:, :-1],
            np.sum(kept**2, axis=0) > 1 - 1e-6,
        )


def _unit(y: Array, is_log: bool) -> float:
    """The size of a change from row to row, or more if round-off is a millionth of that."""
    size = max(float(np.abs(y).max()), is_log) or 1.0
    mean_square = np.sum(np.diff(y / size) ** 2) / len(y)
    return size * float(np.sqrt(mean_square + 1e-30 / VARIANCE_FLOOR))
