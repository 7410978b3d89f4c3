"""The likelihoods of many ARIMA models of one series, and their maxima.

With standardised innovations e_t and their standard deviations s_t in units of sigma,
``-2 LL = n ln(2 pi e S / n) + 2 sum ln s_t`` at the best sigma, where ``S = sum e_t^2``. The
regression coefficients are those of generalised least squares, so that the optimiser moves
only the ARMA parameters.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._likelihood.target import VARIANCE_FLOOR
from .._linalg import Array
from .newton import Problem, minimise
from .polynomials import Layout
from .series import Series
from .specification import Specification

#: One call to LAPACK takes this many entries of bands, which fit in a processor's cache.
_BATCH_SIZE = 250_000
#: The changes in -2 LL that finite differences measure. Gaps bring more round-off.
_RESOLUTION, _RESOLUTION_WITH_GAPS = 1e-5, 3e-3
#: A long series' fits start from those to this many of its last rows.
_N_PILOT = 1000


class Profiled(NamedTuple):
    """Some models at the best regression coefficients, in their `Regression`'s terms."""

    #: Shape (models, n), and zero in the rows that are not scored: e_t and ln s_t.
    residuals: Array
    log_scales: Array
    #: The whitened basis, shaped (models, rank, n); its cross-products and coefficients.
    basis: Array
    gram: Array
    coef: Array
    is_sound: Array


class Likelihoods:
    """The models are numbered in their order, and share one `layout` of parameters."""

    def __init__(self, series: Series, models: Sequence[Specification]) -> None:
        self.series, self.models = series, models
        counts = np.array([model.counts for model in models])
        self.layout = Layout(*counts.max(axis=0).tolist(), period=series.period)  # type: ignore[misc]
        self.is_free = self.layout.is_free(counts)
        # The models of a group have the same rows, and about as many bands. Within it,
        # those with the same constant and transform share their columns.
        groups: dict[tuple[int, ...], dict[tuple[bool, bool], Array]] = {}
        places = []
        for model in models:
            key = (model.d, *model.seasonal_order)
            kind = (model.has_constant, model.is_log)
            group = groups.setdefault(key, {})
            group[kind] = series.regression(model).columns
            places.append(([*groups].index(key), [*group].index(kind)))
        self._group, self._place = np.transpose(places)
        self._columns = [_stacked([*group.values()]) for group in groups.values()]

    def batches(self, numbers: Array) -> Iterator[Array]:
        """Positions in `numbers` that can be profiled together."""
        groups = self._group[numbers]
        for group, columns in enumerate(self._columns):
            if len(positions := np.flatnonzero(groups == group)):
                model = self.models[numbers[positions[0]]]
                width = (
                    len(columns) + 4 + self.series.period * max(model.seasonal_order)
                )
                count = max(_BATCH_SIZE // (width * columns.shape[2]), 1)
                for start in range(0, len(positions), count):
                    yield positions[start : start + count]

    def profile(self, points: Array, numbers: Array) -> Profiled:
        """One of the `batches`, with a row of `points` for each number."""
        differencing = self.series.differencing(self.models[numbers[0]])
        w = self._columns[self._group[numbers[0]]].take(self._place[numbers], axis=1)
        white, factor, is_sound = differencing.whiten(
            *self.layout.polynomials(points), w
        )
        basis, residuals = white[:-1].transpose(1, 0, 2), white[-1]
        gram, coef = basis @ basis.transpose(0, 2, 1), basis @ residuals[..., None]
        if rank := basis.shape[1]:
            gram += 1e-200 * np.eye(rank)  # for the columns of zeros that pad a basis
            coef = coef / gram if rank == 1 else np.linalg.solve(gram, coef)
            residuals = residuals - np.einsum("mk,mkt->mt", coef[..., 0], basis)
        log_scales = np.log(factor[:, :, 0])
        if differencing.has_gaps:
            log_scales *= differencing.is_scored
        return Profiled(residuals, log_scales, basis, gram, coef[..., 0], is_sound)

    def deviances(self, points: Array, numbers: Array) -> Array:
        """-2 LL, less a constant of each model."""
        values = np.empty(len(points))
        for batch in self.batches(numbers):
            fit = self.profile(points[batch], numbers[batch])
            n = self.series.differencing(self.models[numbers[batch[0]]]).n_scored
            variances = np.einsum("mt,mt->m", fit.residuals, fit.residuals) / n
            value = n * np.log(variances + VARIANCE_FLOOR)
            value += 2 * fit.log_scales.sum(axis=1)
            values[batch] = np.where(fit.is_sound, value, np.inf)
        return values

    @property
    def problem(self) -> Problem:
        resolution = (
            _RESOLUTION if self.series.is_observed.all() else _RESOLUTION_WITH_GAPS
        )
        return Problem(self.deviances, self.is_free, self.layout.invertible, resolution)

    def maximise(self, start: Array, tolerance: float) -> tuple[Array, Array]:
        """The stationary and invertible parameters, and whether each row has converged.

        `tolerance` is the fall in -2 LL at which Newton's method takes its last step.
        """
        n = len(self.series.values)
        points, has_converged = minimise(self.problem, start, tolerance)
        # A root on the unit circle moves out so little that -2 LL rises by about 1e-5.
        return self.layout.invertible(points, min(1e-4, 0.01 / n)), has_converged

    def cheap_start(self, start: Array) -> Array:
        """For a long series, the maxima on its last rows; and otherwise `start`."""
        n_pilot = max(_N_PILOT, 10 * self.series.period)
        if self.series.is_observed.sum() < 3 * n_pilot:
            return start
        pilot = self.series.tail(n_pilot)
        if any(map(pilot.shortfall, self.models)):
            return start
        return Likelihoods(pilot, self.models).maximise(start, 1e-2)[0]


def _stacked(regressions: Sequence[Array]) -> Array:
    """Shape (columns, regressions, n), with zeros before the columns of a narrower one."""
    width, n = max(map(len, regressions)), regressions[0].shape[1]
    stacked = np.zeros((width, len(regressions), n))
    for place, columns in enumerate(regressions):
        stacked[width - len(columns) :, place] = columns
    return stacked
