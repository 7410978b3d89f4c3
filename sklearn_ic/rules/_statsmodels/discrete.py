"""Models of labels, and models of counts that are not GLMs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._fit.description import Description
from ..._fit.sample import Sample
from ..._fit.stated import OwnLikelihood, StatedFit
from ..._fit.status import OK, SEPARATED
from ..._likelihood.target import Target, is_whole
from ..._linalg import Array
from ...exceptions import UnsupportedEstimatorError
from ...families import COUNTS, Categorical
from .design import n_aliased, rank, sample_of

#: Each class's distribution in words, and how many dispersions it estimates.
COUNT_MODELS = {
    "NegativeBinomial": ("negative binomial", 1),
    "NegativeBinomialP": ("negative binomial", 1),
    "GeneralizedPoisson": ("generalised Poisson", 1),
    "ZeroInflatedPoisson": ("zero-inflated Poisson", 0),
    "ZeroInflatedNegativeBinomialP": ("zero-inflated negative binomial", 1),
    "ZeroInflatedGeneralizedPoisson": ("zero-inflated generalised Poisson", 1),
    "TruncatedLFPoisson": ("truncated Poisson", 0),
    "TruncatedLFNegativeBinomialP": ("truncated negative binomial", 1),
}
#: An unpenalised fit that is this sure of every row's class has separated them.
_SURE = 0.99


def whole_counts(values: Array) -> Array:
    if not is_whole(values) or values.min() < 0:
        raise UnsupportedEstimatorError(
            "Its counts or trials are not whole numbers from 0 up, so it has only a "
            "quasi-likelihood. Give a GLM of rates or shares its exposures or trials "
            "as var_weights."
        )
    return np.round(values).astype(float)


def of_labels(sample: Sample, probabilities: Array, df: int) -> StatedFit:
    """The sample's y numbers the columns of `probabilities`."""
    classes = np.arange(probabilities.shape[1])
    is_class = sample.y[:, None] == classes
    target = Target.read(is_class * 1.0, sample.counts, "frequency", (classes,))
    is_separated = probabilities[is_class][sample.counts > 0].min() > _SURE
    flag = SEPARATED if is_separated else OK
    return StatedFit(
        Description(df, Categorical(), probabilities, flag=flag, target=target),
        replace(sample, is_labels=True),
    )


def multinomial(result: Any) -> StatedFit:
    model = result.model
    df = rank(model.exog) * (len(np.unique(model.endog)) - 1)
    return of_labels(sample_of(model, model.endog), model.predict(result.params), df)


def ordinal(result: Any) -> StatedFit:
    """One of the thresholds takes the place of an intercept."""
    model, ones = result.model, np.ones(len(result.model.endog))
    n_slopes = 0 if model.exog is None else rank(np.c_[ones, model.exog]) - 1
    df = n_slopes + len(np.unique(model.endog)) - 1
    thresholds = model.transform_threshold_params(result.params)
    # predict() fails for a model that has no columns.
    linear = ones * (model.exog @ result.params[: model.k_vars] if n_slopes else 0)
    if model.offset is not None:
        linear += model.offset
    probabilities = np.diff(model.cdf(thresholds - linear[:, None]), axis=1)
    return of_labels(sample_of(model, model.endog), probabilities, df)


def count_model(result: Any) -> StatedFit:
    model = result.model
    name, n_dispersions = COUNT_MODELS[type(model).__name__]
    if getattr(model, "loglike_method", "") == "geometric":
        name, n_dispersions = "geometric", 0
    aliased = n_aliased(model.exog) + n_aliased(getattr(model, "exog_infl", None))
    family = OwnLikelihood(COUNTS, name, n_dispersions)
    return _of_counts(result, family, model.loglike(result.params), aliased)


def hurdle(result: Any) -> StatedFit:
    """The part for zeros and the part for positive counts are fitted apart."""
    parts = result.results_zero._results, result.results_count._results
    value = sum(part.model.loglike(part.params) for part in parts)
    aliased = sum(n_aliased(part.model.exog) for part in parts)
    n_dispersions = len(result.params) - 2 * result.model.exog.shape[1]
    family = OwnLikelihood(COUNTS, "hurdle", n_dispersions)
    return _of_counts(result, family, value, aliased)


def _of_counts(
    result: Any, family: OwnLikelihood, log_likelihood: float, aliased: int
) -> StatedFit:
    model = result.model
    y = whole_counts(model.data.endog)
    # A truncated model drops the rows at or below its limit.
    counts = (y > getattr(model, "truncation", -1)) * 1.0
    described = Description(
        len(result.params) - aliased - family.dispersions,
        family,
        log_likelihood=log_likelihood,
        target=Target.read(y, counts, "frequency"),
    )
    return StatedFit(described, sample_of(model, y, counts))
