"""One run of an ARIMA search: its models, their table, and what it says of the winner."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from .._arima.fits import Fit
from .._evaluation import Outcome
from .._evaluation.outcome import merge
from .._fit.status import DOUBTFUL
from .._likelihood.target import Target
from .._linalg import Array
from .._selection.exploration import Exploration, Holdouts, Task
from .._selection.ranking import Ranking
from .._selection.results import Verdict
from .arima_scores import common_rows, summarise
from .arima_stepwise import Proposed
from .ljung_box import residual_notes
from .observed import Observed

#: Gives the models of the table. Its argument ranks any fits by the deciding criterion.
Proposal = Callable[[Callable[[Sequence[Fit]], Ranking]], Proposed]


class ArimaExploration(Exploration):
    def __init__(
        self,
        observed: Observed,
        propose: Proposal,
        as_estimator: Callable[[Fit], Any],
        task: Task,
    ) -> None:
        self.observed, self.as_estimator = observed, as_estimator
        self.request, self.scoring = task.request, task.scoring
        # An average stacks one-step errors, so only a criterion needs rows left out.
        self.needs = task.request.needs._replace(holdout=task.scoring.uses_holdout)
        started = perf_counter()
        task.progress.begin(None)
        fits, doubtful = propose(self._rank)
        self.fits = [*fits, *doubtful] if task.for_average else fits
        self.series, self.rows = self.fits[0].series, common_rows(self.fits)
        self.candidates = [fit.model.parameters for fit in self.fits]
        outcome = self._outcome(self.fits)
        outcome.fits.status[len(fits) :], outcome.fits.reason[len(fits) :] = DOUBTFUL
        # The models are fitted together, so each is given an equal share of the time.
        outcome.fit_time = (perf_counter() - started) / len(self.fits)
        self.outcome = merge([outcome])
        task.progress.name(self.candidates)
        task.progress(self.outcome)

    def _outcome(self, fits: Sequence[Fit]) -> Outcome:
        return Outcome(np.arange(len(fits)), summarise(fits, self.needs))

    def _rank(self, fits: Sequence[Fit]) -> Ranking:
        ranking = self.scoring.deciding_ranking(self._outcome(fits))
        assert ranking is not None
        return ranking

    def model(self, index: int) -> Any:
        return self.as_estimator(self.fits[index])

    def target(self, winner: Any) -> Target:
        """In units that keep the squares of any series in range."""
        y = self.series.values[self.rows] / self._unit
        return Target.read(y, np.ones(len(y)), "frequency")

    @property
    def _unit(self) -> float:
        return float(np.abs(self.series.values).max()) or 1.0

    def holdouts(self, indices: Array) -> Holdouts:
        """The forecasts one step ahead."""
        errors = np.array([self.fits[i].one_step_errors(self.rows) for i in indices])
        forecasts = (self.series.values[self.rows] - errors) / self._unit
        return Holdouts(indices, forecasts, np.arange(errors.shape[1]))

    def columns(self) -> dict[str, Any]:
        labels = (fit.model.description(self.series.period) for fit in self.fits)
        return {"model": np.fromiter(labels, object)}

    def remarks(self, best: int) -> list[str]:
        fit, notes = self.fits[best], []
        if n_left_out := int(fit.is_scored.sum() - self.rows.sum()):
            notes.append(
                "The models are differenced in different ways, so all are scored on the "
                f"rows that each has. The winner was fitted on {n_left_out} more."
            )
        if any(other.model.is_log for other in self.fits):
            notes.append(
                "The likelihood of a logarithm includes its Jacobian, so it is of y."
            )
        if not self.outcome.fits.at_floor[best]:
            notes += residual_notes(
                fit.residual_column, len(fit.parameters), self.series.period
            )
        return notes

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        fit = self.fits[best]
        return {
            "best_order_": fit.model.order,
            "best_seasonal_order_": fit.model.seasonal_order,
            "period_": self.series.period,
            "standard_errors_": fit.standard_errors(),
            **self.observed.attributes(),
        }
