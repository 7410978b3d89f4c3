"""From the parameters of a `FormulaRegressor` to its likelihood, checked against y."""

from typing import Any, NamedTuple

import numpy as np

from .._likelihood.target import Target
from ..families import (
    Binomial,
    CountFamily,
    Family,
    Gaussian,
    NegativeBinomial,
    Tweedie,
    ZeroInflated,
)
from .design import Rows
from .glm import BinomialRegression, GeneralisedLinear, NegativeBinomialRegression
from .likelihood import Likelihood
from .random_intercept import RandomIntercept
from .zero_inflated import ZeroInflatedRegression


class _Choice(NamedTuple):
    family: Family
    likelihood: type[Likelihood]
    #: The first is the default, as in R.
    links: tuple[str, ...]


_OF_COUNTS = ("log", "identity", "sqrt")
_CHOICES = {
    "gaussian": _Choice(Gaussian(), GeneralisedLinear, ("identity", "log", "inverse")),
    "poisson": _Choice(Tweedie(1), GeneralisedLinear, _OF_COUNTS),
    "negative_binomial": _Choice(
        NegativeBinomial(), NegativeBinomialRegression, _OF_COUNTS
    ),
    "binomial": _Choice(
        Binomial(),
        BinomialRegression,
        ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    ),
    "gamma": _Choice(Tweedie(2), GeneralisedLinear, ("inverse", "log", "identity")),
    "zero_inflated_poisson": _Choice(ZeroInflated(), ZeroInflatedRegression, ("log",)),
    "zero_inflated_negative_binomial": _Choice(
        ZeroInflated(negative_binomial=True), ZeroInflatedRegression, ("log",)
    ),
}


def _choice(model: Any) -> _Choice:
    if not isinstance(model.family, str) or model.family not in _CHOICES:
        raise ValueError(
            f"family must be one of {list(_CHOICES)}; got {model.family!r}."
        )
    return _CHOICES[model.family]


def family_of(model: Any) -> Family:
    return _choice(model).family


def link_of(model: Any) -> str:
    links = _choice(model).links
    if model.link is not None and model.link not in links:
        raise ValueError(
            f"The link of the {model.family} family must be one of {list(links)}; "
            f"got {model.link!r}."
        )
    return model.link or links[0]


def likelihood_of(model: Any, rows: Rows, target: Target) -> Likelihood:
    (family, kind, _), link = _choice(model), link_of(model)
    if rows.trials is not None and family != Binomial():
        raise ValueError(
            f"trials needs family='binomial'; got {model.family!r}. For an exposure, use "
            "offset='log(...)'."
        )
    if rows.groups is not None:
        if (family, link) != (Gaussian(), "identity"):
            raise ValueError(
                "groups gives a random intercept only to the gaussian family with the "
                "identity link. Otherwise put the column in the formula, as a factor."
            )
        if np.any(target.weights != 1):
            raise ValueError("A model with a random intercept takes no sample weights.")
        kind = RandomIntercept
    if fault := _outside_support(family, target):
        raise ValueError(
            f"y holds {fault}, which the {model.family} family cannot produce."
        )
    return kind(family, link, rows, target)


def _outside_support(family: Family, target: Target) -> str:
    y = target.y
    if family != Gaussian() and y.min() < 0:
        return "negative values"
    if family == Tweedie(2) and y.min() == 0:
        return "zeros"
    if family == Binomial() and np.any(y % 1):
        return "fractions in place of successes (name the column of their trials=)"
    if isinstance(family, CountFamily) and np.any(y % 1):
        return "fractions in place of counts (for rates, give the counts an offset=)"
    if family == Binomial() and np.any(y > target.n_trials):
        return "more successes than trials (trials= names their column, or each row has one)"
    return ""
