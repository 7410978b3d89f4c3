"""Ridge and kernel ridge: one decomposition, or one Krylov space, for every alpha."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ..._fit.cost import hat_operations, prefers_refits
from ..._fit.description import Description
from ..._fit.leverage import MAX_EXACT_LEVERAGE
from ..._fit.likelihood import Predictions
from ..._fit.report import Needs, basic_summary, leverage_sum
from ..._fit.summary import FitSummary
from ..._likelihood.target import Target, along_rows
from ..._linalg import Array, krylov
from ..._linalg.design import Design
from ..._linalg.hat import Hat, is_too_large, kernel_hat
from ..._linalg.left_out import Split, left_out_predictions
from ..._linalg.spectrum import Spectrum, decompose, decompose_kernel, weighted_kernel
from ...families import Gaussian
from ...rules._hat_trace import marginal_deviance, smoother
from ...rules._kernel_ridge import MIN_RIDGE_PER_TRACE, kernel_between
from ...rules._linear_model import DIRECT_SOLVERS
from .protocol import Declined, Described, Job, Path, declining_on, serve

#: The statistics that take each candidate's own rows.
_BY_ROW = {"marginal", "pearson", "score_trace"}
_AT_ONCE = 128
#: Where every row's prediction is needed, this many are held at a time.
_MAX_PREDICTIONS = 10_000_000
#: So few Cholesky factors of a kernel take less time than its eigenvectors.
_MAX_FACTORED = 4


class _Smoother:
    """A target in the coordinates of a spectrum."""

    def __init__(self, spectrum: Spectrum, target: Target) -> None:
        self.spectrum, self.target = spectrum, target
        self.centre = target.mean * spectrum.intercept
        self.y = target.y - self.centre
        self.projected = spectrum.project(along_rows(target.weights, self.y) * self.y)

    def on_axes(self, ridge: float) -> Array:
        return self.projected * along_rows(self.spectrum.inverse(ridge), self.projected)

    def describe(self, job: Job, needs: Needs, capacity: float) -> Iterator[Described]:
        ridges = np.array(job.values, dtype=float)
        is_plain = job.data.settings.family == "auto" and self.y.ndim == 1
        is_plain &= not (
            needs.holdout_predictions
            or needs.each_fit
            or needs.dependent
            or _BY_ROW & set(needs.statistics)
        )
        size = (
            _AT_ONCE if is_plain else min(_MAX_PREDICTIONS // self.y.size + 1, _AT_ONCE)
        )
        for start in range(0, len(ridges), size):
            positions = range(start, min(start + size, len(ridges)))
            if is_plain:
                yield positions, self._summary(ridges[positions], capacity, needs)
                continue
            descriptions = self._descriptions(ridges[positions], capacity)
            for position, described in zip(positions, descriptions, strict=True):
                yield [position], described

    def _summary(self, ridges: Array, capacity: float, needs: Needs) -> FitSummary:
        """What `Report` gives for each ridge, summed block by block over the rows."""
        target, spectrum = self.target, self.spectrum
        inverse = spectrum.inverse(ridges)
        on_axes = self.projected[:, None] * inverse
        squares, press, leverages, largest = np.zeros((4, len(ridges)))
        for rows, z in spectrum.blocks():
            # In place, since fresh blocks cost more than the arithmetic on them.
            squared = z @ on_axes
            squared -= self.y[rows, None]
            squares += target.weights[rows] @ np.square(squared, out=squared)
            if needs.holdout or "leverage_sum" in needs.statistics:
                h = np.square(z) @ inverse
                h += spectrum.intercept_influence
                h *= (target.precision[rows] * (target.counts[rows] > 0))[:, None]
                leverages += leverage_sum(target.counts[rows], h)
                largest = np.maximum(largest, h.max(axis=0))
                rest = np.maximum(
                    np.subtract(1, h, out=h), 1 - MAX_EXACT_LEVERAGE, out=h
                )
                squared /= np.square(rest, out=rest)
                press += target.weights[rows] @ squared
        family, is_exact = Gaussian(), largest <= MAX_EXACT_LEVERAGE
        deviance = -2 * family.from_squares(target, press).log_likelihood
        statistics = {"deviance": squares, "leverage_sum": leverages}
        profile = family.from_squares(target, squares)
        return replace(
            basic_summary(profile, spectrum.df(ridges), family, target, capacity),
            statistics={k: v for k, v in statistics.items() if k in needs.statistics},
            holdout_method=np.where(is_exact, "exact", "refit"),
            holdout_deviance=np.where(is_exact & needs.holdout, deviance, np.nan),
            default_criterion="aicc_loo",
            predictions=Predictions(family, target, None, None, False),
        )

    def _descriptions(self, ridges: Array, capacity: float) -> Iterator[Description]:
        spectrum, target = self.spectrum, self.target
        inverse = spectrum.inverse(ridges)
        on_axes = np.stack([self.on_axes(ridge) for ridge in ridges], axis=1)
        predictions = np.empty((len(ridges), *self.y.shape))
        influences = np.empty((len(ridges), len(self.y)))
        for rows, z in spectrum.blocks():
            predictions[:, rows] = (
                np.tensordot(z, on_axes, 1).swapaxes(0, 1) + self.centre
            )
            influences[:, rows] = (
                inverse.T @ np.square(z).T + spectrum.intercept_influence
            )

        @cache
        def left_out(splits: tuple[Split, ...]) -> list[Array | None]:
            return left_out_predictions(
                spectrum, target.y, target.weights, ridges, splits
            )

        def on_splits(position: int, splits: Sequence[Split]) -> Array | None:
            return left_out(tuple(splits))[position]

        for position, ridge in enumerate(ridges):
            hat = Hat(spectrum.df(ridge), influences[position].copy)
            prediction = predictions[position].copy()
            described = smoother([hat] * self.target.n_outputs, prediction, capacity)
            log_det = self.spectrum.log_determinant(ridge)
            marginal = partial(
                marginal_deviance, self.target, prediction, self.centre, log_det
            )
            described.statistics = {"marginal": marginal}
            described.on_splits = partial(on_splits, position)
            yield described


def _design(job: Job) -> Design:
    job.check()
    model, design = job.model, job.data.design(job.model.fit_intercept)
    exact = ("auto", "sparse_cg") if design.is_sparse else DIRECT_SOLVERS
    if model.positive or model.solver not in exact:
        raise Declined
    return design


def _sparse_coefficients(job: Job, design: Design) -> Iterator[Array]:
    """Follow the estimator's conjugate gradients, which stop each alpha at `tol`."""
    model, target = job.model, job.data.target(job.model)
    if model.max_iter is not None or target.y.ndim > 1:
        raise Declined
    b = design.root * (target.y - target.mean * model.fit_intercept)
    if not design.is_wide:
        b = design.transposed_times(design.root * b)
    operator = krylov.gram_operator(design)
    for start in range(0, len(job.values), _AT_ONCE):
        ridges = np.array(job.values[start : start + _AT_ONCE], dtype=float)
        for x in krylov.solve_shifted(operator, b, ridges, model.tol, 10 * len(b)):
            yield design.transposed_times(design.root * x) if design.is_wide else x


def _sparse_hats(job: Job, design: Design) -> list[Hat]:
    ridges, seed = np.array(job.values, float), job.data.settings.seed
    is_rough = prefers_refits(job.model, job.data, hat_operations(design), 1)
    if is_rough or is_too_large(design.X):
        dfs = krylov.estimate_df(design, ridges, seed, is_rough)
        return [Hat(df, None) for df in dfs]
    spectrum = decompose(design, ridges.min())
    pairs = zip(spectrum.df(ridges), spectrum.influence(ridges).T, strict=True)
    return [Hat(df, influence.copy) for df, influence in pairs]


class RidgePath(Path):
    parameter, is_smoother = "alpha", True

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        design, train = _design(job), job.data.target(job.model)
        if design.is_sparse:
            coefs = _sparse_coefficients(job, design)
        else:
            fit = _Smoother(decompose(design, min(job.values)), train)
            coefs = (fit.spectrum.coefficients(fit.on_axes(a)) for a in job.values)
        with declining_on(TypeError, ValueError):
            X = check_array(X, accept_sparse="csr")
        centre = train.mean * design.intercept
        return [X @ coef - design.mean @ coef + centre for coef in coefs]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        design, target = _design(job), job.data.target(job.model)
        capacity = design.n_columns + 1
        if not design.is_sparse:
            fit = _Smoother(decompose(design, min(job.values)), target)
            yield from fit.describe(job, needs, capacity)
            return
        if "marginal" in needs.statistics:
            raise Declined
        hats = _sparse_hats(job, design)
        for position, coef in enumerate(_sparse_coefficients(job, design)):
            prediction = design.times(coef) + target.mean * design.intercept
            yield [position], smoother([hats[position]], prediction, capacity)


def _kernel(job: Job) -> Array:
    """The estimator itself refuses a kernel of the wrong shape."""
    job.check()
    with declining_on(ValueError):
        kernel = kernel_between(job.model, job.data)
    is_square = kernel.shape == (job.data.n_rows,) * 2
    trace = job.data.weights @ kernel.diagonal() if is_square else np.inf
    if min(job.values) < MIN_RIDGE_PER_TRACE * trace:
        raise Declined
    return kernel


class KernelRidgePath(Path):
    parameter, is_smoother = "alpha", True

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        if len(job.values) <= _MAX_FACTORED:
            raise Declined
        values, vectors = np.linalg.eigh(
            weighted_kernel(_kernel(job), job.data.weights)
        )
        vectors *= np.sqrt(job.data.weights)[:, None]
        with declining_on(TypeError, ValueError):
            across = kernel_between(job.model, job.data, X) @ vectors
        projected = vectors.T @ job.data.target(job.model).y
        return [across / (values + alpha) @ projected for alpha in job.values]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        weights, target = job.data.weights, job.data.target(job.model)
        needs_spectrum = needs.dependent or "marginal" in needs.statistics
        if len(job.values) <= _MAX_FACTORED and not needs_spectrum:
            return _factored(_kernel(job), weights, target, job.values)
        # The estimator solves an indefinite kernel itself.
        with declining_on(ValueError, np.linalg.LinAlgError):
            spectrum = decompose_kernel(weighted_kernel(_kernel(job), weights), weights)
        return _Smoother(spectrum, target).describe(job, needs, np.inf)


def _factored(
    kernel: Array, weights: Array, target: Target, ridges: Sequence[float]
) -> Iterator[Described]:
    for position, ridge in enumerate(ridges):
        with declining_on(np.linalg.LinAlgError):
            hat, dual = kernel_hat(kernel, weights, ridge, target.y)
        if dual is None:
            raise Declined
        yield [position], smoother([hat] * target.n_outputs, kernel @ dual, np.inf)


serve(RidgePath(), "Ridge")
serve(KernelRidgePath(), "KernelRidge")
