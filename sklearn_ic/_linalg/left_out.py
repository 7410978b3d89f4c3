"""A ridge fit without a block of rows, from the decomposition of all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from . import Array
from .design import Design
from .spectrum import Spectrum, decompose

#: Below this eigenvalue of ``I - H``, its inverse is a ratio of rounding errors.
_MIN_EIGENVALUE = 1e-9


@dataclass(frozen=True, eq=False)
class Split:
    """The rows that one fit predicts, and those that it is fitted on."""

    n_rows: int
    test: Array
    #: None for all the other rows, which would take n^2 memory over n splits.
    listed_train: Array | None = None

    @property
    def train(self) -> Array:
        if self.listed_train is not None:
            return self.listed_train
        return np.flatnonzero(np.bincount(self.test, minlength=self.n_rows) == 0)


def left_out_predictions(
    spectrum: Spectrum, y: Array, weights: Array, ridges: Array, splits: Sequence[Split]
) -> list[Array | None]:
    """For each ridge, every split's predictions of its test rows, joined in order.

    A ridge gets None if some split's training rows do not determine its fit.
    """
    if not weights.all():  # a spectrum need not hold the coordinates of such rows
        return [None] * len(ridges)
    smoother = _Smoother(spectrum, y.reshape(len(y), -1), weights, ridges)
    joined = np.concatenate([smoother.predict(split) for split in splits], axis=1)
    return [
        None if np.isnan(values).any() else values.reshape(-1, *y.shape[1:])
        for values in joined
    ]


class _Smoother:
    """Predictions have the shape (ridges, rows, outputs), with NaN where undetermined."""

    def __init__(
        self, spectrum: Spectrum, y: Array, weights: Array, ridges: Array
    ) -> None:
        self.spectrum, self.y, self.weights, self.ridges = spectrum, y, weights, ridges
        self.z = np.vstack([block for _, block in spectrum.blocks()])
        self.inverse = spectrum.inverse(ridges)
        self.centre, self.on_axes = _solution(spectrum, y, weights, ridges)

    def predict(self, split: Split) -> Array:
        """Solve in the space of the test rows or of the columns, whichever is cheaper."""
        (n, rank), m = self.z.shape, len(split.test)
        side = min(n - m, rank)
        by_rows = len(self.ridges) * m * m * (2 * rank + m)
        by_columns = (n - m) * rank * side + 10 * side**3
        if split.listed_train is None and by_rows < by_columns:
            return self._from_residuals(split.test)
        return self._from_training_rows(split)

    def _from_residuals(self, rows: Array) -> Array:
        """``y - (I - H)^-1 r``, for the rows' block H of the hat matrix and residuals r."""
        z, root = self.z[rows], np.sqrt(self.weights[rows])[:, None]
        residuals = root * (self.y[rows] - self.centre - _times(z, self.on_axes))
        z *= root
        errors = self._by_series(z, root, residuals)
        if errors is None:
            errors = self._by_solving(z, root, residuals)
        return self.y[rows] - errors / root

    def _by_series(self, z: Array, root: Array, residuals: Array) -> Array | None:
        """``r + H r + H^2 r + ...``, if a small block converges sooner than a solve would."""
        share = self.spectrum.intercept_influence
        trace = np.einsum("ij,ij->j", z, z) @ self.inverse + share * np.sum(root**2)
        if len(z) < 16 or trace.max() > 0.9:  # the trace bounds each eigenvalue
            return None
        total = term = residuals.transpose(1, 0, 2).reshape(len(z), -1)
        inverse = np.repeat(self.inverse, residuals.shape[2], axis=1)
        limit = 1e-13 * np.abs(total).max(axis=0)
        for _ in range(len(z) // 3):
            term = z @ (inverse * (z.T @ term)) + root * (share * root.T @ term)
            total = total + term
            if np.all(np.abs(term) <= limit):
                return total.reshape(len(z), len(self.ridges), -1).transpose(1, 0, 2)
        return None

    def _by_solving(self, z: Array, root: Array, residuals: Array) -> Array:
        hats = (self.inverse.T[:, None] * z).reshape(-1, z.shape[1]) @ z.T
        hats = hats.reshape(len(self.ridges), len(z), len(z))
        hats += self.spectrum.intercept_influence * root * root.T
        is_singular = np.einsum("ijj->i", hats) > 1 - _MIN_EIGENVALUE
        rest = np.subtract(np.eye(len(z)), hats, out=hats)
        if is_singular.any():  # the least ridge has the largest eigenvalues
            is_singular &= _is_singular(rest[self.ridges.argmin()])
            is_singular[is_singular] = _is_singular(rest[is_singular])
            rest[is_singular], residuals[is_singular] = np.eye(len(z)), np.nan
        return np.linalg.solve(rest, residuals)

    def _from_training_rows(self, split: Split) -> Array:
        train = split.train
        if not self.z.shape[1]:  # every column is constant
            mean = np.average(self.y[train], axis=0, weights=self.weights[train])
            return np.tile(
                mean * self.spectrum.intercept, (len(self.ridges), len(split.test), 1)
            )
        design = Design(self.z[train], self.weights[train], self.spectrum.intercept)
        spectrum = decompose(design, self.ridges.min())
        centre, on_axes = _solution(
            spectrum, self.y[train], design.weights, self.ridges
        )
        coefs = spectrum.coefficients(on_axes.reshape(-1, prod(on_axes.shape[1:])))
        coefs = coefs.reshape(-1, *on_axes.shape[1:])
        predictions = centre + _times(self.z[split.test] - design.mean, coefs)
        # Without a ridge, the training rows must span what all the rows do.
        kept = spectrum.values / self.spectrum.values[: len(spectrum.values)]
        if len(kept) < self.z.shape[1] or kept.min() < _MIN_EIGENVALUE:
            predictions[self.ridges == 0] = np.nan
        return predictions


def _solution(
    spectrum: Spectrum, y: Array, weights: Array, ridges: Array
) -> tuple[Array, Array]:
    """The mean of y if there is an intercept, and coefficients (axes, ridges, outputs)."""
    centre = np.average(y, axis=0, weights=weights) * spectrum.intercept
    projected = spectrum.project(weights[:, None] * (y - centre))
    return centre, spectrum.inverse(ridges)[:, :, None] * projected[:, None]


def _times(rows: Array, coefs: Array) -> Array:
    return np.tensordot(rows, coefs, 1).transpose(1, 0, 2)


def _is_singular(matrices: Array) -> Array:
    return np.linalg.eigvalsh(matrices)[..., 0] < _MIN_EIGENVALUE
