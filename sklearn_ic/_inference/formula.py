"""A fitted `FormulaRegressor` as a linear model."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from .._formula.choices import link_of
from .._formula.fitted import FormulaFit
from .._formula.glm import GeneralisedLinear
from .._formula.random_intercept import RandomIntercept
from .._linalg import Array
from ..families import NegativeBinomial, ZeroInflated
from .linear import FinalFit, LinearModel, Predictor
from .uncertainty import Uncertainty, dispersion_of


class FormulaModel(LinearModel):
    def __init__(self, fitted: Any, known: Uncertainty) -> None:
        super().__init__(fitted, known)
        self.link = link_of(self.model)
        self.has_intercept = self.model.coding_["has_intercept"]

    @cached_property
    def estimates(self) -> Array:
        return np.append(self.model.intercept_, self.model.coef_)[None]

    @property
    def is_present(self) -> Array:
        return np.append(self.has_intercept, ~self.model.aliased_)[None]

    @property
    def names(self) -> list[str]:
        return list(self.model.coef_names_)

    @property
    def keys(self) -> Sequence[Hashable]:
        """One formula's a:b is another's b:a."""
        return [":".join(sorted(name.split(":"))) for name in self.names]

    def columns(self, X: Any) -> Array:
        return self.model._rows(self._inputs(X)).design

    def predictor(self, X: Any) -> Predictor:
        model, known = self.model, self.known
        rows = model._rows(self._inputs(X))
        ones = np.ones((len(rows.design), 1))
        columns = np.hstack(
            [ones, rows.design, *[ones] * isinstance(self.family, ZeroInflated)]
        )
        of_groups: Any = 0.0
        if rows.groups is not None:
            numbers = {
                label: number for number, label in enumerate(model.group_effects_)
            }
            # A new group takes nothing from its row, and has the whole variance.
            group = [numbers.get(label, -1) for label in rows.groups.tolist()]
            columns -= np.pad(known["group_shifts"], ((0, 1), (0, 0)))[group]
            of_groups = np.append(known["group_variances"], model.group_variance_)[
                group
            ]
        return Predictor(
            model._linear_predictor(rows),
            self._variance(columns) + of_groups,
            model._mean_factor(rows),
            model.theta_,
            model.zero_share_,
        )

    def _uncertainty(
        self, fit: FinalFit, c_hat: float | None, is_member: bool
    ) -> Uncertainty:
        likelihood, (A, to_coefficients, _), optimum = FormulaFit.of(
            self.model, fit.data, fit.rows
        )
        residual_df, size = likelihood.target.n_obs - A.shape[1], len(to_coefficients)
        known = Uncertainty(dispersion=1.0, uses_t=False, residual_df=residual_df)
        if isinstance(likelihood, RandomIntercept):
            shrinkage = likelihood.shrinkage(optimum.variance_ratio)
            columns = np.column_stack([np.ones(len(A)), likelihood.rows.design])
            known["residual_df"] -= 2  # the two variances, as in lme4
            known["dispersion"] = self.model.residual_variance_
            known["group_variances"] = self.model.group_variance_ * (1 - shrinkage)
            means = likelihood.groups.averaging @ columns
            known["group_shifts"] = shrinkage[:, None] * means
        elif (
            isinstance(likelihood, GeneralisedLinear)
            and self.family != NegativeBinomial()
        ):
            pearson = likelihood.glm().pearson(optimum.eta)
            known = dispersion_of(
                self.family, likelihood.target, pearson, A.shape[1], c_hat
            )
        values, vectors = np.linalg.eigh(likelihood.covariance(A, optimum))
        to_raw = block_diag(to_coefficients, np.eye(len(values) - A.shape[1]))
        known["root"] = to_raw @ vectors * np.sqrt(known["dispersion"] * values.clip(0))
        known["variances"] = np.sum(known["root"][None, :size] ** 2, axis=2)
        return known

    def remarks(self) -> Iterator[str]:
        model, family = self.model, self.family
        if isinstance(family, ZeroInflated):
            yield (
                "The coefficients are those of the counts; the probability of an extra "
                f"zero is {model.zero_share_:.3g}."
            )
        if family in (NegativeBinomial(), ZeroInflated(negative_binomial=True)):
            yield f"The negative binomial's theta is {model.theta_:.4g}."
        if model.group_effects_:
            yield (
                f"The intercepts of the {len(model.group_effects_)} groups have the standard "
                f"deviation {model.group_variance_**0.5:.4g}, and the residuals "
                f"{model.residual_variance_**0.5:.4g}."
            )
