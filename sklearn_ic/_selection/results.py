"""Turn an outcome into ``cv_results_``."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._evaluation import Outcome, Request
from .._fit.status import MAX_DF_PER_ROW, statuses
from .._linalg import Array
from ..criteria import CLASSICAL, Criterion
from .ranking import Ranking, by_criterion
from .score_columns import difference_errors, metric_columns, repeated
from .scoring import Scoring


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
    #: The overdispersion that the deciding criterion used, if any.
    c_hat: float | None


def judge(
    outcome: Outcome, scoring: Scoring, request: Request, error_score: float = np.nan
) -> Verdict:
    fits = outcome.fits
    ranked = scoring.rank(outcome)
    key = scoring.deciding(list(ranked))
    results: dict[str, Any] = {}
    shared: dict[str, dict[str, float]] = {}
    names, taken = {}, {criterion.name: criterion for criterion in CLASSICAL}
    for label, (criterion, ranking) in ranked.items():
        if label in outcome.estimates:
            names[label], columns = metric_columns(
                label, -ranking.values, outcome, scoring, request, error_score, results
            )
            results |= columns
        else:
            score = np.where(fits.status == "failed", error_score, -ranking.values)
            results |= repeated(f"test_{label}", score, request)
            names[label] = label
            if request.train_scores:
                train = 2 * fits.log_likelihood if criterion else score
                results |= repeated(f"train_{label}", train, request)
        results[f"rank_test_{label}"] = ranking.rank
        if criterion:
            if taken.setdefault(criterion.name, criterion) == criterion:
                names[label] = criterion.name
            results[names[label]] = ranking.values
            shared[label] = criterion.shared_columns(fits)

    # Where two criteria have the same constant, the table shows the deciding one's.
    for constants in (*shared.values(), shared.get(key, {})):
        results |= {name: np.full(len(fits.df), v) for name, v in constants.items()}
    results |= {criterion.name: criterion.values(fits) for criterion in CLASSICAL}
    # A metric can rank models whose likelihoods are of different things; AIC cannot.
    is_one_kind = len(set(fits.kind[fits.is_scored])) == 1
    voters = [c for c in CLASSICAL if c.name != "aicc" and is_one_kind]
    criterion, ranking = ranked[key]
    max_df_per_row = criterion.most_fill if criterion else MAX_DF_PER_ROW
    if key in outcome.estimates:
        results["delta_se"] = difference_errors(outcome.estimates[key], ranking.best)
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
        shared.get(key, {}).get("c_hat"),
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
