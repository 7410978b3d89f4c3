"""This package's `FormulaRegressor`, whose parameters are counted."""

from typing import Any

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import rule_for
from .._formula.choices import family_of
from .._formula.design import coded_rows, learn_coding, trials_of
from .._formula.fitted import FormulaFit


def _fit_part(model: Any, part: Data, whole: Data) -> None:
    """A level or a spline's range that only the held-out rows have must not fail the refit."""
    key = "coding", model.formula, model.offset, model.trials, model.groups
    coding = whole.once(key, lambda: learn_coding(model, whole.X)[0])
    model._fit_coded(
        coding, coded_rows(coding, part.X), part.X, part.y, part.sample_weight
    )


@rule_for(
    "sklearn_ic.FormulaRegressor",
    df_source="the rank of the design, and each further parameter",
    holdout_source="exact for least squares, one step for GLMs, otherwise refit",
    family=family_of,
    trials=trials_of,
    fit_part=_fit_part,
)
def _formula(model: Any, data: Data) -> Description:
    likelihood, basis, optimum = FormulaFit.of(model, data)
    described = likelihood.describe(basis.columns, optimum)
    if data.settings.family != "auto":  # the user's family scores the fitted means
        described.log_likelihood, described.statistics = None, {}
        described.default_criterion = "aicc"
    return described
