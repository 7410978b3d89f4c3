"""What a search tells its user: progress while it runs, warnings once at the end."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._compat import callback_context
from .._evaluation import Outcome, Request
from .._evaluation.outcome import failure_reason
from .._fit.data import Data
from .._metrics.training_fit import tracks_training_fit
from ..exceptions import SelectionWarning
from .results import Verdict
from .scoring import Scoring

_SECONDS_BETWEEN_LINES = 2.0


class Progress:
    """Reports finished candidates through `verbose` and scikit-learn's callbacks."""

    def __init__(self, search: Any = None) -> None:
        """Without a search, it reports nothing."""
        self.search, self.verbose = search, search and search.verbose
        self.context: Any = None
        self.done = 0
        self.candidates: Sequence[Mapping[str, Any]] | None = None

    def begin(
        self, total: int | None, candidates: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Start counting. A greedy search does not know its `total`."""
        self.total, self.candidates, self.done = total, candidates, 0
        self.started = self.printed = perf_counter()
        self.context = callback_context(self.search, total)
        if self.context:
            self.context.call_on_fit_task_begin(estimator=self.search)
        if self.verbose and total:
            print(f"Fitting each of {total} candidates on all the rows", flush=True)

    def name(self, candidates: Sequence[Mapping[str, Any]]) -> None:
        """Give the candidates, if they were not known at the start."""
        self.total, self.candidates = len(candidates), candidates

    def __call__(self, outcome: Outcome) -> None:
        self.done += len(outcome.indices)
        for _ in outcome.indices if self.context else ():
            task = self.context.subcontext(task_name="candidate")
            task.call_on_fit_task_begin(estimator=self.search)
            task.call_on_fit_task_end(estimator=self.search)
        if not self.verbose:
            return
        now = perf_counter()
        if self.verbose > 1 and self.candidates:
            status = np.broadcast_to(outcome.fits.status, outcome.indices.shape)
            for index, word in zip(outcome.indices, status, strict=True):
                print(f"  {dict(self.candidates[index])}: {word}")
        elif now - self.printed < _SECONDS_BETWEEN_LINES and self.done != self.total:
            return
        self.printed, elapsed = now, now - self.started
        if self.total:
            left = elapsed / self.done * (self.total - self.done)
            line = f"[{self.done}/{self.total}] {_clock(elapsed)} elapsed, {_clock(left)} left"
        else:
            line = f"[{self.done}] {_clock(elapsed)} elapsed"
        print(line, flush=True)

    def refitting(self, n_refits: int) -> None:
        if self.verbose:
            elapsed = _clock(perf_counter() - self.started)
            print(
                f"{elapsed} elapsed; {n_refits} more refit(s) without some rows",
                flush=True,
            )

    def end(self) -> None:
        if self.context:
            self.context.call_on_fit_task_end(estimator=self.search)


def _clock(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def warn_of_fits(outcome: Outcome) -> None:
    """Repeat each kind of warning that the fits gave once, with a count."""
    total = len(outcome.indices)
    first: dict[tuple[type[Warning], str], str] = {}
    counts: Counter[tuple[type[Warning], str]] = Counter()
    for category, text in outcome.warnings:
        kind = category, re.sub(r"[-+.\de]*\d", "", text)
        first.setdefault(kind, text)
        counts[kind] += 1
    for kind, text in first.items():
        count = f"[{counts[kind]} time(s) in a search of {total} candidates]"
        warnings.warn(f"{text} {count}", kind[0], stacklevel=5)
    if outcome.errors:
        reasons = Counter(outcome.fits.reason[outcome.fits.status == "failed"])
        lines = "".join(
            f"\n{count} with {reason}" for reason, count in reasons.most_common(5)
        )
        message = (
            f"{len(outcome.errors)} fits failed out of a total of {total}, and rank last. "
            f"Set error_score='raise' to see where.{lines}"
        )
        warnings.warn(message, FitFailedWarning, stacklevel=5)


def warn_of_choice(verdict: Verdict, best: int) -> None:
    status, reason = verdict.results["status"], verdict.results["reason"]
    criterion = verdict.criteria[verdict.key]
    truncated = np.flatnonzero(status == "truncated")
    if len(truncated):
        message = (
            f"In {len(truncated)} of {len(status)} candidates: {reason[truncated[0]]}"
        )
        warnings.warn(message, SelectionWarning, stacklevel=5)
    if verdict.ranking.tier.min() > 0:
        message = f"Every candidate was set aside; the one chosen is {status[best]}. {reason[best]}"
    elif np.isinf(verdict.ranking.values[best]) and criterion:
        cause = (
            "Every candidate gives some held-out row a likelihood of zero"
            if criterion.uses_holdout and np.isfinite(verdict.results["aicc"]).any()
            else f"Too few rows for {verdict.name}"
        )
        message = f"{cause}, so the simplest candidate was chosen."
    elif status[best] == "separated":
        message = f"The chosen model is flagged. {reason[best]}"
    else:
        return
    warnings.warn(message, SelectionWarning, stacklevel=5)


def check_metrics(outcome: Outcome, deciding: str) -> None:
    """Refuse a deciding metric that no candidate has, and warn of other gaps."""
    for name, column in outcome.estimates.items():
        estimates = [estimate for estimate in column if estimate]
        missing = [estimate for estimate in estimates if np.isnan(estimate.mean)]
        n_undefined = max((estimate.n_undefined for estimate in estimates), default=0)
        error = next((e.error for e in missing or estimates if e.error), None)
        cause = f" It raised {failure_reason(error)}" if error else ""
        if name == deciding and len(missing) == len(estimates):
            raise error or ValueError(
                "The metric is NaN for every candidate. Check that it is defined on the "
                "test rows of each split."
            )
        if missing:
            message = (
                f"Scoring failed: the test {name} is NaN for {len(missing)} of "
                f"{len(column)} candidates, which rank last by it.{cause}"
            )
        elif n_undefined:
            message = (
                f"The test {name} is not defined on {n_undefined} split(s), as when the "
                f"test rows lack a class. Its mean is over the others.{cause}"
            )
        else:
            continue
        warnings.warn(message, SelectionWarning, stacklevel=6)


def warn_of_training_fit(
    scoring: Scoring, request: Request, fit: Callable[[], tuple[Any, Data]]
) -> None:
    """`fit` gives any one of the scored models, with its data."""
    for key in scoring.plain_scorers:
        if tracks_training_fit(request.scorers[key], *fit()):
            warnings.warn(
                "The callable scoring reads only predictions of the training rows, so it "
                "rewards overfitting. Pass cv=5 to have it measured on held-out rows.",
                SelectionWarning,
                stacklevel=5,
            )
            return
