"""Trees: one unpruned tree contains the tree of every ``ccp_alpha``."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._fit.description import Description
from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from .protocol import Declined, Described, Job, Path, serve


class _Nodes:
    """A fitted tree, laid out for passes up and down it."""

    def __init__(self, job: Job, target: Target) -> None:
        if target.n_outputs > 1 or job.data.target(job.model).n_free != target.n_free:
            raise Declined
        self.model = job.fit(ccp_alpha=0.0)
        tree = self.model.tree_
        self.left, self.right = tree.children_left, tree.children_right
        self.values = tree.value.reshape(-1, *target.y.shape[1:])
        self.risk = (
            tree.impurity
            * tree.weighted_n_node_samples
            / tree.weighted_n_node_samples[0]
        )
        #: The nodes that split, level by level from the root.
        self.levels: list[Array] = []
        nodes = np.zeros(1, int)
        while len(nodes := nodes[self.left[nodes] >= 0]):
            self.levels.append(nodes)
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])

    def leaves_at(self, ccp_alpha: float) -> Array:
        """For each node, the leaf that holds it after minimal cost-complexity pruning."""
        cost, splits = self.risk + ccp_alpha, self.left >= 0
        is_tied = np.zeros(len(cost), bool)
        for nodes in reversed(self.levels) if ccp_alpha else ():
            below = cost[self.left[nodes]] + cost[self.right[nodes]]
            splits[nodes] = below < cost[nodes]
            is_tied[nodes] = np.abs(below - cost[nodes]) <= 1e-12 * self.risk[0]
            cost[nodes] = np.minimum(below, cost[nodes])
        leaf = np.arange(len(cost))
        for nodes in self.levels:
            is_reached = leaf[nodes] == nodes
            if np.any(is_tied[nodes] & is_reached):
                raise Declined  # round-off decides whether the estimator prunes here
            pruned = nodes[~(splits[nodes] & is_reached)]
            leaf[self.left[pruned]] = leaf[self.right[pruned]] = leaf[pruned]
        return leaf


class PruningPath(Path):
    parameter, is_nested = "ccp_alpha", True

    def accepts(self, value: Any) -> bool:
        return super().accepts(value) or value == 0

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        nodes = _Nodes(job, target)
        reached = nodes.model.apply(X)
        return [nodes.values[nodes.leaves_at(alpha)[reached]] for alpha in job.values]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        target = job.data.target(job.model)
        nodes = _Nodes(job, target)
        reached = nodes.model.apply(job.data.X)
        for position, alpha in enumerate(job.values):
            leaf = nodes.leaves_at(alpha)
            min_df = len(np.unique(leaf[nodes.left < 0])) * target.n_free
            yield (
                [position],
                Description(prediction=nodes.values[leaf[reached]], min_df=min_df),
            )


serve(PruningPath(), "DecisionTreeRegressor", "DecisionTreeClassifier")
