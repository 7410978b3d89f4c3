"""Generalised linear models, under this package's families where it has them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._fit.description import Description
from ..._fit.registry import class_name
from ..._fit.stated import OwnLikelihood, StatedFit
from ..._likelihood.target import Target
from ..._linalg import Array
from ...exceptions import UnsupportedEstimatorError
from ...families import COUNTS, Binomial, Tweedie, get_family
from .design import n_coefficients, sample_of
from .discrete import of_labels, whole_counts


def glm(result: Any) -> StatedFit:
    """`freq_weights` repeat rows. `var_weights` are precisions, exposures or trials."""
    model = result.model
    name = class_name(model.family).removeprefix("statsmodels.")
    if name not in _BY_FAMILY:
        raise UnsupportedEstimatorError(f"The likelihood of {name} is not known.")
    if name in ("Poisson", "Binomial", "NegativeBinomial") and result.scale != 1:
        raise UnsupportedEstimatorError(
            "With a scale other than 1 it has only a quasi-likelihood. Fit it with the "
            "default scale, and compare by scoring='qaic' or 'qaicc'."
        )
    precision = np.asarray(model.var_weights, dtype=float)
    reading = "frequency" if np.all(precision == 1) else "precision"
    target = Target.read(np.asarray(model.endog, dtype=float), precision, reading)
    target = replace(target, counts=target.counts * model.freq_weights)
    return _BY_FAMILY[name](result, target, model.predict(result.params))


def poisson(result: Any) -> StatedFit:
    return _poisson(result, _unweighted(result), result.model.predict(result.params))


def binary(result: Any) -> StatedFit:
    return _binomial(result, _unweighted(result), result.model.predict(result.params))


def _unweighted(result: Any) -> Target:
    y = np.asarray(result.model.endog, dtype=float)
    return Target.read(y, np.ones(len(y)), "frequency")


def _continuous(result: Any, target: Target, mu: Array, power: float) -> StatedFit:
    family = get_family(power)
    df = n_coefficients(result, target.counts)
    described = Description(df, family, mu, target=target)
    if result.model.scaletype == result.scale:  # fit(scale=) gave the dispersion
        name = f"{family.label(target)} with a given dispersion"
        described.family = OwnLikelihood(family.kind(target), name)
        rows = family.log_likelihoods(target, mu, result.scale)
        described.log_likelihood = target.total(rows)
    return StatedFit(described, sample_of(result.model, target.y, target.counts))


def _tweedie(result: Any, target: Target, mu: Array) -> StatedFit:
    power = result.model.family.var_power
    if power and power <= 1:
        raise UnsupportedEstimatorError(
            f"At var_power={power:g} it has only a quasi-likelihood. For counts, fit "
            "the Poisson family and compare by scoring='qaic' or 'qaicc'."
        )
    return _continuous(result, target, mu, power)


def _poisson(result: Any, target: Target, mu: Array) -> StatedFit:
    events = whole_counts(target.y * target.precision * (target.counts > 0))
    sample = sample_of(result.model, events, target.counts)
    df = n_coefficients(result, target.counts)
    return StatedFit(
        Description(df, Tweedie(1), mu, target=target),
        replace(sample, divisor=target.precision),
    )


def _binomial(result: Any, target: Target, mu: Array) -> StatedFit:
    model, df = result.model, n_coefficients(result, target.counts)
    n_trials = getattr(model, "n_trials", 1)
    if np.any(n_trials != 1):
        _refuse_precisions(target, "a target of two columns")
    trials = whole_counts(n_trials * target.precision)
    successes = whole_counts(target.y * trials * (target.counts > 0))
    sample = sample_of(model, successes, target.counts)
    sample = replace(sample, divisor=trials, has_trials=True)
    if np.all(trials == 1):
        return of_labels(sample, np.column_stack([1 - mu, mu]), df)
    variance = np.maximum(mu * (1 - mu), np.finfo(float).eps) / trials
    described = Description(
        df,
        Binomial(),
        mu * trials,
        statistics={"pearson": lambda: target.total((target.y - mu) ** 2 / variance)},
        target=replace(target, y=successes, precision=np.ones(len(mu)), trials=trials),
    )
    return StatedFit(described, sample)


def _negative_binomial(result: Any, target: Target, mu: Array) -> StatedFit:
    """alpha is given, so k leaves it out, as with R's ``negative.binomial(theta)``."""
    _refuse_precisions(target, "a negative binomial family")
    y, family = whole_counts(target.y), result.model.family
    described = Description(
        n_coefficients(result, target.counts),
        OwnLikelihood(COUNTS, "negative binomial with a given alpha"),
        log_likelihood=target.total(family.loglike_obs(y, mu)),
        target=target,
    )
    return StatedFit(described, sample_of(result.model, y, target.counts))


def _refuse_precisions(target: Target, subject: str) -> None:
    if target.weight_type == "precision":
        raise UnsupportedEstimatorError(
            f"With var_weights, {subject} has only a quasi-likelihood. For repeated "
            "rows, use freq_weights."
        )


_BY_FAMILY: dict[str, Callable[[Any, Target, Array], StatedFit]] = {
    "Gaussian": partial(_continuous, power=0),
    "Gamma": partial(_continuous, power=2),
    "InverseGaussian": partial(_continuous, power=3),
    "Tweedie": _tweedie,
    "Poisson": _poisson,
    "Binomial": _binomial,
    "NegativeBinomial": _negative_binomial,
}
