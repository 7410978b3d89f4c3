"""The ``split<k>_``, ``mean_`` and ``std_`` columns of ``cv_results_``."""

from collections.abc import Collection, Sequence

import numpy as np

from .._evaluation import Outcome, Request
from .._linalg import Array
from .._metrics import Estimate
from .._metrics.scorers import is_negated
from ..criteria import BY_NAME
from .entries import HeldOut
from .scoring import Scoring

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


def repeated(suffix: str, values: Array, request: Request) -> dict[str, Array]:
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


def _on_splits(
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
        columns |= repeated(f"train_{label}", train, request)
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


def difference_errors(estimates: Array, best: int) -> Array:
    """The standard error of each candidate's difference from the best."""
    if estimates[best] is None:
        return np.full(len(estimates), np.nan)
    terms = estimates[best].terms
    errors = np.array(
        [np.linalg.norm(e.terms - terms) if e else np.nan for e in estimates]
    )
    errors[best] = 0
    return errors


def metric_columns(
    label: str,
    means: Array,
    outcome: Outcome,
    scoring: Scoring,
    request: Request,
    error_score: float,
    taken: Collection[str],
) -> tuple[str, dict[str, Array]]:
    """The name of a metric's column in which a loss is positive, and all its columns."""
    has_raised = np.isnan(means) & [
        bool(e and e.error) for e in outcome.estimates[label]
    ]
    score = np.where(has_raised | (outcome.fits.status == "failed"), error_score, means)
    columns = _on_splits(label, score, outcome, request)
    name, sign = _as_read(label, scoring, {*BY_NAME, *_OTHER_COLUMNS, *taken})
    # Adding zero turns -0.0 into 0.0.
    columns[name], columns[f"{name}_se"] = (
        sign * means + 0,
        columns[f"std_test_{label}"].copy(),
    )
    if request.train_scores:
        columns[f"train_{name}"] = sign * columns[f"mean_train_{label}"] + 0
    return name, columns
