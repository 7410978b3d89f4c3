"""Decide which refits a scoring needs, and complete the outcome with them."""

from dataclasses import replace

import numpy as np

from .._evaluation import Outcome, RefitHistory, Request
from .._linalg import Array
from ..criteria import LOO
from .ranking import check_comparable
from .scoring import Scoring
from .teams import DevianceStanding, MetricStanding

#: This many held-out rows give a mean squared error to about 7%.
_ENOUGH_ROWS = 400


def completed(
    outcome: Outcome, history: RefitHistory, scoring: Scoring, request: Request
) -> Outcome:
    """Race for each held-out loss, and refit for any df that could change a winner."""
    fits = outcome.fits
    if any(scoring.criteria()):
        check_comparable(fits)
    criterion = scoring.holdout_criterion(fits)
    deviance = DevianceStanding(history, criterion) if criterion else None
    none = np.full(len(fits.df), None)
    metrics = [
        MetricStanding(history, name, outcome.estimates.get(name, none))
        for name in _metric_names(history, request)
    ]
    history.refit(np.flatnonzero(fits.awaits_df))
    if not (history.refits or history.errors):
        return outcome
    while True:
        updated, hopeful = history.updated(), history.updated(is_hopeful=True)
        if deviance:
            deviance.write(updated, hopeful)
        if deviance and deviance.criterion != LOO() and scoring.is_overruled(updated):
            # The default has given way to the plain deviance, which has other leaders.
            deviance = DevianceStanding(history, LOO())
            continue
        estimates = {metric.name: metric.write(updated) for metric in metrics}
        current = replace(outcome, fits=updated, estimates=estimates)
        wanted = _refits_wanted(
            current, replace(current, fits=hopeful), history, scoring
        )
        if np.all(wanted <= history.n_refits):
            seconds = outcome.score_time + history.seconds
            errors = outcome.errors | history.errors
            return replace(current, score_time=seconds, errors=errors)
        for n_splits in np.unique(wanted).tolist():
            history.refit(np.flatnonzero(wanted == n_splits), n_splits)


def _metric_names(history: RefitHistory, request: Request) -> list[str]:
    """A callable may return a dict, so its names are known only after a refit."""
    if not any(metric.needs_model for metric in request.metrics.values()):
        return list(request.metrics)
    history.refit(np.flatnonzero(history.fits.status != "failed"))
    firsts = (refits[0] for refits in history.refits.values())
    return list(dict.fromkeys(name for refit in firsts for name in refit.scores))


def _refits_wanted(
    current: Outcome, hopeful: Outcome, history: RefitHistory, scoring: Scoring
) -> Array:
    """How many splits each candidate should have next.

    Where df decides, one more round goes to the best and to each that would beat it
    with a hopeful df. The winner ends with every row left out once, except that the
    deviance of exchangeable rows needs only enough of them.
    """
    resampling, n_refits = history.resampling, history.n_refits
    wanted, hopes = np.zeros(len(n_refits), int), scoring.rank(hopeful)
    is_open = (n_refits > 0) & (n_refits < resampling.n_folds)
    is_open[list(history.errors)] = False
    sizes = np.cumsum([len(split.test) for split in resampling.splits])
    n_enough = resampling.next_round(np.searchsorted(sizes, _ENOUGH_ROWS))
    for key, (criterion, ranking) in scoring.rank(current).items():
        best, hope = ranking.best, hopes[key][1]
        is_lower = (hope.tier == ranking.tier[best]) & (
            hope.values < ranking.values[best]
        )
        is_rival = is_open & (is_lower | (hope.tier < ranking.tier[best]))
        is_rival[best] = False
        counts = np.where(is_rival, resampling.next_round(n_refits), 0)
        needs_every_row = (
            key in current.estimates
            or not resampling.is_exchangeable
            or (criterion and not criterion.uses_holdout)
        )
        if is_rival.any():
            counts[best] = resampling.next_round(n_refits[best])
        else:
            counts[best] = resampling.n_folds if needs_every_row else n_enough
        wanted = np.maximum(wanted, np.minimum(counts, resampling.n_folds) * is_open)
    return wanted
