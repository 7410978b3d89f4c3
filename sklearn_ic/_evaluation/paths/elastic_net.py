"""Lasso and elastic net: the estimator's own solver, on the data's p + 1 row summary.

Each alpha starts from zero, as a plain fit does, which costs little on so few rows. Sparse
and wide data have no such summary, and are warm started.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils import check_array

from ..._fit.report import Needs
from ..._fit.status import UNCONVERGED
from ..._likelihood.target import Target
from ..._linalg import Array
from ..._linalg.design import Design
from ..._linalg.hat import Hat, inverse_root, linear_hat
from ..._linalg.least_squares import compressed
from ...rules._hat_trace import describe_active
from .protocol import Declined, Described, Job, serve
from .warm_start import WarmStartPath


def _lengths(rows: Array) -> Array:
    return np.einsum("ij,ij->j", rows, rows)


class _ActiveHats:
    """The hat matrices of many active sets, with columns in their order of entry."""

    def __init__(self, design: Design, active: Array) -> None:
        self.design = design
        entries = active.sum(axis=0)
        self.order = np.argsort(-entries, kind="stable")[: np.count_nonzero(entries)]
        self.gram = design.gram[np.ix_(self.order, self.order)]
        self.root = inverse_root(self.gram)
        self.share = design.intercept / design.total

    @cached_property
    def columns(self) -> Array:
        """One row for each centred column."""
        return self.design.X.T[self.order] - self.design.mean[self.order, None]

    @cached_property
    def basis(self) -> Array:
        """Orthonormal rows, of which the first m span the first m columns."""
        assert self.root is not None
        return self.root.T @ self.columns

    @cached_property
    def running(self) -> Array:
        running = np.square(self.basis)
        for row in range(1, len(running)):
            running[row] += running[row - 1]
        return running

    @cached_property
    def axes(self) -> tuple[Array, Array]:
        return np.linalg.eigh(self.gram)

    @cached_property
    def rotated(self) -> tuple[Array, Array]:
        """The rows in the principal axes of all the columns, and their squares.

        Single precision leaves six digits of a leverage, which is ample for one Newton
        step. The unit is the root of the largest eigenvalue, so that nothing overflows.
        """
        values, vectors = self.axes
        z = ((vectors.T / np.sqrt(values[-1])) @ self.columns).astype(np.float32)
        return z, z * z

    def hat(self, active: Array, ridge: float) -> Hat:
        inside = np.flatnonzero(active[self.order])
        if len(inside) and not ridge and self.root is not None:
            return Hat(
                len(inside) + self.design.intercept, partial(self._projection, inside)
            )
        if ridge and len(inside) > 0.6 * len(self.order):
            values = self.axes[0] + ridge
            if values[0] > 1e-5 * values[-1]:
                return self._all_but(
                    np.flatnonzero(~active[self.order]), 1 / values, ridge
                )
        penalised = self.gram[np.ix_(inside, inside)] + ridge * np.eye(len(inside))
        root = inverse_root(penalised) if len(inside) else None
        if root is None:
            design = self.design
            return linear_hat(
                Design(design.X[:, active], design.weights, design.intercept), ridge
            )
        df = len(inside) - ridge * np.sum(root * root) + self.design.intercept
        # Zeros for the few skipped columns cost less than a copy of the others.
        padded = np.zeros((len(inside), inside[-1] + 1))
        padded[:, inside] = root.T
        return Hat(
            df, lambda: self.share + _lengths(padded @ self.columns[: inside[-1] + 1])
        )

    def _all_but(self, outside: Array, inverse: Array, ridge: float) -> Hat:
        """Start from the ridge fit of all the columns, and take a few out."""
        root = np.sqrt(inverse)
        lost = np.linalg.qr((self.axes[1][outside] * root).T)[0].T * root
        trace = inverse.sum() - np.sum(lost * lost)

        def influence() -> Array:
            (z, squares), unit = self.rotated, self.axes[0][-1]
            of_all = (inverse * unit).astype(np.float32) @ squares
            of_lost = _lengths((lost * np.sqrt(unit)).astype(np.float32) @ z)
            return self.share + (of_all - of_lost).astype(float)

        return Hat(
            len(inverse) - len(outside) - ridge * trace + self.design.intercept,
            influence,
        )

    def _projection(self, inside: Array) -> Array:
        assert self.root is not None
        size = inside[-1] + 1
        influence = self.running[size - 1] + self.share
        if size > len(inside):
            # Take out the directions that only the skipped columns supply.
            skipped = np.setdiff1d(np.arange(size), inside, assume_unique=True)
            lost = np.linalg.qr(self.root[skipped, :size].T)[0].T
            influence -= _lengths(lost @ self.basis[:size])
        return influence


def _has_summary(job: Job) -> bool:
    job.check()
    model, design = job.model, job.data.design(job.model.fit_intercept)
    if model.selection != "cyclic" or not isinstance(model.precompute, bool):
        raise Declined
    is_tall = design.n_rows > design.n_columns and not design.is_sparse
    return is_tall and job.data.target(model).y.ndim == 1


def _solve(job: Job) -> tuple[Array, Array, Array]:
    """The coefficients, (alphas, p), the intercepts, and which fits converged."""
    model, data = job.model, job.data
    design, target = data.design(model.fit_intercept), data.target(model)
    centre = target.mean * model.fit_intercept
    small = np.asfortranarray(compressed(design, target.y - centre))
    options = {
        name: getattr(model, name)
        for name in ("l1_ratio", "tol", "max_iter", "positive")
    }
    coefs, n_iters = (
        np.empty((len(job.values), design.n_columns)),
        np.empty(len(job.values)),
    )
    with config_context(skip_parameter_validation=True):
        for position, alpha in enumerate(job.values):
            _, coef, _, n_iter = model.path(
                small[:, :-1],
                small[:, -1],
                alphas=[alpha * design.total / len(small)],
                precompute=False,
                check_input=False,
                return_n_iter=True,
                **options,
            )
            coefs[position], n_iters[position] = coef[:, 0], n_iter[0]
    return coefs, centre - coefs @ design.mean, n_iters < model.max_iter


class ElasticNetPath(WarmStartPath):
    min_length = 2

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        if not _has_summary(job):
            return super().predict(job, X, target)
        coefs, intercepts, _ = _solve(job)
        return list(coefs @ check_array(X).T + intercepts[:, None])

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        if not _has_summary(job):
            yield from super().describe(job, needs)
            return
        coefs, intercepts, has_converged = _solve(job)
        design = job.data.design(job.model.fit_intercept)
        hats = _ActiveHats(design, coefs != 0)
        for position, (alpha, coef) in enumerate(zip(job.values, coefs, strict=True)):
            if position % 16 == 0:
                fitted = coefs[position : position + 16] @ design.X.T
            hat = hats.hat(coef != 0, design.total * alpha * (1 - job.model.l1_ratio))
            described = describe_active(
                [hat], coef, fitted[position % 16] + intercepts[position]
            )
            if not has_converged[position]:
                described.flag = UNCONVERGED
            yield [position], described


serve(ElasticNetPath(), "Lasso", "ElasticNet")
