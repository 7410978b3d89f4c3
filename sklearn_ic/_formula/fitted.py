"""A fitted `FormulaRegressor` on its training rows, in the terms of its likelihood."""

from typing import Any, NamedTuple

import numpy as np

from .._fit.data import Data
from .._linalg.basis import Bases, Basis
from .._linalg.design import Design
from .choices import likelihood_of
from .design import Rows, coded_rows
from .likelihood import Likelihood, Optimum


class FormulaFit(NamedTuple):
    likelihood: Likelihood
    basis: Basis
    optimum: Optimum

    @classmethod
    def of(cls, model: Any, data: Data, rows: Rows | None = None) -> FormulaFit:
        """`rows` are those of the data, if they are already coded."""
        rows = rows or coded_rows(model.coding_, data.X)
        likelihood = likelihood_of(model, rows, data.target(model))
        optimum = Optimum(
            rows.design @ model.coef_ + model.intercept_,
            model.converged_,
            model.theta_,
            model.zero_share_,
            model.variance_ratio_,
        )
        return cls(
            likelihood, whole_basis(likelihood, model.coding_["has_intercept"]), optimum
        )


def bases_of(likelihood: Likelihood, has_intercept: bool) -> Bases:
    return Bases(
        Design(likelihood.rows.design, likelihood.target.weights, has_intercept)
    )


def whole_basis(likelihood: Likelihood, has_intercept: bool) -> Basis:
    n_columns = likelihood.rows.design.shape[1]
    return bases_of(likelihood, has_intercept).of(np.arange(n_columns))
