"""Choose which ARIMA models to fit: a first set, and then the leaders' neighbours.

The steps between orders follow Hyndman and Khandakar (2008), Journal of Statistical
Software 27(3). Unlike there, the criterion also compares ways to difference and transform.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from .._arima.equation import outgrows_its_past
from .._arima.fits import SEARCH_TOLERANCE, Fit, fit_models, start_from
from .._arima.kpss import seems_integrated
from .._arima.series import Series
from .._arima.specification import Specification
from .._linalg import Array
from .._selection.ranking import Ranking
from .ljung_box import ljung_box

#: A model that trails by this much has essentially no support (Burnham and Anderson 2004).
DECISIVE = 10.0
#: A second difference, a logarithm or a seasonal term needs this many rows past its lags.
_MIN_ROWS = 8
#: The changes in (p, q) or in (P, Q) that lead to a neighbour.
_MOVES = [move for move in product((-1, 0, 1), repeat=2) if any(move)]
#: Further changes in (p, q), for a model whose residuals are autocorrelated. They pass
#: over lags that have no effect.
_JUMPS = [(2, 0), (0, 2), (3, 0)]

_Kind = Callable[[Specification], bool]


class Space(NamedTuple):
    """What the user leaves open."""

    logs: tuple[bool, ...]
    #: The numbers of plain and of seasonal differences, or None for any.
    d: int | None
    D: int | None
    #: The highest p + q + P + Q.
    max_order: int

    @property
    def simplest(self) -> Specification:
        return Specification.read(
            (0, self.d or 0, 0), (0, self.D or 0, 0), self.logs[0]
        )


class Proposed(NamedTuple):
    #: The models that belong in the table.
    fits: Sequence[Fit]
    #: Those that were dropped as doubtful, though their differencing is in the table.
    doubtful: Sequence[Fit] = ()


class Stepwise:
    """The search runs when this is made, and `proposed` holds its result."""

    def __init__(
        self, series: Series, space: Space, rank: Callable[[Sequence[Fit]], Ranking]
    ) -> None:
        self.series, self.space, self.rank = series, space, rank
        n_rows = int(series.is_observed.sum()) - series.exogenous.shape[1]
        self.is_seasonal = series.period > 1 and n_rows >= 2 * series.period
        self.fits: list[Fit] = []
        self._tried: set[Specification] = set()
        first = [*filter(self._is_feasible, self._first_models())] or [space.simplest]
        self._add({model: np.zeros(sum(model.counts)) for model in first})
        first_fits = [*self.fits]
        self._dropped = self._drop_doubtful()
        while starts := self._next_starts():
            self._add(starts)
        # A differencing without support would only cost the others some rows.
        kept = {fit.model.differences for fit in self._best_of_each_differencing()}
        self.proposed = Proposed(
            [fit for fit in self.fits if fit.model.differences in kept],
            [
                fit
                for fit in first_fits
                if fit.model.differences in kept and fit not in self.fits
            ],
        )

    def _add(self, starts: dict[Specification, Array]) -> None:
        self._tried.update(starts)
        fits = fit_models(self.series, [*starts], [*starts.values()], SEARCH_TOLERANCE)
        if len(self.space.logs) > 1:
            fits = [f for f in fits if not (f.model.is_log and outgrows_its_past(f))]
        self.fits += fits

    def _first_models(self) -> Iterator[Specification]:
        """A few small ones for each way to difference and transform."""
        space = self.space
        Ds = range(1 + self.is_seasonal) if space.D is None else [space.D]
        for is_log, D in product(space.logs, Ds):
            for d in range(2 if D or is_log else 3) if space.d is None else [space.d]:
                constants = [[True], [False, True], [False]][min(d + D, 2)]
                plain = [(0, 0), (1, 0), (0, 1) if d else (1, 1)]
                seasonal = [(0, 0)]
                if self.is_seasonal:
                    seasonal = [(0, 1)] if D else [(0, 0), (1, 1)]
                for has_constant, (p, q), (P, Q) in product(constants, plain, seasonal):
                    yield Specification(p, d, q, P, D, Q, has_constant, is_log)
                yield Specification(0, d, 0, 0, D, 0, constants[0], is_log)

    def _is_feasible(self, model: Specification) -> bool:
        """Within the limits, and with two rows for each coefficient."""
        series, counts = self.series, model.counts
        if (
            min(counts) < 0
            or sum(counts) > self.space.max_order
            or (2 if self.is_seasonal else 0) < model.P + model.Q
            or not model.is_within_limits(series.period)
            or series.shortfall(model)
        ):
            return False
        differencing = series.differencing(model)
        if not differencing.is_determined:
            return False
        n, least = differencing.n_scored - series.exogenous.shape[1], 1
        is_optional_log = model.is_log and len(self.space.logs) > 1
        if model.d > 1 or any(model.seasonal_order) or is_optional_log:
            least = _MIN_ROWS + series.period * max(model.P, model.Q)
        return n >= max(least, 2 * (sum(counts) + model.has_constant) + 1)

    def _deviances(self) -> Array:
        """The deciding criterion, on the scale of -2 LL."""
        ranking = self.rank(self.fits)
        return np.where(ranking.tier == ranking.tier.min(), ranking.deviance, np.inf)

    def _doubts(self, deviances: Array) -> Iterator[_Kind]:
        """The kinds of model that need more evidence than a slightly better criterion.

        One-step errors say little of a distant forecast, which a second difference and
        exponential growth can carry far. A seasonal difference repeats any spike. And a
        criterion too often takes a random walk for a stationary series.
        """
        has_no_season = [not any(fit.model.seasonal_order) for fit in self.fits]
        if deviances[has_no_season].min(initial=np.inf) <= deviances.min() + DECISIVE:
            yield lambda model: model.D > 0
        if not seems_integrated(self.series, 1, self.space.logs[0]):
            yield lambda model: model.d > 1
        if len(self.space.logs) > 1:
            yield lambda model: model.is_log and model.constant == "drift"
            yield lambda model: model.is_log
        if seems_integrated(self.series, 0, self.space.logs[0]):
            yield lambda model: not model.n_differences

    def _drop_doubtful(self) -> list[_Kind]:
        """Drop each doubtful kind unless it leads decisively, and return those dropped."""
        deviances, dropped = self._deviances(), []
        for kind in list(self._doubts(deviances)):
            is_other = np.array([not kind(fit.model) for fit in self.fits])
            best = deviances[~is_other].min(initial=np.inf)
            if is_other.any() and deviances[is_other].min() <= best + DECISIVE:
                self.fits = [*compress(self.fits, is_other)]
                deviances = deviances[is_other]
                dropped.append(kind)
        return dropped

    def _best_of_each_differencing(self) -> list[Fit]:
        """Of those that have support; the leader first."""
        deviances = self._deviances()
        best: dict[tuple[int, int], Fit] = {}
        for row in np.argsort(deviances, kind="stable"):
            if deviances[row] <= deviances.min() + DECISIVE:
                best.setdefault(self.fits[row].model.differences, self.fits[row])
        return list(best.values())

    def _next_starts(self) -> dict[Specification, Array]:
        starts: dict[Specification, Array] = {}
        first, *others = self._best_of_each_differencing()
        # A needless difference can lead until a model without it has found its orders.
        fewer = [f for f in others if f.model.n_differences < first.model.n_differences]
        for leader in (first, *fewer[:1]):
            for model in _neighbours(leader):
                is_new = model not in self._tried and model not in starts
                is_dropped = any(kind(model) for kind in self._dropped)
                if is_new and not is_dropped and self._is_feasible(model):
                    starts[model] = start_from(leader, model)
        return starts


def _neighbours(fit: Fit) -> Iterator[Specification]:
    model = fit.model
    p, q, P, Q = model.counts
    test = ljung_box(fit.residual_column, sum(model.counts), 1)
    for more_ar, more_ma in _MOVES + _JUMPS * bool(test and test.rejects):
        yield model._replace(p=p + more_ar, q=q + more_ma)
    for more_ar, more_ma in _MOVES:
        yield model._replace(P=P + more_ar, Q=Q + more_ma)
    if model.n_differences == 1:
        yield model._replace(has_constant=not model.has_constant)
