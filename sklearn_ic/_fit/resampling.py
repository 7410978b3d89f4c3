"""Which rows are held out, by refits and by closed forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.base import is_classifier, is_regressor

from .._likelihood.target import Target
from .._linalg import Array, Column
from .._linalg.left_out import Split
from .data import Data

#: By default the first five splits leave out each row once, and the next five again.
N_FOLDS, N_REPEATS = 5, 2
#: A standard error from this many clusters is itself known to about 4%.
MAX_CLUSTERS = 256


@dataclass(frozen=True, eq=False)
class CVScheme:
    """What `cv` and `groups` ask for."""

    #: What a closed form leaves out: single "rows", whole "groups", or the test rows of
    #: the given "splits".
    unit: Literal["rows", "groups", "splits"] = "rows"
    #: A splitter's own splits. Without them, rows or groups are dealt into folds.
    splits: Sequence[Split] = ()
    n_folds: int = N_FOLDS
    seed: int = 0
    #: Each row's group, numbered from 0.
    groups: Array | None = None
    #: Whether the table shows the score on each split.
    shows_splits: bool = False


@dataclass(frozen=True, eq=False)
class Resampling:
    """A scheme applied to the rows of one search. Nothing is computed until needed."""

    scheme: CVScheme
    estimator: Any
    data: Data

    @property
    def is_exchangeable(self) -> bool:
        return self.scheme.unit == "rows"

    @property
    def has_target(self) -> bool:
        return is_classifier(self.estimator) or is_regressor(self.estimator)

    @cached_property
    def target(self) -> Target:
        return self.data.target(self.estimator) if self.has_target else self.data.rows

    @cached_property
    def order(self) -> Array:
        """The numbers of the first pass's splits, in the order of the refits.

        Of a splitter's splits, those that use the most rows come first: an early split
        of a series favours simple models. Each round draws from all over the list.
        """
        given = self.scheme.splits
        if not given:
            return np.arange(self.n_folds)
        sizes = [
            split.n_rows
            if split.listed_train is None
            else len(split.listed_train) + len(split.test)
            for split in given
        ]
        order = np.argsort(np.negative(sizes), kind="stable")
        return np.concatenate([order[start::N_FOLDS] for start in range(N_FOLDS)])

    @cached_property
    def splits(self) -> list[Split]:
        """The splits of the refits, in the order in which they are used."""
        scheme = self.scheme
        if scheme.splits:
            return [scheme.splits[number] for number in self.order]
        return dealt_splits(self.target, scheme.n_folds, scheme.seed, scheme.groups)

    @property
    def n_folds(self) -> int:
        """The splits in the first pass through the rows."""
        return len(self.scheme.splits) or len(self.splits) // N_REPEATS

    @cached_property
    def rounds(self) -> Array:
        """How many splits are done after each round of a race: a fifth of a pass more."""
        n_rounds = min(self.n_folds, N_FOLDS)
        numbers = np.arange(1, n_rounds * len(self.splits) // self.n_folds + 1)
        return -(-numbers * self.n_folds // n_rounds)

    def next_round(self, n_splits: Column) -> Column:
        later = np.searchsorted(self.rounds, n_splits, side="right")
        return self.rounds[np.minimum(later, len(self.rounds) - 1)]

    def rows(self, n_splits: int) -> Array:
        """The test rows of the first splits, joined in order."""
        return np.concatenate([split.test for split in self.splits[:n_splits]])

    def overlap(self, n_splits: int) -> float:
        """How many of the first splits predict a row, on average over their test rows."""
        rows = self.rows(n_splits)
        return len(rows) / np.count_nonzero(np.bincount(rows))

    def train_share(self, n_splits: int) -> float:
        """The mean share of the rows that the first splits train on."""
        if not self.scheme.splits:
            return 1 - 1 / self.n_folds
        sizes = [len(split.train) for split in self.splits[:n_splits]]
        return float(np.mean(sizes)) / self.data.n_rows

    @cached_property
    def blocks(self) -> list[Split]:
        """What a closed form leaves out when the rows are not exchangeable."""
        groups = self.scheme.groups
        if self.scheme.splits or groups is None:
            return self.splits
        ends = np.cumsum(np.bincount(groups))[:-1]
        members = np.split(np.argsort(groups, kind="stable"), ends)
        return [Split(len(groups), rows) for rows in members]

    @cached_property
    def closed_rows(self) -> Array:
        """The rows that a closed form predicts, in its order."""
        if self.is_exchangeable:
            return np.flatnonzero(self.target.counts)
        return np.concatenate([block.test for block in self.blocks])

    @cached_property
    def closed_parts(self) -> list[Array]:
        """For each split of the first pass, the positions of its rows in `closed_rows`."""
        splits = self.splits[: self.n_folds]
        if self.scheme.unit == "splits":
            ends = np.cumsum([len(split.test) for split in splits])
            return np.split(np.arange(ends[-1]), ends[:-1])
        position = np.full(self.data.n_rows, -1)
        position[self.closed_rows] = np.arange(len(self.closed_rows))
        parts = (position[split.test] for split in splits)
        return [part[part >= 0] for part in parts]

    @cached_property
    def clusters(self) -> Array:
        """Each row's cluster. Standard errors take the clusters to be independent.

        They are sets of rows, or of groups if there are any. Other dependent rows are
        taken in runs of ``m^(1/3)`` of the m test rows, as in the method of batch means.
        """
        n_rows, groups = self.data.n_rows, self.scheme.groups
        if groups is None and not self.is_exchangeable:
            tested = np.unique(self.closed_rows)
            length = max(round(len(tested) ** (1 / 3)), len(tested) // MAX_CLUSTERS + 1)
            return np.searchsorted(tested, np.arange(n_rows)) // length
        units = np.arange(n_rows) if groups is None else groups
        shuffled = np.random.default_rng(self.scheme.seed).permutation(units.max() + 1)
        return shuffled[units] % MAX_CLUSTERS


def dealt_splits(
    target: Target, n_folds: int, seed: int, groups: Array | None = None
) -> list[Split]:
    """Deal rows or groups out in the order of y, so that every fold spans its range.

    A row of zero weight, or the only row of its class, is never left out, unless its
    group is. With fewer rows or groups than `n_folds`, each is a fold.
    """
    y, rng = target.y.reshape(len(target.y), -1), np.random.default_rng(seed)
    can_leave = target.counts > 0
    if groups is not None:
        sums = [np.bincount(groups, column) for column in y.T]
        y = np.column_stack(sums) / np.bincount(groups)[:, None]
        can_leave = np.bincount(groups, can_leave) > 0
    elif target.classes:
        can_leave &= y @ (can_leave @ y < 2) == 0
    units = np.flatnonzero(can_leave)
    if len(units) < 2:
        raise ValueError(
            "There are too few rows to refit the model without some of them: it needs "
            "more than 1 sample, and for a classifier two rows of one class."
        )
    n_folds, splits = min(n_folds, len(units)), []
    for _ in range(N_REPEATS):
        ordered = units[np.lexsort([rng.random(len(units)), *y[units].T])]
        folds = np.tile(np.arange(n_folds), (-(-len(units) // n_folds), 1))
        if not target.classes:  # classes keep a fixed cycle, which spreads a rare one
            folds = rng.permuted(folds, axis=1)
        fold_of = np.full(len(y), -1)
        fold_of[ordered] = folds.ravel()[: len(units)]
        fold_of = fold_of if groups is None else fold_of[groups]
        splits += [
            Split(len(fold_of), np.flatnonzero(fold_of == fold))
            for fold in range(n_folds)
        ]
    return splits
