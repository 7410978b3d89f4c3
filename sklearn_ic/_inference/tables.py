"""The table of coefficients of a search or an average, and the sentences under it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._likelihood.links import LINKS
from .._linalg import Array
from ..table import CoefficientTable
from .averaging import AlignedCoefficients, Averaged
from .linear import LinearModel
from .quantiles import check_level
from .variances import MAX_COEFFICIENTS, MAX_COVARIANCE

#: Above this, Poisson or binomial errors are too small by a fifth or more.
_NOTABLE_OVERDISPERSION = 1.5


def table_of_one(
    model: LinearModel, level: float, remarks: Sequence[str]
) -> CoefficientTable:
    check_level(level)
    aligned = AlignedCoefficients([model])
    found = aligned.averaged(np.ones(1), False, level)
    is_absent = found.importance == 0
    found.std_error[is_absent] = found.margin[is_absent] = np.nan
    notes = [
        f"The limits are {100 * level:g}% Wald intervals, which take the chosen model as given.",
        *remarks,
        *_notes([model], np.ones(1), aligned),
        *model.remarks(),
    ]
    if is_absent[:, 1:].any():
        notes.append("A coefficient of exactly 0 is one that the fit has left out.")
    return CoefficientTable(_columns([model], aligned, found), notes)


def table_of_average(
    models: Sequence[LinearModel],
    weights: Array,
    order: Sequence[str],
    level: float,
    conditional: bool,
    remarks: Sequence[str],
) -> CoefficientTable:
    check_level(level)
    aligned = AlignedCoefficients(models, order)
    found = aligned.averaged(weights, conditional, level)
    form = (
        "Conditional average: each term is averaged over the models that have it."
        if conditional
        else "Full average: a term counts as 0 in the models that lack it."
    )
    notes = [
        form,
        f"The {100 * level:g}% intervals allow for the choice among {len(models)} models.",
        *remarks,
        *_notes(models, weights, aligned),
    ]
    return CoefficientTable(
        _columns(models, aligned, found, has_importance=True), notes
    )


def _columns(
    models: Sequence[LinearModel],
    aligned: AlignedCoefficients,
    found: Averaged,
    has_importance: bool = False,
) -> dict[str, Any]:
    has_intercept = any(model.has_intercept for model in models)
    first = 0 if has_intercept or found.estimate[:, 0].any() else 1
    terms, outputs = ["Intercept", *aligned.names][first:], models[0].outputs
    labels = (
        {"output": [output for output in outputs for _ in terms]} if outputs else {}
    )
    numbers = {
        "estimate": found.estimate,
        "std_error": found.std_error,
        "lower": found.estimate - found.margin,
        "upper": found.estimate + found.margin,
    } | ({"importance": found.importance} if has_importance else {})
    return {
        **labels,
        "term": terms * len(found.estimate),
        **{name: values[:, first:].ravel() for name, values in numbers.items()},
    }


def _notes(
    models: Sequence[LinearModel], weights: Array, aligned: AlignedCoefficients
) -> Iterator[str]:
    yield from _scale_notes(models)
    if any(model.known.get("is_penalised") for model in models):
        yield (
            "The coefficients are penalised, so they are shrunk towards zero. The standard "
            "errors and intervals leave out that bias."
        )
    yield from _overdispersion_notes(models, weights)
    if any("variances" not in model.known for model in models):
        yield (
            "Standard errors need least squares, a GLM or a two-class logistic regression "
            f"without class weights or resampling, with at most {MAX_COEFFICIENTS:,} "
            f"coefficients; a search's penalised winner may have {MAX_COVARIANCE}."
        )
    elif np.isnan(aligned.variances).any():
        yield (
            "A blank standard error belongs to a column that others explain exactly, or to a "
            "fit with no residual degrees of freedom. Its estimate is arbitrary."
        )


def _scale_notes(models: Sequence[LinearModel]) -> Iterator[str]:
    first = models[0]
    if first.link in LINKS and first.link != "identity":
        yield f"The coefficients are on the scale of the {first.link} link."
    if first.transformers:
        yield "The coefficients are those of the transformed y."
    if any("rescaling" in model.known for model in models):
        if len(models) > 1:
            yield (
                "A column that the models scale differently has its unit in X, or else that "
                "in the best model."
            )
        return
    steps = (step for model in models for step in model.steps)
    kinds = dict.fromkeys(type(s).__name__ for s in steps if not hasattr(s, "terms_"))
    if kinds:
        yield f"The coefficients are per unit of the columns after {', '.join(kinds)}."


def _overdispersion_notes(
    models: Sequence[LinearModel], weights: Array
) -> Iterator[str]:
    counts = [m for m, model in enumerate(models) if "overdispersion" in model.known]
    if not counts:
        return
    used, found = np.average(
        [
            (models[m].known["dispersion"], models[m].known["overdispersion"])
            for m in counts
        ],
        axis=0,
        weights=weights[counts],
    )
    of_some = "" if len(counts) == len(models) else " of the Poisson or binomial models"
    if used > 1.005:
        yield f"The standard errors{of_some} allow for an overdispersion of {used:.2f}."
    elif found > _NOTABLE_OVERDISPERSION:
        yield (
            f"The counts have an overdispersion of {found:.2f}. The criterion assumes none, "
            f"and so do the standard errors{of_some}: rank by 'qaicc' to allow for it."
        )
