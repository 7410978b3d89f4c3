"""A scikit-learn estimator with ``coef_`` as a linear model."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import validate_data

from .._fit.glm import Coefficients, is_penalised
from .._fit.registry import class_name, entry_of
from .._linalg import Array, Matrix
from .linear import FinalFit, LinearModel, Predictor
from .uncertainty import Uncertainty
from .variances import glm_uncertainty


class CoefModel(LinearModel):
    """An estimator with scikit-learn's ``coef_`` and ``intercept_``."""

    def __init__(self, fitted: Any, known: Uncertainty) -> None:
        super().__init__(fitted, known)
        model, link_of = self.model, entry_of(self.model).link
        if link_of and len(getattr(model, "classes_", ())) <= 2:
            self.link = link_of(model)
        elif is_classifier(model) or self.family.positive:
            self.link = class_name(model)
        else:
            self.link = "identity"
        self.has_intercept = bool(getattr(model, "fit_intercept", True))

    @cached_property
    def _is_empty(self) -> bool:
        """An empty subset's model is fitted to one column of zeros."""
        has_no_terms = any(getattr(step, "terms_", None) == {} for step in self.steps)
        return has_no_terms or self.known.get("input_names") == []

    @cached_property
    def estimates(self) -> Array:
        coef, intercept = Coefficients.of(self.model)
        coef = np.atleast_2d(coef)
        if hasattr(self.model, "x_weights_"):  # PLS's intercept_ is for centred columns
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X does not have valid feature names")
                intercept = self.model.predict(np.zeros((1, coef.shape[1])))
        intercepts = np.broadcast_to(np.ravel(intercept), len(coef))
        return np.column_stack([intercepts, coef[:, :0] if self._is_empty else coef])

    @property
    def is_present(self) -> Array:
        is_present = self.estimates != 0
        is_present[:, 0] = self.has_intercept
        return is_present

    @cached_property
    def names(self) -> list[str]:
        if self._is_empty:
            return []
        names: Any = self.known.get("input_names")
        for step in self.steps:
            try:
                names = step.get_feature_names_out(
                    getattr(step, "feature_names_in_", names)
                )
            except AttributeError:
                # The step, or a part of it, does not name its output.
                names = None
        names = getattr(self.model, "feature_names_in_", names)
        size = self.estimates.shape[1] - 1
        return (
            [f"x{j}" for j in range(size)] if names is None else list(map(str, names))
        )

    def columns(self, X: Any) -> Matrix:
        return validate_data(
            self.model, self._inputs(X), reset=False, accept_sparse="csr"
        )

    def predictor(self, X: Any) -> Predictor:
        columns, fit = self.columns(X), Coefficients.of(self.model)
        active = columns[:, self.known["columns"]]
        active = active.toarray() if sparse.issparse(active) else active
        rows = np.column_stack([np.ones(len(active)), active])
        return Predictor(
            np.ravel(columns @ fit.coef.T + fit.intercept), self._variance(rows)
        )

    def learn(self, fit: FinalFit, c_hat: float | None, is_member: bool) -> None:
        if entry_of(self.model).link:
            super().learn(fit, c_hat, is_member)
        else:  # there is no formula, so the earlier steps need not transform the rows
            self.known["is_penalised"] = is_penalised(self.model, fit.data)

    def _uncertainty(
        self, fit: FinalFit, c_hat: float | None, is_member: bool
    ) -> Uncertainty:
        return glm_uncertainty(self.model, fit.data, c_hat, is_member)
