"""Generalised degrees of freedom: how far predictions follow a perturbed target.

Ye (1998), JASA 93, 120-131, for regression. For labels, Efron's (2004, JASA 99,
619-632) covariance penalty, with labels drawn from the pilot model.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._maths import Array
from .._maths.target import Target, along_rows
from ._data import Data, guarded, indicators
from ._family import needs_positive_target
from ._pilot import Pilot, pilot_for
from ._predictions import predictions

#: The draws when the user asks for this estimate by name.
THOROUGH_DRAWS = 30


@dataclass(frozen=True, eq=False)
class Draw:
    """One perturbed target: as ``fit`` takes it, and as the likelihood reads it."""

    y: Array
    target: Target
    #: The part of the change that has mean zero.
    noise: Array


@dataclass(frozen=True, eq=False)
class Perturbation:
    """Seeded draws, which all candidates on the same rows share."""

    draws: list[Draw]
    pilot: Pilot

    def df(self, fitted: Array, refitted: Iterable[Array]) -> float:
        """Estimate df from the predictions of one refit for each draw."""
        measure = self._of_labels if self.draws[0].target.classes else self._of_values
        return measure(fitted, list(refitted))

    @cached_property
    def _class_spaces(self) -> list[tuple[Array, Array, float]]:
        """Each class's variances, and the inverse and rank of the basis under them."""
        chance, spaces = self.draws[0].target.y - self.draws[0].noise, []
        for variance in (chance * (1 - chance)).clip(0).T:
            gram = (self.pilot.basis.T * variance) @ self.pilot.basis
            inverse = np.linalg.pinv(gram, 1e-9, hermitian=True)
            spaces.append((variance, inverse, np.sum(inverse * gram)))
        return spaces

    def _of_labels(self, fitted: Array, refitted: list[Array]) -> float:
        target = self.draws[0].target
        noise = np.array([draw.noise for draw in self.draws])
        chance = target.y - noise[0]
        floor = target.least_share
        moved = np.log(np.maximum(refitted, floor) / np.maximum(chance, floor))
        for block in target.blocks:
            moved[..., block] -= moved[..., block].mean(axis=-1, keepdims=True)
        moved = _without_common(moved, self.pilot.basis)
        df = np.sum(noise * moved) / len(noise)
        for k, (variance, inverse, rank) in enumerate(self._class_spaces):
            # A linear model's response to these draws has a known mean, so the
            # error that it shows can be taken out of the estimate.
            linear = noise[..., k] @ self.pilot.basis
            seen = np.sum(linear @ inverse * linear) + 1e-300
            slope = (
                np.sum(
                    linear @ inverse * ((moved[..., k] * variance) @ self.pilot.basis)
                )
                / seen
            )
            df -= slope * (seen / len(noise) - rank)
        return float(min(df, target.n_obs * (target.y.shape[1] - target.n_outputs)))

    def _of_values(self, fitted: Array, refitted: list[Array]) -> float:
        target = self.draws[0].target
        root = np.sqrt(target.weights)[:, None]
        shape = (len(refitted), len(root), -1)
        noise = np.reshape([draw.noise for draw in self.draws], shape) * root
        moved = _without_common(
            np.reshape(np.array(refitted) - fitted, shape) * root, self.pilot.basis
        )
        # The projection on the inputs has a known trace, so the error that it
        # shows on these draws can be taken out of the estimate.
        basis = self.pilot.basis
        linear_noise, linear_moved = basis.T @ noise, basis.T @ moved
        power = np.sum(noise**2, axis=(0, 1)) + 1e-300
        seen = np.sum(linear_noise**2, axis=(0, 1)) + 1e-300
        expected = np.sum(basis**2, axis=1) @ np.sum(noise**2, axis=0)
        slope = np.sum(linear_noise * linear_moved, axis=(0, 1)) / seen
        total = np.sum(noise * moved, axis=(0, 1))
        outside = (total - slope * seen) / np.maximum(power - seen, 1e-9 * power)
        df = slope * expected + outside * (power - expected)
        return float(np.count_nonzero(root) * np.sum(df / power))


def _without_common(moved: Array, basis: Array) -> Array:
    """Remove a change that all refits share, such as that of another seed.

    The other draws know nothing of this draw's noise, so the estimate stays unbiased.
    """

    def others(values: Array) -> Array:
        return (values.sum(axis=0) - values) / (len(values) - 1)

    # The few linear directions can agree by chance; the many others cannot.
    rest = moved - basis @ (basis.T @ moved)
    share = np.sum(rest * others(rest)) / (
        np.sum(others(rest) ** 2) + 1e-6 * np.sum(moved**2) + 1e-300
    )
    return moved - np.clip(2 * share - 1, 0, 1) * others(moved)


def perturbation_for(estimator: Any, data: Data, target: Target) -> Perturbation:
    positive = (
        not target.classes and target.y.min() >= 0 and needs_positive_target(estimator)
    )
    pilot = pilot_for(data, target)

    def make() -> Perturbation:
        # More rows average more of the noise out of each draw.
        count = 3 if len(target.y) < 1000 else 2
        if data.settings.df == "perturbation":
            count = THOROUGH_DRAWS
        rng = np.random.default_rng(data.settings.seed)
        # Noise goes to rows by their rank, so that their order does not matter.
        keys = np.column_stack([pilot.prediction, target.y])
        rank = np.argsort(np.lexsort(keys.T))
        draws = (
            _label_draws(target, pilot, rng, rank, count)
            if target.classes
            else _value_draws(target, pilot, rng, rank, count, positive)
        )
        return Perturbation(
            [replace(d, y=d.y.reshape(np.shape(data.y))) for d in draws], pilot
        )

    return data.once(("perturbation", target, positive), make)


def _value_draws(
    target: Target,
    pilot: Pilot,
    rng: np.random.Generator,
    rank: Array,
    count: int,
    positive: bool,
) -> Iterator[Draw]:
    y, weights = target.y, target.weights
    variance = weights @ (y - pilot.prediction) ** 2 / target.n_obs
    size = np.sqrt(np.maximum(variance, 1e-6 * target.spread))
    size = size / np.sqrt(along_rows(np.where(weights > 0, weights, 1), y))
    centre = y
    if positive:
        size = np.minimum(size, np.where(y > 0, 0.8 * y, size / 2))
        centre = np.maximum(y, size)
    for _ in range(count):
        noise = size * rng.choice([-1.0, 1.0], y.shape)[rank]
        yield Draw(centre + noise, replace(target, y=centre + noise), noise)


def _label_draws(
    target: Target, pilot: Pilot, rng: np.random.Generator, rank: Array, count: int
) -> Iterator[Draw]:
    p = pilot.prediction.copy()
    # Each class keeps its surest rows, enough for a model that splits the data.
    for k, (own, chance) in enumerate(zip(target.y.T, pilot.prediction.T, strict=True)):
        rows = np.flatnonzero(own * target.counts)
        kept = rows[np.lexsort((rank[rows], -chance[rows]))][: 2 if len(p) < 40 else 5]
        block = next(block for block in target.blocks if block.start <= k < block.stop)
        p[kept, block] = target.y[kept, block]
    for _ in range(count):
        columns = []
        for block, classes in zip(target.blocks, target.classes, strict=True):
            below = p[:, block].cumsum(axis=1)[:, :-1] < rng.random(len(p))[rank, None]
            columns.append(classes[below.sum(axis=1)])
        labels = np.column_stack(columns)
        drawn = indicators(labels, target.classes)
        yield Draw(labels, replace(target, y=drawn), drawn - p)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A clone whose own randomness is the same in every refit."""
    copy = clone(estimator)
    unseeded = unseeded_parameters(copy)
    return copy.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else copy


def unseeded_parameters(estimator: Any) -> list[str]:
    return [
        name
        for name, value in estimator.get_params(deep=True).items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]


def refit(estimator: Any, X: Any, y: Any, data: Data) -> Any:
    """Fit a clone as the estimator was fitted, on another target."""
    params = dict(data.params)
    if data.stated_weights is not None and has_fit_parameter(
        estimator, "sample_weight"
    ):
        params["sample_weight"] = data.sample_weight
    return seeded_clone(estimator, data.settings.seed).fit(
        guarded(estimator, X), y, **params
    )


def perturbed_df(estimator: Any, data: Data, target: Target, fitted: Array) -> float:
    perturbation = perturbation_for(estimator, data, target)
    refitted = (
        predictions(
            refit(estimator, data.X, draw.y, data),
            guarded(estimator, data.X),
            draw.target,
        )
        for draw in perturbation.draws
    )
    return max(perturbation.df(fitted, refitted), 0.0)
