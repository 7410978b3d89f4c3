"""Ridge and kernel ridge: one decomposition, or one Krylov space, for every alpha."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..._maths import Array, krylov
from ..._maths.description import MOST_LEVERAGE, Description, assemble, leverage_sum
from ..._maths.design import Design
from ..._maths.families import Gaussian
from ..._maths.hat import Hat, is_too_large
from ..._maths.spectrum import Spectrum, decompose, decompose_kernel, weighted_kernel
from ..._maths.summary import FitSummary
from ..._maths.target import Target, along_rows
from ...rules._explain import complete
from ...rules._kernel_ridge import training_kernel
from ...rules._linear_model import marginal_deviance, smoother
from .protocol import Declined, Job, Shared, linear_member, path_for

#: The statistics that take each candidate's own rows.
_BY_ROW = {"marginal", "pearson", "score_trace"}
_AT_ONCE = 128


class _Smoother:
    """A target in the coordinates of a spectrum."""

    def __init__(self, spectrum: Spectrum, target: Target) -> None:
        self.spectrum, self.target = spectrum, target
        self.centre = target.mean * spectrum.intercept
        self.y = target.y - self.centre
        self.projected = spectrum.project(along_rows(target.weights, self.y) * self.y)

    def on_axes(self, ridge: float) -> Array:
        return self.projected * along_rows(self.spectrum.inverse(ridge), self.projected)

    def results(
        self, job: Job, capacity: float, build: Callable[[Any], Any]
    ) -> Iterator[Shared]:
        ridges, request = np.array(job.values, dtype=float), job.request
        is_plain = job.data.family(job.model) == Gaussian() and self.y.ndim == 1
        for start in range(0, len(ridges), _AT_ONCE):
            positions = range(start, min(start + _AT_ONCE, len(ridges)))
            if is_plain and _BY_ROW.isdisjoint(request.needs) and not request.holdouts:
                yield (
                    positions,
                    self._sums(ridges[positions], capacity, request.needs),
                    build,
                )
                continue
            descriptions = self._descriptions(ridges[positions], capacity)
            for position, described in zip(positions, descriptions, strict=True):
                yield [position], complete(described, job.model, job.data), build

    def _sums(self, ridges: Array, capacity: float, needs: Any) -> FitSummary:
        """Add up each ridge's statistics block by block, with no array of n rows."""
        target, spectrum = self.target, self.spectrum
        inverse = spectrum.inverse(ridges)
        on_axes = self.projected[:, None] * inverse
        squares, press, leverages = np.zeros((3, len(ridges)))
        for rows, z in spectrum.blocks():
            # In place, since fresh blocks cost more than the arithmetic on them.
            squared = z @ on_axes
            squared -= self.y[rows, None]
            squares += target.weights[rows] @ np.square(squared, out=squared)
            if "loo" in needs or "leverage_sum" in needs:
                h = np.square(z) @ inverse
                h += spectrum.intercept_influence
                h *= target.precision[rows, None]
                leverages += leverage_sum(target.counts[rows], h)
                room = np.maximum(np.subtract(1, h, out=h), 1 - MOST_LEVERAGE, out=h)
                squared /= np.square(room, out=room)
                press += target.weights[rows] @ squared
        statistics = {
            "deviance": squares,
            "leverage_sum": leverages,
            "loo": -2 * Gaussian.from_squares(target, press).log_likelihood,
        }
        return assemble(
            Gaussian.from_squares(target, squares),
            spectrum.df(ridges),
            Gaussian(),
            target,
            {name: statistics[name] for name in needs if name in statistics},
            Description(capacity=capacity),
        )

    def _descriptions(self, ridges: Array, capacity: float) -> Iterator[Description]:
        z = np.vstack([block for _, block in self.spectrum.blocks()])
        squares = z * z
        for ridge in ridges:
            influence = (
                squares @ self.spectrum.inverse(ridge)
                + self.spectrum.intercept_influence
            )
            hat = Hat(self.spectrum.df(ridge), influence.copy)
            prediction = z @ self.on_axes(ridge) + self.centre
            described = smoother([hat] * self.target.n_outputs, prediction, capacity)
            log_det = self.spectrum.log_determinant(ridge)
            marginal = partial(
                marginal_deviance, self.target, prediction, self.centre, log_det
            )
            described.statistics = {"marginal": marginal}
            yield described


@path_for("Ridge", parameter="alpha")
def _ridge(job: Job) -> Iterator[Shared]:
    model, data = job.model, job.data
    design = data.design(model.fit_intercept)
    exact = ("auto", "sparse_cg") if design.is_sparse else ("auto", "cholesky", "svd")
    if model.positive or model.solver not in exact:
        raise Declined
    shell, target = job.shell(alpha=1e30), data.target(model)

    def built(alpha: float, coef: Array) -> Any:
        return linear_member(
            shell, coef.T, target.mean - design.mean @ coef, alpha=alpha
        )

    if design.is_sparse:
        return _conjugate_gradients(job, design, built)
    fit = _Smoother(decompose(design, min(job.values)), target)
    return fit.results(
        job,
        design.n_columns + 1,
        lambda alpha: built(alpha, fit.spectrum.coefficients(fit.on_axes(alpha))),
    )


def _conjugate_gradients(
    job: Job, design: Design, built: Callable[[float, Array], Any]
) -> Iterator[Shared]:
    """Follow the estimator's own solver, which stops each alpha at its tolerance."""
    model, data = job.model, job.data
    target = data.target(model)
    if (
        model.max_iter is not None
        or target.y.ndim > 1
        or "marginal" in job.request.needs
    ):
        raise Declined
    centre = target.mean * model.fit_intercept
    b = design.root * (target.y - centre)
    if not design.is_wide:
        b = design.transposed_times(design.root * b)

    def coefficients(x: Array) -> Array:
        return design.transposed_times(design.root * x) if design.is_wide else x

    def build(x: Array, alpha: float) -> Any:
        return built(alpha, coefficients(x))

    operator = krylov.gram_operator(design)
    for start in range(0, len(job.values), _AT_ONCE):
        ridges = np.array(job.values[start : start + _AT_ONCE], dtype=float)
        solutions = krylov.solve_shifted(operator, b, ridges, model.tol, 10 * len(b))
        hats = _sparse_hats(design, ridges, data.settings.seed)
        for position, (x, hat) in enumerate(zip(solutions, hats, strict=True), start):
            described = smoother(
                [hat], design.times(coefficients(x)) + centre, design.n_columns + 1
            )
            yield [position], complete(described, model, data), partial(build, x)


def _sparse_hats(design: Design, ridges: Array, seed: int) -> list[Hat]:
    if is_too_large(design.X):
        sizes = krylov.row_sizes(design)
        return [
            Hat(df, partial(krylov.spread_df, sizes, design.weights, df), exact=False)
            for df in krylov.estimate_df(design, ridges, seed)
        ]
    spectrum = decompose(design, ridges.min())
    pairs = zip(spectrum.df(ridges), spectrum.influence(ridges).T, strict=True)
    return [Hat(df, influence.copy) for df, influence in pairs]


@path_for("KernelRidge", parameter="alpha")
def _kernel_ridge(job: Job) -> Iterator[Shared]:
    model, data = job.model, job.data
    kernel = weighted_kernel(training_kernel(model, data), data.weights)
    if min(job.values) < 1e-11 * kernel.trace():
        raise Declined  # the answer then rests on eigenvalues that are round-off
    if model.kernel != "precomputed":
        job.shell()
    fit = _Smoother(decompose_kernel(kernel, data.weights), data.target(model))
    return fit.results(job, np.inf, lambda alpha: job.fit(alpha=alpha))
