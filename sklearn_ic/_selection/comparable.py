"""Refuse, by name, fitted models whose likelihoods are not of the same observations."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from math import isclose
from typing import NamedTuple

from .._fit.sample import Sample, difference
from .._fit.stated import FixedEffects
from ..exceptions import NotComparableError


class Basis(NamedTuple):
    """What one model's likelihood is of. The last three are as in `StatedFit`."""

    name: str
    kind: str
    n_obs: float
    sample: Sample | None
    differences: tuple[int, ...] = ()
    fixed_effects: FixedEffects | None = None


def check_same_basis(models: Sequence[Basis]) -> None:
    with_first = [(models[0], other) for other in models[1:]]
    # Two samples may each pass for a third that has no index, and yet differ.
    distinct: dict[Hashable, Basis] = {}
    for model in models:
        if model.sample:
            known = distinct.setdefault(key := model.sample.key, model)
            distinct[key] = max(known, model, key=_n_columns)
    for cause_of, pairs in (
        (_other_differencing, with_first),
        (_other_sample, combinations(distinct.values(), 2)),
        (_other_likelihood, with_first),
    ):
        for a, b in pairs:
            if cause := cause_of(a, b):
                raise NotComparableError(
                    f"{a.name} and {b.name} cannot be compared: {cause}."
                )


def _n_columns(model: Basis) -> int:
    columns = model.sample.columns if model.sample else None
    return 0 if columns is None else columns.shape[1]


def _other_differencing(a: Basis, b: Basis) -> str:
    if a.differences == b.differences:
        return ""
    first, second = (
        " and ".join(f"at lag {lag}" for lag in model.differences) or "none"
        for model in (a, b)
    )
    return (
        f"they have other differencing ({first}, against {second}), so their "
        "likelihoods are of different series. Compare their forecasts instead"
    )


def _other_sample(a: Basis, b: Basis) -> str:
    return difference(a.sample, b.sample) if a.sample and b.sample else ""


def _other_likelihood(a: Basis, b: Basis) -> str:
    if a.kind != b.kind:
        return f"their likelihoods are of different things, {a.kind} and {b.kind}"
    if not isclose(a.n_obs, b.n_obs):
        return f"they have other rows or weights, as n is {a.n_obs:g} and {b.n_obs:g}"
    first, second = a.fixed_effects, b.fixed_effects
    if first and second:
        if isclose(first.residual_squares, second.residual_squares) and isclose(
            first.log_determinant, second.log_determinant, abs_tol=1e-6
        ):
            return ""
        return (
            "they were fitted by REML with different fixed effects, or with other "
            "units or contrasts for them. Fit both with reml=False"
        )
    if first or second:
        return (
            f"{(a if first else b).name} was fitted by REML, and the other by maximum "
            "likelihood. Fit it with reml=False"
        )
    return ""
