"""What a search provides: its candidates, their outcome, and their fitted models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._evaluation import Outcome, RefitHistory, Request, Workers
from .._evaluation.outcome import sampled_rows
from .._fit.data import Data
from .._fit.describe import complete
from .._fit.description import Description
from .._fit.pipelines import fitted_steps
from .._fit.predictions import output
from .._fit.registry import class_name
from .._fit.report import Report
from .._fit.resampling import Resampling
from .._inference.linear import FinalFit
from .._likelihood.calibration import fit_slope
from .._likelihood.target import Target
from .._linalg import Array
from .messages import Progress
from .results import Verdict
from .scoring import Scoring

#: A real fit agrees with shared work to this much log-likelihood an observation,
#: which is what scikit-learn's default tolerances leave open.
_AGREEMENT = 1e-4
#: The same on a sample of the rows, over which libsvm's errors of 0.001 do not cancel.
_SAMPLE_AGREEMENT = 1e-3


@dataclass
class Task:
    """A search's arguments, checked and resolved."""

    data: Data
    scoring: Scoring
    request: Request
    workers: Workers
    progress: Progress
    for_average: bool

    def on(self, estimator: Any, data: Data) -> Task:
        """The task of holding out the rows of `data`, for this kind of estimator."""
        return replace(self, request=self.request.on(estimator, data))


class Holdouts(NamedTuple):
    """Some candidates' predictions of held-out rows, on the scale of y."""

    #: The candidates that were asked for, less any whose refits failed.
    indices: Array
    #: Shape (candidates, rows), or (candidates, rows, outputs or classes).
    predictions: Array
    rows: Array


class Exploration(ABC):
    """One run of a search. A subclass proposes and scores its candidates when made."""

    candidates: Sequence[Mapping[str, Any]]
    outcome: Outcome
    request: Request

    @abstractmethod
    def model(self, index: int) -> Any:
        """A candidate, fitted as it is handed to the user."""

    @abstractmethod
    def target(self, winner: Any) -> Target:
        """The rows that the candidates were scored on, as the `winner` reads them."""

    @abstractmethod
    def holdouts(self, indices: Array) -> Holdouts:
        """What an average's weights are stacked on."""

    def member(self, index: int) -> Any:
        """`model`, for an average."""
        return self.model(index)

    def confirms(self, index: int) -> bool:
        """Whether a row has the likelihood of a real fit."""
        return True

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        """Further fitted attributes of the search."""
        return {}

    def remarks(self, best: int) -> list[str]:
        """Further notes for ``summary()`` on the winner's fit."""
        return []

    def columns(self) -> dict[str, Any]:
        """Further columns of ``cv_results_``."""
        return {}


class EstimatorExploration(Exploration):
    """The candidates are scikit-learn estimators, which can be refitted on any rows."""

    #: The rows that the candidates were scored on.
    data: Data
    #: The terms that a subset search is free to choose among.
    offered_terms: tuple[str, ...] | None = None

    @abstractmethod
    def scored_fit(self, index: int) -> tuple[Any, Data]:
        """The real fit that a row of the table stands for, and its data."""

    @abstractmethod
    def history_of(self, indices: Array) -> tuple[RefitHistory, Array]:
        """A history of refits that has these candidates, and their numbers in it."""

    def target(self, winner: Any) -> Target:
        return Resampling(self.request.resampling.scheme, winner, self.data).target

    def final_fit(self, index: int) -> FinalFit:
        """The fit whose coefficients are those of `model`, and its data."""
        return FinalFit(self.model(index), self.data)

    def offered_columns(self) -> list[str]:
        """The columns that the candidates choose among, for the order of an average's."""
        return []

    def has_one_transform(self, indices: Array) -> bool:
        """Whether these candidates are sure to hand their last steps the same columns."""
        return False

    def confirms(self, index: int) -> bool:
        """Whether a row that came from shared work has the likelihood of a real fit."""
        fits = self.outcome.fits
        if not self.outcome.is_shared[index]:
            return True
        try:
            model, data = self.scored_fit(index)
        except Exception:  # the plain loop will meet this failure too, and report it
            return False
        if class_name(model) == "Pipeline":
            model, data = model[-1], fitted_steps(model, data)[1]
        expected, agreement = fits.log_likelihood[index], _AGREEMENT
        if self.outcome.of_sample[index] is not None:
            expected, agreement = self.outcome.of_sample[index], _SAMPLE_AGREEMENT
            data = data.take(sampled_rows(data.n_rows))
        real = Report(complete(Description(), model, data), model)
        return (
            abs(real.profile.log_likelihood - expected) <= agreement * real.target.n_obs
        )

    def holdouts(self, indices: Array) -> Holdouts:
        """Closed forms if all these candidates have one, else one refit for each row."""
        history, numbers = self.history_of(indices)
        fitted, resampling = history.fits.predictions[numbers], history.resampling
        if all(predictions.holdout is not None for predictions in fitted):
            rows = fitted[0].holdout_rows
            values = [predictions.holdout for predictions in fitted]
        else:
            history.refit(numbers, resampling.n_folds)
            is_sound = ~np.isin(numbers, list(history.errors))
            indices, numbers, fitted = (a[is_sound] for a in (indices, numbers, fitted))
            rows = resampling.rows(resampling.n_folds)
            values = [history.holdout(number, resampling.n_folds) for number in numbers]
        values = [
            p.on_scale_of_y(value) for p, value in zip(fitted, values, strict=True)
        ]
        return Holdouts(indices, np.array(values), rows)

    def link_slope(self, index: int) -> float:
        """The b for which ``softmax(b * scores)`` suits a classifier's held-out rows."""
        history, (number,) = self.history_of(np.array([index]))
        predictions = history.fits.predictions[number]
        if predictions.holdout is None:
            n_folds = history.resampling.n_folds
            history.refit([number], n_folds)
            if number in history.errors:
                raise history.errors[number]
            held_out = predictions.target.take(history.resampling.rows(n_folds))
            return fit_slope(history.output(number, n_folds), held_out)
        (model, data), rows = self.scored_fit(index), predictions.holdout_rows
        as_sure = replace(predictions.target.take(rows), y=predictions.holdout)
        return fit_slope(output(model, data.X, as_sure, data.params)[rows], as_sure)
