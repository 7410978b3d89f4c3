"""Decision trees: each split is priced by the search that found it.

A split that lowers the sum of squares by G, in a node where the best split of pure
noise would lower it by E, is taken to owe the share ``E / (t G + E)`` of that to
luck. The trust t is twice the share of the variance that is known to be signal,
from the pilot model or from the best split. Luck counts twice on new rows: the gain
is lost, and the step adds as much error. This needs no refit, and is a heuristic of
this package.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtri, entr

from .._maths import Array
from .._maths.description import Description
from ._data import Data
from ._pilot import pilot_for
from ._registry import rule_for


def can_price(model: Any) -> bool:
    """Whether each node holds the plain mean of its rows, after a full search."""
    return (
        model.n_outputs_ == 1
        and model.splitter == "best"
        and model.criterion != "absolute_error"
        and model.monotonic_cst is None
        and getattr(model, "class_weight", None) is None
    )


def _cut_counts(data: Data) -> Array:
    """How many places each column can be cut at."""
    X = data.X
    if sparse.issparse(X):
        X = sparse.csc_array(X)
        return np.array(
            [len(np.unique(own)) for own in np.split(X.data, X.indptr[1:-1])]
        )
    ordered = np.sort(np.asarray(X, dtype=np.float32)[data.weights > 0], axis=0)
    return np.sum(ordered[1:] > ordered[:-1], axis=0)


class Nodes:
    """A fitted tree with one output, laid out for passes up and down it."""

    def __init__(self, model: Any, data: Data) -> None:
        self.model, self.data, self.tree = model, data, model.tree_
        self.left, self.right = self.tree.children_left, self.tree.children_right
        self.leaves, self.values = model.apply(data.X), self.tree.value[:, 0]
        #: The nodes that split, level by level from the root.
        self.levels: list[Array] = []
        nodes = np.zeros(1, int)
        while len(nodes := nodes[self.left[nodes] >= 0]):
            self.levels.append(nodes)
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])

    def splits_at(self, ccp_alpha: float) -> Array:
        """The nodes that minimal cost-complexity pruning would leave split."""
        share = self.tree.weighted_n_node_samples / self.tree.weighted_n_node_samples[0]
        cost, splits = self.tree.impurity * share + ccp_alpha, self.left >= 0
        for nodes in reversed(self.levels) if ccp_alpha else ():
            below = cost[self.left[nodes]] + cost[self.right[nodes]]
            splits[nodes] = below < cost[nodes]
            cost[nodes] = np.minimum(below, cost[nodes])
        for nodes in self.levels:
            for child in (self.left[nodes], self.right[nodes]):
                splits[child] &= splits[nodes]
        return splits

    def prediction(self, taken: Array) -> Array:
        """Each row's value when each split's step is taken by the given share."""
        means = self.values.copy()
        for nodes in self.levels:
            for child in (self.left[nodes], self.right[nodes]):
                step = self.values[child] - self.values[nodes]
                means[child] = means[nodes] + taken[nodes, None] * step
        return means[self.leaves]

    @cached_property
    def prices(self) -> tuple[Array, Array]:
        """The share of each split's gain that is luck, and its df if all of it is."""
        model, data, values = self.model, self.data, self.values
        target = data.target(model)
        residuals = target.y.reshape(data.n_rows, -1) - values[self.leaves]
        squares, sizes = (
            np.bincount(self.leaves, per_row, len(values)).astype(float)
            for per_row in (
                data.weights * np.sum(residuals**2, axis=1),
                target.counts,
            )
        )
        gains, weight = np.zeros(len(values)), self.tree.weighted_n_node_samples
        for nodes in reversed(self.levels):
            for child in (self.left[nodes], self.right[nodes]):
                gains[nodes] += weight[child] * np.sum(
                    (values[child] - values[nodes]) ** 2, axis=1
                )
                squares[nodes] += squares[child]
                sizes[nodes] += sizes[child]
            squares[nodes] += gains[nodes]

        least = model.min_samples_leaf
        least = least * data.n_rows if isinstance(least, float) else least
        # Neighbouring cuts are nearly the same test; this many count as independent.
        reach = 1 + np.log(np.maximum(sizes / least - 1, 1)) ** 2
        cuts = data.once("cuts", lambda: np.sort(_cut_counts(data)))
        fewer = np.searchsorted(cuts, reach)
        tests = np.append(0, np.cumsum(cuts))[fewer] + (len(cuts) - fewer) * reach
        tests = np.maximum(tests * model.max_features_ / len(cuts), 1)
        # The mean of the largest of so many chi-squares; for a single one, about 1.
        free = self._directions()
        largest = chdtri(free, 1 / (1.8 * tests + 1.35)) / free
        by_chance = largest * squares / np.maximum(sizes - 1, 1)
        beyond_chance = free[0] * np.max(gains - by_chance) / (squares[0] + 1e-300)
        trust = 2 * np.clip(max(beyond_chance, pilot_for(data, target).explained), 0, 1)
        return by_chance / (trust * gains + by_chance + 1e-300), largest

    def _directions(self) -> Array:
        """Over how many directions, in effect, each node's variance is spread."""
        if self.values.shape[1] < 3:
            return np.ones(len(self.values))
        second, third = (np.sum(self.values**power, axis=1) for power in (2, 3))
        return np.maximum(
            (1 - second) ** 2 / np.maximum(second - 2 * third + second**2, 1e-12), 1
        )

    def describe(self, ccp_alpha: float) -> Description:
        splits, target = self.splits_at(ccp_alpha), self.data.target(self.model)
        luck, most_df = self.prices
        fitted = self.prediction(splits).reshape(target.y.shape)
        # Steps are orthogonal, so giving up sqrt(2 luck) of each adds twice its luck.
        holdout = self.prediction(splits * (1 - np.sqrt(2 * luck))).reshape(
            fitted.shape
        )
        holdout -= (target.y - target.mean) / max(target.n_obs - 1, 1)
        if not target.classes:
            if self.data.family(self.model).positive:
                holdout = np.maximum(holdout, 0.01 * target.mean)
            return Description(
                prediction=fitted, holdout=holdout.copy, capacity=1 + most_df @ splits
            )
        # Squared error becomes log-likelihood at the rate that the root shows.
        added = np.sum(
            target.weights @ ((target.y - holdout) ** 2 - (target.y - fitted) ** 2)
        )
        rate = np.sum(entr(target.mean)) / np.sum(target.mean * (1 - target.mean))
        return Description(
            max(added * rate, 0),
            prediction=fitted,
            capacity=np.inf,
            df_method="estimated",
        )


@rule_for(
    "DecisionTreeRegressor",
    "DecisionTreeClassifier",
    how="the price of each split's search; perturbation for several outputs, "
    "medians or class weights",
    exactness="estimated",
)
def _tree(model: Any, data: Data) -> Description:
    return Nodes(model, data).describe(0) if can_price(model) else Description()
