"""A weighted, centred design matrix that is worked through in blocks."""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from . import Array, Matrix

_BLOCK_CELLS = 200_000


def row_slices(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Blocks of rows that fit the processor's cache, or else twice the Gram matrix."""
    size = max(_BLOCK_CELLS // max(n_columns, 100), 2 * n_columns)
    return (slice(start, start + size) for start in range(0, n_rows, size))


class Design:
    """The columns of X about their weighted means, if there is a free intercept."""

    def __init__(self, X: Matrix, weights: Array, intercept: bool) -> None:
        self.X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else X
        self.weights = weights
        self.intercept = intercept
        self.n_rows, self.n_columns = X.shape
        self.is_sparse = sparse.issparse(X)
        self.is_wide = self.n_columns > self.n_rows
        self.total = max(float(weights.sum()), 1e-300)
        self.root = np.sqrt(weights)
        self.is_weighted = bool(np.any(weights != 1))

    def row_slices(self) -> Iterator[slice]:
        return row_slices(self.n_rows, self.n_columns)

    @cached_property
    def mean(self) -> Array:
        if not self.intercept:
            return np.zeros(self.n_columns)
        if self.X.dtype == np.float64:
            return self.weights @ self.X / self.total
        parts = [self.weights[rows] @ self.X[rows] for rows in self.row_slices()]
        return np.sum(parts, axis=0) / self.total

    def centred(self, rows: slice = slice(None)) -> Array:
        block = self.X[rows]
        return (block.toarray() if self.is_sparse else block) - self.mean

    def weighted(self, rows: slice = slice(None)) -> Array:
        """Centred rows, each times the root of its weight."""
        block = self.centred(rows)
        if self.is_weighted:
            block *= self.root[rows, None]
        return block

    @cached_property
    def _can_centre_last(self) -> bool:
        """Whether subtracting the means after a product loses no digits that matter."""
        if self.is_sparse or self.X.dtype != np.float64 or not self.X.flags.forc:
            return self.is_sparse
        some = slice(None, None, max(self.n_rows // 64, 1))
        seen = self.weights[some] @ (self.X[some] - self.mean) ** 2
        return bool(
            np.all(self.weights[some].sum() * self.mean**2 <= 100 * seen)
            and self.weights[some].any()
        )

    def times(self, right: Array, rows: slice = slice(None)) -> Array:
        """The centred rows times a vector or matrix."""
        if not self._can_centre_last:
            return self.centred(rows) @ right
        product = (self.X if rows == slice(None) else self.X[rows]) @ right
        product -= self.mean @ right
        return product

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T  # a sparse matrix checks its format at each transposition

    def transposed_times(self, right: Array) -> Array:
        """The transposed centred matrix times a vector or matrix."""
        if self._can_centre_last:
            shift = np.multiply.outer(self.mean, right.sum(axis=0))
            return self._transposed @ right - shift
        return reduce(
            np.add, (self.centred(rows).T @ right[rows] for rows in self.row_slices())
        )

    @cached_property
    def gram(self) -> Array:
        """``X'WX``, columns by columns."""
        if self.is_sparse and self.X.nnz < 0.05 * self.n_rows * self.n_columns:
            raw = (self.X.T @ self.X.multiply(self.weights[:, None])).toarray()
            return raw - self.total * np.outer(self.mean, self.mean)
        gram = np.zeros((self.n_columns, self.n_columns))
        if self.is_sparse or not self._can_centre_last:
            for block in map(self.weighted, self.row_slices()):
                gram += block.T @ block
            return gram
        for rows in self.row_slices() if self.is_weighted else [slice(None)]:
            block = self.X[rows] * self.root[rows, None] if self.is_weighted else self.X
            gram += block.T @ block
        return gram - self.total * np.outer(self.mean, self.mean)

    def kernel(self) -> Array:
        """``X X'`` of the centred rows, without their weights; for wide designs only."""
        if not self.is_sparse:
            block = self.centred()
            return block @ block.T
        kernel, shift = (self.X @ self.X.T).toarray(), self.X @ self.mean
        kernel -= shift
        kernel -= (shift - self.mean @ self.mean)[:, None]
        return kernel

    def triangle(self) -> Array:
        """R of a QR factorisation, which keeps digits that the Gram matrix loses."""
        r = np.empty((0, self.n_columns))
        for block in map(self.weighted, self.row_slices()):
            r = np.asarray(np.linalg.qr(np.vstack([r, block]), mode="r"))
        return r

    def sizes(self) -> Array:
        """Each column's weighted norm before centring, which bounds its round-off."""
        return np.sqrt(self.gram.diagonal().clip(0) + self.total * self.mean**2)
