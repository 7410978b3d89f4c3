"""Ways of proposing subsets."""

from dataclasses import dataclass, field

import numpy as np

from .._fit.status import Tier, tiers
from .._fit.summary import stack
from .._likelihood.target import VARIANCE_FLOOR
from .._linalg import Array
from ..criteria import (
    AIC,
    BIC,
    EBIC,
    GCV,
    HQIC,
    AICc,
    CappedEBIC,
    Criterion,
    ExtendedAICc,
    Vote,
)
from .branch_and_bound import BranchAndBound, OutOfBudget
from .ledger import Ledger
from .shared_scorers import LeastSquaresScorer
from .space import Space

STRATEGIES = (
    "auto",
    "exhaustive",
    "branch_and_bound",
    "forward",
    "backward",
    "stepwise",
)
#: The criteria that are ``n ln RSS`` plus a function of the size.
_BOUNDABLE = (AIC, AICc, BIC, HQIC, EBIC, CappedEBIC, ExtendedAICc, GCV, Vote)
#: In nodes of twenty free columns: some seconds unasked, some minutes on request.
_AUTO_BUDGET, _ASKED_BUDGET = 3e6, 2e8
_MAX_BOUNDED_COLUMNS = 200
#: How many terms a stepwise search adds past a local minimum before it gives up.
_LOOK_AHEAD = 3


@dataclass
class Course:
    """What a strategy did."""

    strategy: str
    is_optimal: bool
    #: The rows that each greedy run passed through, by its start.
    paths: dict[str, list[int]] = field(default_factory=dict)


def explore(strategy: str, ledger: Ledger, space: Space) -> Course:
    progress = ledger.task.progress
    if strategy in ("auto", "exhaustive"):
        limit = ledger.scorer.affordable if strategy == "auto" else ledger.scorer.most
        # Each subset also takes one byte a term.
        masks = space.every_subset(min(limit, 200_000_000 // len(space.kept)))
        if masks is not None:
            progress.begin(len(masks))
            for start in range(0, len(masks), ledger.scorer.batch):
                ledger.add_new(masks[start : start + ledger.scorer.batch])
            return Course("exhaustive", True)
        if strategy == "exhaustive":
            raise ValueError(
                f"An exhaustive search of {len(space.kept)} terms has too many subsets; "
                f"the limit is {limit:,}. Use strategy='branch_and_bound', which "
                "is exact for least squares, or 'stepwise', or set max_terms."
            )
    criterion = _boundable_criterion(ledger)
    if strategy == "branch_and_bound" and criterion is None:
        raise ValueError(
            "Branch and bound needs LinearRegression with one output, at most "
            f"{_MAX_BOUNDED_COLUMNS} columns, share_work=True, and the default, AIC, AICc, "
            "BIC, HQIC, EBIC, GCV or the vote. Use strategy='exhaustive' or 'stepwise'."
        )
    progress.begin(None)
    greedy = strategy if strategy in ("forward", "backward") else "stepwise"
    paths = _greedy(greedy, ledger, space)
    # While the terms can interpolate, every node's bound is zero.
    if (
        criterion is None
        or strategy == greedy
        or (strategy == "auto" and not _fits_all_terms(ledger))
    ):
        return Course(greedy, False, paths)
    ends = ledger.masks[[path[-1] for path in paths.values()]]
    tree = _tree(
        criterion, ledger, space, _AUTO_BUDGET if strategy == "auto" else _ASKED_BUDGET
    )
    try:
        rows, is_optimal = ledger.rows(tree.run(ends)), True
    except OutOfBudget:
        if strategy != "auto":
            raise ValueError(
                "Branch and bound could not finish within its limit of nodes. Use "
                "strategy='auto' for the best subset that can be found, or set max_terms."
            ) from None
        rows, is_optimal = ledger.rows(np.concatenate([ends, *tree.found])), False
    # The winner's neighbours give the term weights their main rivals.
    _walk(ledger, space, ledger.masks[rows[ledger.ranking(rows).best]], True, True)
    return Course("branch_and_bound" if is_optimal else "stepwise", is_optimal, paths)


def _fits_all_terms(ledger: Ledger) -> bool:
    """Whether the rows suffice to fit all the terms at once."""
    return ledger.scorer.n_columns + 2 < ledger.n_obs


def _greedy(strategy: str, ledger: Ledger, space: Space) -> dict[str, list[int]]:
    full, scorer = np.ones_like(space.kept), ledger.scorer
    fits_all_terms = _fits_all_terms(ledger)
    if (
        strategy == "backward"
        and not fits_all_terms
        and isinstance(scorer, LeastSquaresScorer)
    ):
        raise ValueError(
            "Backward search starts from all the terms, and there are too few rows to "
            "fit them. Use strategy='forward' or 'stepwise'."
        )
    if fits_all_terms and any(
        criterion.is_relative for criterion in ledger.task.scoring.criteria()
    ):
        ledger.rows(full[None])
    paths, both = {}, strategy == "stepwise"
    if strategy != "backward":
        paths["empty"] = _walk(ledger, space, space.kept, True, both)
    # From the top, a walk scores about half the square of the number of terms.
    if strategy == "backward" or (
        both and fits_all_terms and len(full) ** 2 <= 2 * scorer.affordable
    ):
        paths["full"] = _walk(ledger, space, full, both, True)
    elif (
        both and (criterion := _deciding_criterion(ledger)) and criterion.prices_search
    ):
        path = paths["empty"]
        while (ahead := _look_ahead(ledger, space, path[-1])) and ahead[-1] not in path:
            path += ahead
    return paths


def _look_ahead(ledger: Ledger, space: Space, end: int) -> list[int]:
    """The way on to a better subset than `end`, if a few more terms reach one.

    A search term charges most for the first terms, so several may pay where one does not.
    """
    path = [end]
    for _ in range(_LOOK_AHEAD):
        mask = ledger.masks[path[-1]]
        moves = space.neighbours(mask, add=True, drop=False)
        if not len(moves):
            break
        rows = ledger.rows(moves, mask)
        best = rows[ledger.ranking(rows).best]
        if ledger.ranking([end, best]).best:
            return path[1:] + _walk(ledger, space, ledger.masks[best], True, True)
        path.append(best)
    return []


def _walk(
    ledger: Ledger, space: Space, start: Array, add: bool, drop: bool
) -> list[int]:
    """Take the best single step until none improves the criterion."""
    path = ledger.rows(start[None])
    while True:
        mask = ledger.masks[path[-1]]
        moves = space.neighbours(mask, add, drop)
        if not len(moves):
            return path
        rows = ledger.rows(moves, mask)
        if mask.sum() <= space.most:
            rows.insert(0, path[-1])
        best = rows[ledger.ranking(rows).best]
        if best in path:
            return path
        path.append(best)


def _deciding_criterion(ledger: Ledger) -> Criterion | None:
    scoring = ledger.task.scoring
    if scoring.callables:
        return None
    return scoring.entries[scoring.deciding(list(scoring.entries))]


def _boundable_criterion(ledger: Ledger) -> Criterion | None:
    scorer, criterion = ledger.scorer, _deciding_criterion(ledger)
    suits = (
        isinstance(scorer, LeastSquaresScorer)
        and scorer.target.n_outputs == 1
        and scorer.n_columns <= _MAX_BOUNDED_COLUMNS
    )
    return criterion if suits and type(criterion) in _BOUNDABLE else None


def _tree(
    criterion: Criterion, ledger: Ledger, space: Space, budget: float
) -> BranchAndBound:
    """Read the penalty off the criterion itself, at one fixed RSS."""
    scorer = ledger.scorer
    assert isinstance(scorer, LeastSquaresScorer)
    shape = (scorer.n_columns + 1, len(space.kept) + 1)
    rank, n_terms = np.indices(shape).reshape(2, -1)
    n, total = scorer.target.n_obs, scorer.target.n_obs * scorer.target.spread
    fits = stack(
        [
            ledger.with_size(
                scorer.summarise(np.full((len(rank), 1, 1), total), rank), n_terms
            )
        ]
    )
    penalty = criterion.as_deviance(criterion.values(fits), fits) - n * np.log(total)
    penalty[
        (tiers(fits, criterion.most_fill) > Tier.ELIGIBLE) | (n_terms > space.most)
    ] = np.inf
    return BranchAndBound(
        scorer.fits, space, penalty.reshape(shape), n, VARIANCE_FLOOR * total, budget
    )
