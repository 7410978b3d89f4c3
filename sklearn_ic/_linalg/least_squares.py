"""Least squares on many subsets of columns, from one factorisation."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from . import Array
from .design import Design
from .hat import inverse_root

#: A unit column that others explain to within this length adds no rank.
NEGLIGIBLE = 1e-9
#: A batch of matrices is worked through in parts of about this many cells.
_BATCH_CELLS = 250_000
#: From this many columns, one QR factorisation is quicker than a step for each.
_MIN_BLOCK_WIDTH = 8


def compressed(design: Design, y: Array) -> Array:
    """At most p + q rows whose columns have the inner products of those of [X, y]."""
    y = y.reshape(len(y), -1)
    if not design.is_wide:
        weighted = design.weights[:, None] * y
        cross = design.transposed_times(weighted)
        gram = np.block([[design.gram, cross], [cross.T, y.T @ weighted]])
        if inverse_root(gram) is not None:
            return np.linalg.cholesky(gram).T
    both = Design(np.column_stack([design.X, y]), design.weights, design.intercept)
    return both.triangle()


def unit_scales(design: Design, small: Array) -> Array:
    """The factor that gives each compressed column length 1; 0 for a constant one."""
    lengths = np.linalg.norm(small, axis=0)
    # What is left of a constant column after centring is round-off.
    varies = lengths > 1e-12 * np.sqrt(design.total) * np.abs(design.mean)
    return np.divide(1, lengths, out=np.zeros(len(lengths)), where=varies)


def columns_of(terms: Sequence[Array], mask: Array) -> Array:
    """The columns of the terms that a mask selects."""
    return np.concatenate([np.empty(0, int), *compress(terms, mask)])


def _bases(blocks: Array) -> tuple[Array, Array]:
    """Orthonormal columns that span each block's rows, zero past its rank; and the ranks."""
    q, r = np.linalg.qr(blocks.transpose(0, 2, 1))
    counts = np.abs(np.diagonal(r, axis1=1, axis2=2)) > NEGLIGIBLE
    is_deficient = ~counts.all(axis=1)
    if is_deficient.any():
        left, singular, _ = np.linalg.svd(r[is_deficient], full_matrices=False)
        counts[is_deficient] = singular > NEGLIGIBLE
        q[is_deficient] = q[is_deficient] @ (left * counts[is_deficient, None])
    return q, counts.sum(axis=1)


def _eliminate(states: Array, width: int) -> tuple[Array, Array]:
    """Project the first rows out of the rest, in each of a batch of matrices."""
    if width >= _MIN_BLOCK_WIDTH:
        (basis, rank), rest = _bases(states[:, :width]), states[:, width:]
        return rest - rest @ basis @ basis.transpose(0, 2, 1), rank
    rank = np.zeros(len(states), int)
    for _ in range(width):
        first, states = states[:, 0], states[:, 1:]
        length = np.einsum("ij,ij->i", first, first)
        counts = length > NEGLIGIBLE**2
        share = (
            np.einsum("ikj,ij->ik", states, first)
            * (counts / (length + ~counts))[:, None]
        )
        states = states - share[:, :, None] * first[:, None]
        rank += counts
    return states, rank


def _residuals(x: Array, y: Array) -> tuple[Array, Array]:
    """The residual cross-products of y on each of a batch of designs, and their ranks."""
    both = np.concatenate([x, np.broadcast_to(y, (len(x), *y.shape))], axis=1)
    left, rank = _eliminate(both, x.shape[1])
    return left @ left.transpose(0, 2, 1), rank


class _Branches(NamedTuple):
    """Subsets whose first `depth` terms are decided, with one state for each such choice."""

    depth: int
    #: The residuals of the undecided columns and of y: (states, columns + outputs, length).
    states: Array
    ranks: Array
    #: The numbers of the subsets, and the state of each.
    subsets: Array
    state_of: Array

    def halves(self) -> Iterator[_Branches]:
        middle = len(self.states) // 2
        for first, last in ((middle, len(self.states)), (0, middle)):
            inside = (first <= self.state_of) & (self.state_of < last)
            yield _Branches(
                self.depth,
                self.states[first:last].copy(),
                self.ranks[first:last],
                self.subsets[inside],
                self.state_of[inside] - first,
            )

    def decided(self, has_term: Array, width: int) -> _Branches:
        """Decide the next term, whose columns are the first `width` rows of each state."""
        states = self.states
        if states.shape[2] > 1.5 * states.shape[1] + 16:
            # Shorter rows with the same inner products.
            triangles = np.linalg.qr(states.transpose(0, 2, 1), mode="r")
            states = np.asarray(triangles).transpose(0, 2, 1)
        branch = self.state_of + len(states) * has_term
        taken = np.bincount(branch, minlength=2 * len(states)) > 0
        out, within = taken.reshape(2, -1)
        reduced, gained = _eliminate(states[within], width)
        return _Branches(
            self.depth + 1,
            np.concatenate([states[out, width:], reduced]),
            np.concatenate([self.ranks[out], self.ranks[within] + gained]),
            self.subsets,
            (np.cumsum(taken) - 1)[branch],
        )


class SubsetFits:
    """The residuals of y on any set of terms, each term being some columns."""

    def __init__(self, design: Design, y: Array, terms: Sequence[Array]) -> None:
        self.terms, self.widths = terms, np.array([len(term) for term in terms], int)
        small, p = compressed(design, y), design.n_columns
        scale = unit_scales(design, small[:, :p])
        #: One row for each column of X, of unit length, and one for each output.
        self.x, self.y = (small[:, :p] * scale).T.copy(), small[:, p:].T.copy()

    def columns(self, mask: Array) -> Array:
        return columns_of(self.terms, mask)

    def squares(self, masks: Array) -> tuple[Array, Array]:
        """Residual cross-products and ranks. Subsets that begin alike share the work."""
        used = np.asarray(masks.any(axis=0))
        if used.sum() > 20 and len(masks) > 2 * used.sum():
            return self._apart(masks)
        # The states double at each term, so the widest go while the states are few.
        order = np.flatnonzero(used)[np.argsort(-self.widths[used], kind="stable")]
        rows = [*(self.x[self.terms[term]] for term in order), self.y]
        n, q = len(masks), len(self.y)
        squares, ranks = np.empty((n, q, q)), np.empty(n, int)
        pending = [
            _Branches(
                0,
                np.vstack(rows)[None],
                np.zeros(1, int),
                np.arange(n),
                np.zeros(n, int),
            )
        ]
        while pending:
            part = pending.pop()
            if part.depth == len(order):
                products = np.einsum("ikj,ilj->ikl", part.states, part.states)
                squares[part.subsets] = products[part.state_of]
                ranks[part.subsets] = part.ranks[part.state_of]
            elif part.states.size > _BATCH_CELLS and len(part.states) > 1:
                pending.extend(part.halves())
            else:
                term = order[part.depth]
                pending.append(
                    part.decided(masks[part.subsets, term], self.widths[term])
                )
        return squares, ranks

    def exhaustive_cost(self) -> float:
        """About how many multiplications `squares` takes for all the subsets."""
        undecided = np.cumsum(np.sort(self.widths), dtype=float)[::-1]
        return float(2.0 ** np.arange(len(undecided)) @ undecided**3)

    def _apart(self, masks: Array) -> tuple[Array, Array]:
        """Many subsets of many terms have little in common: batch them by size."""
        sizes, q = np.einsum("ij,j->i", masks, self.widths), len(self.y)
        squares, ranks = np.empty((len(masks), q, q)), np.empty(len(masks), int)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            cells = len(alike) * ((size + q) * self.y.shape[1] + len(self.x) // 8)
            n_parts = min(1 + cells // _BATCH_CELLS, len(alike))
            for rows in np.array_split(alike, n_parts):
                chosen = np.repeat(masks[rows], self.widths, axis=1)
                columns = np.nonzero(chosen)[1].reshape(len(rows), size)
                squares[rows], ranks[rows] = _residuals(self.x[columns], self.y)
        return squares, ranks

    def beyond(self, mask: Array) -> tuple[Array, Array, int]:
        """What a subset leaves unexplained of each column and of y, and its rank."""
        (basis,), (rank,) = _bases(self.x[self.columns(mask)][None])
        x, y = (part - part @ basis @ basis.T for part in (self.x, self.y))
        return x, y, int(rank)

    def one_step(self, centre: Array, masks: Array) -> tuple[Array, Array]:
        """As `squares`, for subsets that differ from `centre` by one term."""
        x, y, rank = self.beyond(centre)
        changed = (masks != centre).argmax(axis=1)
        widths = self.widths[changed]
        squares, ranks = (
            np.empty((len(masks), len(y), len(y))),
            np.empty(len(masks), int),
        )
        inside, drops = self.columns(centre), centre[changed]
        root = inverse_root(self.x[inside] @ self.x[inside].T) if drops.any() else None
        if root is None and drops.any():
            squares[drops], ranks[drops] = self.squares(masks[drops])
        for width in set(widths):
            for is_drop in (False, True) if root is not None else (False,):
                rows = np.flatnonzero((widths == width) & (drops == is_drop))
                columns = np.array([self.terms[t] for t in changed[rows]], int).reshape(
                    -1, width
                )
                if root is not None and is_drop:
                    # In the subset's own orthonormal axes, these rows of the inverse
                    # factor span what only the dropped term supplies.
                    position = np.searchsorted(inside, columns)
                    lost = np.linalg.qr(root[position].transpose(0, 2, 1))[0]
                    part = (self.y @ self.x[inside].T @ root) @ lost
                    squares[rows], ranks[rows] = (
                        y @ y.T + part @ part.transpose(0, 2, 1),
                        rank - width,
                    )
                else:
                    squares[rows], gained = _residuals(x[columns], y)
                    ranks[rows] = rank + gained
        return squares, ranks
