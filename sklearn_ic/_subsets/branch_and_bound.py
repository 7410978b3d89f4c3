"""The provably best least-squares subset, for ``n ln RSS + penalty(size)``.

A node has kept some columns, dropped some, and fits the free ones too. Dropping a
set D of free columns raises its RSS by ``b_D' (V_DD)^-1 b_D``, where b holds the
coefficients and V is the inverse Gram matrix. That is at least the cost of D's
costliest column alone, and at least ``sum b_j^2 / s_j`` for any ``diag(s) >= V``. The
second bound adds up over columns, which is what prunes weak signals.
"""

from typing import NamedTuple

import numpy as np

from .._linalg import Array
from .._linalg.least_squares import SubsetFits
from .space import Space

_BATCH_CELLS = 400_000
# Nodes within round-off of the best are explored, so ties reach the shared ranking.
_SLACK = 1e-6


class OutOfBudget(Exception):
    """The tree has more nodes than the search may visit."""


class _Nodes(NamedTuple):
    inverse: Array
    coef: Array
    rss: Array
    #: The term of each free column, and the root's bound s on its variance.
    owner: Array
    ceiling: Array
    rank: Array
    #: The terms that are decided, directly or through the terms that need them.
    kept: Array
    dropped: Array

    def rows(self, which: Array | slice) -> _Nodes:
        return _Nodes(*(field[which] for field in self))


class BranchAndBound:
    """Collects every subset that improves on, or ties with, the best value so far."""

    def __init__(
        self,
        fits: SubsetFits,
        space: Space,
        penalty: Array,
        n_obs: float,
        floor: float,
        budget: float,
    ) -> None:
        """`penalty[rank, n_terms]` is +inf where a subset may not be chosen."""
        self.fits, self.space, self.penalty = fits, space, penalty
        self.n_obs, self.floor, self.budget = n_obs, floor, budget
        self.widths = fits.widths
        self.is_simple = not space.is_nested and bool(np.all(self.widths == 1))
        self.found: list[Array] = []
        self.best = np.inf

    def run(self, start: Array) -> Array:
        squares, rank = self.fits.squares(start)
        self._offer(start, squares[:, 0, 0], rank)
        pending = [(self.space.kept, np.zeros_like(self.space.kept))]
        while pending:
            pending.extend(self._root(*pending.pop()))
        return np.concatenate([start, *self.found])

    def _misfit(self, rss: Array) -> Array:
        return self.n_obs * np.log(np.maximum(rss, self.floor))

    def _offer(self, masks: Array, rss: Array, rank: Array) -> None:
        values = self._misfit(rss) + self.penalty[rank, masks.sum(axis=1)]
        self.best = min(self.best, values.min(initial=np.inf))
        self.found.append(masks[values <= self.best + _SLACK])

    def _spend(self, nodes: float) -> None:
        self.budget -= nodes
        if self.budget < 0:
            raise OutOfBudget

    def _root(self, kept: Array, dropped: Array) -> list[tuple[Array, Array]]:
        """Search below a node, or split it if its free columns are collinear."""
        self._spend(300)
        x, y, rank = self.fits.beyond(kept)
        free = ~kept & ~dropped
        self._offer(kept[None], np.sum(y * y)[None], np.array([rank]))
        if not free.any() or kept.sum() >= self.space.most:
            return []
        x, y = x[self.fits.columns(free)], y[0]
        owner = np.repeat(np.flatnonzero(free), self.widths[free])
        left, singular, axes = np.linalg.svd(x, full_matrices=len(x) > x.shape[1])
        along = axes[: len(singular)] @ y
        rss = np.sum((y - along @ axes[: len(singular)]) ** 2)
        if (
            self._misfit(rss) + self.penalty[rank:, kept.sum() :].min()
            > self.best + _SLACK
        ):
            return []
        if len(singular) < len(x) or singular[-1] < 1e-3:
            term, needs = owner[np.abs(left[:, -1]).argmax()], self.space.needs
            halves = [(kept | needs[term], dropped), (kept, dropped | needs[:, term])]
            return [(a, b) for a, b in halves if a.sum() <= self.space.most]
        inverse, coef = (left / singular**2) @ left.T, left @ (along / singular)
        spread = np.sqrt(inverse.diagonal())
        ceiling = np.linalg.eigvalsh(inverse / np.outer(spread, spread))[-1] * spread**2
        cheapest = self._cheapest(rank, int(kept.sum()), self.widths[free])
        stack = [
            _Nodes(
                *(
                    np.asarray(v)[None]
                    for v in (inverse, coef, rss, owner, ceiling, rank, kept, dropped)
                )
            )
        ]
        while stack:
            nodes = stack.pop()
            size = max(_BATCH_CELLS // nodes.inverse[0].size, 1)
            if len(nodes.rss) > size:
                # A copy, since a view would keep the whole batch in memory.
                stack.append(nodes.rows(np.arange(size, len(nodes.rss))))
                nodes = nodes.rows(slice(size))
            children = self._branch(nodes, cheapest)
            if not children.coef.shape[1]:
                self._offer(children.kept, children.rss, children.rank)
            elif len(children.rss):
                stack.append(children)
        return []

    def _cheapest(self, rank: int, n_terms: int, widths: Array) -> Array:
        """The least penalty at each rank, over the numbers of terms that can give it."""
        cheapest = np.full(len(self.penalty), np.inf)
        low, high = (
            np.cumsum([0, *np.sort(widths)[::step]]) + rank for step in (1, -1)
        )
        for extra, (first, last) in enumerate(zip(low, high, strict=True)):
            span = slice(first, last + 1)
            cheapest[span] = np.minimum(
                cheapest[span], self.penalty[span, n_terms + extra]
            )
        return cheapest

    def _branch(self, nodes: _Nodes, cheapest: Array) -> _Nodes:
        """Decide each node's costliest free column both ways; keep the live children."""
        inverse, coef, rss, owner, ceiling, rank, kept, dropped = nodes
        self._spend(len(rss) * max(inverse[0].size / 400, 0.25) + 50)
        each, diagonal = np.arange(len(rss)), np.einsum("ijj->ij", inverse)
        cost = coef**2 / diagonal
        if not self.is_simple:  # columns whose term is decided go first
            cost[np.take_along_axis(kept | dropped, owner, axis=1)] = np.inf
        pivot = cost.argmax(axis=1)
        term, pivot_coef, pivot_variance = (
            owner[each, pivot],
            coef[each, pivot],
            diagonal[each, pivot],
        )
        column = inverse[each, pivot]
        # The last free column takes the pivot's place.
        inverse[each, pivot] = inverse[:, -1]
        inverse[each, :, pivot] = inverse[:, :, -1]
        for part in (column, coef, owner, ceiling):
            part[each, pivot] = part[:, -1]
        inverse = inverse[:, :-1, :-1]
        column, coef, owner, ceiling = (
            part[:, :-1] for part in (column, coef, owner, ceiling)
        )
        diagonal, ratio = (
            np.einsum("ijj->ij", inverse),
            column / pivot_variance[:, None],
        )

        with_it = _Nodes(
            each,
            coef,
            rss,
            owner,
            ceiling,
            rank + 1,
            kept | self.space.needs[term],
            dropped,
        )
        alive = self._can_win(with_it, diagonal, cheapest) & ~dropped[each, term]
        with_it = with_it.rows(alive & (with_it.kept.sum(axis=1) <= self.space.most))
        without = _Nodes(
            each,
            coef - ratio * pivot_coef[:, None],
            rss + pivot_coef**2 / pivot_variance,
            owner,
            ceiling,
            rank,
            kept,
            dropped | self.space.needs.T[term],
        )
        alive = self._can_win(without, diagonal - ratio * column, cheapest)
        without = without.rows(alive & ~kept[each, term])
        # Until here the children held their parent's number in place of a matrix.
        children = _Nodes(*map(np.concatenate, zip(with_it, without, strict=True)))
        matrices, parents = inverse[children.inverse], without.inverse
        matrices[len(with_it.rss) :] -= ratio[parents, :, None] * column[parents, None]
        return children._replace(inverse=matrices)

    def _can_win(self, nodes: _Nodes, variance: Array, cheapest: Array) -> Array:
        squares, n_free = nodes.coef**2, nodes.coef.shape[1]
        rise = np.zeros((len(squares), n_free + 1))
        np.cumsum(np.sort(squares / nodes.ceiling, axis=1), axis=1, out=rise[:, 1:])
        np.maximum(rise[:, 1:], np.sort(squares / variance, axis=1), out=rise[:, 1:])
        # The largest RSS that would still win, at each rank.
        allowed = np.exp(np.minimum((self.best + _SLACK - cheapest) / self.n_obs, 700))
        allowed[allowed < self.floor] = -1
        sizes = nodes.rank[:, None] + np.arange(n_free, -1, -1)
        return np.any(nodes.rss[:, None] + rise <= allowed[sizes], axis=1)
