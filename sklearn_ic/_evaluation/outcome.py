"""What an evaluation is asked for, and what it returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.report import Needs
from .._fit.resampling import Resampling
from .._fit.summary import FitSummary, stack, take
from .._linalg import Array, Column
from .._metrics import Metric

_COLUMNS = {
    "fit_time": float,
    "score_time": float,
    "is_shared": bool,
    "of_sample": object,
}


@dataclass
class Outcome:
    """The results of some candidates, with one value or one array in each column."""

    indices: Array
    fits: FitSummary
    fit_time: Column = 0.0
    score_time: Column = 0.0
    #: Whether the row comes from shared work, and not from a fit of its own.
    is_shared: Column = False
    #: If the winner is to be checked on `sampled_rows`, their log-likelihood.
    of_sample: Column = None
    #: On all the rows: the values of callable scorers, and of metrics if asked for.
    scores: dict[str, Column] = field(default_factory=dict)
    train_scores: dict[str, Column] = field(default_factory=dict)
    #: Each metric's `Estimate` on held-out rows, or None.
    estimates: dict[str, Column] = field(default_factory=dict)
    #: The fitted models that could yet be chosen.
    models: dict[int, Any] = field(default_factory=dict)
    errors: dict[int, Exception] = field(default_factory=dict)
    warnings: list[tuple[type[Warning], str]] = field(default_factory=list)

    def renumbered(self, rows: Array, first: int = 0) -> Outcome:
        """Some rows of a merged outcome, as the candidates from `first` up."""
        new_index = np.full(self.indices.max() + 1, -1)
        new_index[self.indices[rows]] = indices = first + np.arange(len(rows))

        def moved(items: dict[int, Any]) -> dict[int, Any]:
            return {int(new_index[i]): v for i, v in items.items() if new_index[i] >= 0}

        def named(columns: dict[str, Column]) -> dict[str, Column]:
            return {name: column[rows] for name, column in columns.items()}

        return replace(
            self,
            indices=indices,
            fits=take(self.fits, rows),
            **{name: getattr(self, name)[rows] for name in _COLUMNS},
            scores=named(self.scores),
            train_scores=named(self.train_scores),
            estimates=named(self.estimates),
            models=moved(self.models),
            errors=moved(self.errors),
        )


def merge(parts: Sequence[Outcome]) -> Outcome:
    """Join outcomes into one of arrays, with the candidates in their own order."""
    indices = np.concatenate([part.indices for part in parts])
    is_sorted = bool(np.all(indices[1:] > indices[:-1]))
    order: Any = slice(None) if is_sorted else np.argsort(indices, kind="stable")

    def join(values: Iterable[Column], dtype: type) -> Array:
        pairs = zip(parts, values, strict=True)
        return np.concatenate([np.full(len(p.indices), v, dtype) for p, v in pairs])[
            order
        ]

    def join_named(columns: list[dict[str, Column]], missing: Any) -> dict[str, Array]:
        dtype = object if missing is None else float
        return {
            name: join((named.get(name, missing) for named in columns), dtype)
            for name in dict.fromkeys(name for named in columns for name in named)
        }

    fits = stack([part.fits for part in parts])
    return Outcome(
        indices[order],
        fits if is_sorted else take(fits, order),
        **{
            name: join((getattr(part, name) for part in parts), dtype)
            for name, dtype in _COLUMNS.items()
        },
        scores=join_named([part.scores for part in parts], np.nan),
        train_scores=join_named([part.train_scores for part in parts], np.nan),
        estimates=join_named([part.estimates for part in parts], None),
        models={index: model for part in parts for index, model in part.models.items()},
        errors={index: error for part in parts for index, error in part.errors.items()},
        warnings=[warning for part in parts for warning in part.warnings],
    )


@dataclass(frozen=True)
class Request:
    """What to compute for each candidate, and which fitted models to keep."""

    needs: Needs
    resampling: Resampling
    #: Scorers of the fit to all the rows, each with its keyword arguments bound.
    scorers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    #: Scorers of held-out rows.
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    #: Whether the metrics are also wanted on training rows.
    train_scores: bool = False
    #: Whether a candidate without a likelihood may still be ranked by a scorer.
    likelihood_optional: bool = False
    #: Names the candidates whose models are worth keeping; None keeps them all.
    leaders: Callable[[Outcome], Iterable[int]] | None = None
    share_work: bool = True
    raise_errors: bool = False

    def on(self, estimator: Any, data: Data) -> Request:
        """The same for another kind of estimator, or for other exchangeable rows."""
        resampling = Resampling(self.resampling.scheme, estimator, data)
        return replace(
            self,
            needs=self.needs._replace(dependent=self.needs.dependent and resampling),
            resampling=resampling,
            metrics={
                name: replace(metric, resampling=resampling)
                for name, metric in self.metrics.items()
            },
        )

    @property
    def scores_training_splits(self) -> bool:
        """Given splits score their own training rows; otherwise the full fit is scored."""
        is_given = self.resampling.scheme.unit == "splits"
        return self.train_scores and bool(self.metrics) and is_given

    @property
    def scores_full_fit(self) -> bool:
        return (
            self.train_scores and bool(self.metrics) and not self.scores_training_splits
        )

    @property
    def refits_every_step(self) -> bool:
        needs_model = any(metric.needs_model for metric in self.metrics.values())
        return needs_model or not self.resampling.is_exchangeable


def sampled_rows(n_rows: int) -> Array:
    """At most 256 rows, evenly spaced."""
    return np.arange(0, n_rows, -(-n_rows // 256))


def failure_reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
