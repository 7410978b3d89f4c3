"""Turn an outcome into ``cv_results_``."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._evaluation import Outcome, Request
from .._fit.status import MAX_DF_PER_ROW, statuses
from .._linalg import Array
from .._metrics import Estimate
from .._metrics.scorers import is_negated
from ..criteria import BY_NAME, CLASSICAL, Criterion
from .ranking import Ranking, by_criterion
from .scoring import HeldOut, Scoring


class Verdict(NamedTuple):
    """The results, and how the deciding criterion reads them."""

    results: dict[str, Any]
    #: Each scorer's key, with its criterion unless it is a callable.
    criteria: dict[str, Criterion | None]
    key: str
    name: str
    ranking: Ranking
    #: The best candidate under each of AIC, BIC and HQIC.
    winners: dict[str, int]


#: The columns that every table has besides the criteria.
_OTHER_COLUMNS = (
    "log_likelihood", "df", "df_method", "n_obs", "holdout_method", "n_refits", "delta",
    "weight", "rank", "status", "reason", "params", "terms",
)  # fmt: skip


def n_shown_splits(request: Request) -> int:
    resampling = request.resampling
    return resampling.n_folds if resampling.scheme.shows_splits else 1


def _score_columns(
    suffix: str, mean: Array, spread: Array, on_splits: Sequence[Array]
) -> dict[str, Array]:
    columns = {f"split{k}_{suffix}": np.array(one) for k, one in enumerate(on_splits)}
    return columns | {f"mean_{suffix}": mean.copy(), f"std_{suffix}": spread}


def _repeated(suffix: str, values: Array, request: Request) -> dict[str, Array]:
    """The columns of a value that comes from the fit to all the rows."""
    on_splits = [values] * n_shown_splits(request)
    return _score_columns(suffix, values, np.zeros(len(values)), on_splits)


def _by_split(scores: list[Array], request: Request) -> Array:
    """Shape (splits, candidates), in the splitter's order; NaN after a candidate left."""
    order = request.resampling.order
    table = np.full((len(order), len(scores)), np.nan)
    for candidate, values in enumerate(scores):
        table[order[: len(values)], candidate] = values
    return table


def _metric_columns(
    label: str, score: Array, outcome: Outcome, request: Request
) -> dict[str, Array]:
    estimates = [e or Estimate.of_splits([]) for e in outcome.estimates[label]]
    errors = np.array([estimate.standard_error for estimate in estimates])
    on_splits = score[None]
    if request.resampling.scheme.shows_splits:
        on_splits = _by_split([estimate.on_splits for estimate in estimates], request)
    columns = _score_columns(f"test_{label}", score, errors, list(on_splits))
    if request.scores_training_splits:
        trains = _by_split(
            [estimate.train_on_splits for estimate in estimates], request
        )
        known = np.ma.masked_invalid(trains)
        mean, spread = (
            a.filled(np.nan) for a in (known.mean(axis=0), known.std(axis=0))
        )
        columns |= _score_columns(f"train_{label}", mean, spread, list(trains))
    elif request.train_scores:
        train = outcome.train_scores.get(label, np.full(len(score), np.nan))
        columns |= _repeated(f"train_{label}", train, request)
    return columns


def _as_read(label: str, scoring: Scoring, taken: Collection[str]) -> tuple[str, float]:
    """A metric's column, and the sign that turns minus a loss back into the loss."""
    entry = scoring.entries.get(label)
    is_loss = isinstance(entry, HeldOut) and is_negated(entry.scorer)
    name = (
        entry.name if isinstance(entry, HeldOut) and not scoring.multimetric else label
    )
    name = name.removeprefix("neg_") if is_loss else name.replace("<lambda>", "score")
    while name in taken:
        name += "_metric"
    return name, -1.0 if is_loss else 1.0


def _difference_errors(estimates: Array, best: int) -> Array:
    """The standard error of each candidate's difference from the best."""
    if estimates[best] is None:
        return np.full(len(estimates), np.nan)
    terms = estimates[best].terms
    errors = np.array(
        [np.linalg.norm(e.terms - terms) if e else np.nan for e in estimates]
    )
    errors[best] = 0
    return errors


def judge(
    outcome: Outcome, scoring: Scoring, request: Request, error_score: float = np.nan
) -> Verdict:
    fits = outcome.fits
    ranked = scoring.rank(outcome)
    key = scoring.deciding(list(ranked))
    results: dict[str, Any] = {}
    names, taken = {}, {criterion.name: criterion for criterion in CLASSICAL}
    for label, (criterion, ranking) in ranked.items():
        has_failed = fits.status == "failed"
        if label in outcome.estimates:
            has_raised = [bool(e and e.error) for e in outcome.estimates[label]]
            has_failed |= np.isnan(ranking.values) & has_raised
        score, names[label] = np.where(has_failed, error_score, -ranking.values), label
        if label in outcome.estimates:
            results |= _metric_columns(label, score, outcome, request)
            name, sign = _as_read(label, scoring, {*BY_NAME, *_OTHER_COLUMNS, *results})
            results[name], names[label] = 0 - sign * ranking.values, name
            results[f"{name}_se"] = results[f"std_test_{label}"].copy()
            if request.train_scores:
                results[f"train_{name}"] = 0 + sign * results[f"mean_train_{label}"]
        else:
            results |= _repeated(f"test_{label}", score, request)
            if request.train_scores:
                train = 2 * fits.log_likelihood if criterion else score
                results |= _repeated(f"train_{label}", train, request)
        results[f"rank_test_{label}"] = ranking.rank
        if criterion:
            if taken.setdefault(criterion.name, criterion) == criterion:
                names[label] = criterion.name
            results[names[label]] = ranking.values
            shared = criterion.shared_columns(fits)
            results |= {
                name: np.full(len(score), value) for name, value in shared.items()
            }

    results |= {criterion.name: criterion.values(fits) for criterion in CLASSICAL}
    # A metric can rank models whose likelihoods are of different things; AIC cannot.
    is_one_kind = len(set(fits.kind[fits.is_scored])) == 1
    voters = [c for c in CLASSICAL if c.name != "aicc" and is_one_kind]
    criterion, ranking = ranked[key]
    max_df_per_row = criterion.most_fill if criterion else MAX_DF_PER_ROW
    if key in outcome.estimates:
        results["delta_se"] = _difference_errors(outcome.estimates[key], ranking.best)
        max_df_per_row = None
    status, reason = statuses(fits, max_df_per_row)
    results |= {
        "log_likelihood": fits.log_likelihood,
        "df": fits.df,
        "df_method": fits.df_method,
        "n_obs": fits.n_obs,
        "holdout_method": fits.holdout_method,
        "n_refits": fits.n_refits.astype(int),
        "delta": ranking.delta(),
        "weight": ranking.weights(),
        "rank": ranking.rank,
        "status": status,
        "reason": reason,
    }
    winners = {
        criterion.name: by_criterion(criterion, fits).best for criterion in voters
    }
    return Verdict(
        results,
        {label: pair[0] for label, pair in ranked.items()},
        key,
        names[key],
        ranking,
        winners,
    )


def time_columns(outcome: Outcome) -> dict[str, Array]:
    columns = {}
    for name in ("fit_time", "score_time"):
        columns[f"mean_{name}"] = getattr(outcome, name)
        columns[f"std_{name}"] = np.zeros(len(outcome.indices))
    return columns


def parameter_columns(candidates: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One masked column for each parameter, typed as GridSearchCV types it."""
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for params in candidates for name in params):
        present = np.array([name in params for params in candidates])
        values = [params[name] for params in candidates if name in params]
        if all(
            isinstance(value, int | float | np.number | np.bool_) for value in values
        ):
            typed = np.array(values)
        else:
            typed = np.fromiter(values, dtype=object, count=len(values))
        column = np.empty(len(candidates), typed.dtype)
        column[present] = typed
        columns[f"param_{name}"] = np.ma.MaskedArray(column, mask=~present)
    return {**columns, "params": list(candidates)}
