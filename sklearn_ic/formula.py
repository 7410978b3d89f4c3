"""A regressor that is specified by a formula, as in R."""

import warnings
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._fit.columns import is_frame, read_table
from ._fit.data import numeric_target
from ._fit.weights import check_weights
from ._formula.choices import likelihood_of, link_of
from ._formula.design import Coding, Rows, coded_rows, learn_coding
from ._formula.fitted import whole_basis
from ._formula.random_intercept import RandomIntercept
from ._formula.terms import is_intercept, label_of
from ._likelihood.links import LINKS
from ._likelihood.target import Target
from ._linalg import Array, Column


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """A linear, generalised linear, zero-inflated or mixed model of a data frame.

    It is fitted by maximum likelihood, with ``g(mu) = X b + offset`` for the link g and
    the columns X of the formula's terms. It needs the ``stats`` extra.

    Parameters
    ----------
    formula : str, optional
        A right-hand side in formulaic's notation, such as ``"a * b + log(c) + C(site)"``.
        Text and categorical columns are factors, coded against their first level, and an
        array's columns are ``x0``, ``x1`` and so on. A formula is Python code, so do not
        take one from an untrusted source. None is every column that `offset`, `trials`
        and `groups` leave.
    family : str, default="gaussian"
        "gaussian", "poisson", "negative_binomial", "binomial", "gamma",
        "zero_inflated_poisson" or "zero_inflated_negative_binomial". The last two give
        every row the same probability of an extra zero.
    link : str, optional
        The first of each list is the default, as in R. Gaussian: "identity", "log",
        "inverse". Poisson and negative binomial: "log", "identity", "sqrt". Binomial:
        "logit", "probit", "cloglog", "cauchit", "log", "identity". Gamma: "inverse",
        "log", "identity". Zero-inflated: "log".
    offset : str, optional
        An expression that enters with the coefficient 1, such as ``"log(exposure)"``.
    trials : str, optional
        For the binomial family, the column of each row's number of trials; y is then the
        successes. By default y is 0 or 1.
    groups : str, optional
        For the gaussian family, a column whose levels get a normal random intercept.

    Attributes
    ----------
    coef_, intercept_ : ndarray, float
        b, on the scale of the link.
    coef_names_, terms_ : list of str
        The name of each coefficient, and of each term.
    aliased_ : ndarray of bool
        Marks the columns that earlier ones explain. Their coefficients are zero.
    theta_ : float
        Negative binomial counts have the variance ``mu + mu^2 / theta``. It is infinite
        for other families, and for counts that are not overdispersed.
    zero_share_ : float
        The probability of an extra zero; 0 for a family that has none.
    variance_ratio_ : float
        The variance of the random intercepts over that of the residuals; 0 without `groups`.
    group_variance_, residual_variance_ : float
        With `groups`, those two variances.
    group_effects_ : dict
        Each group's predicted intercept, about the common one.
    converged_ : bool
        Whether the fit reached a maximum.

    References
    ----------
    McCullagh and Nelder (1989), Generalized Linear Models.
    Lambert (1992), Technometrics 34, 1-14.
    Laird and Ware (1982), Biometrics 38, 963-974.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"site": ["a", "a", "b", "b"], "hours": [1, 3, 2, 2]})
    >>> model = FormulaRegressor("site", family="poisson", offset="log(hours)")
    >>> model.fit(X, [3, 5, 10, 14]).predict(X).round(1)
    array([ 2.,  6., 12., 12.])
    """

    def __init__(
        self,
        formula: str | None = None,
        *,
        family: str = "gaussian",
        link: str | None = None,
        offset: str | None = None,
        trials: str | None = None,
        groups: str | None = None,
    ) -> None:
        self.formula, self.family, self.link = formula, family, link
        self.offset, self.trials, self.groups = offset, trials, groups

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> FormulaRegressor:
        """Fit the model by maximum likelihood.

        Parameters
        ----------
        X : data frame or array-like
            An array may have no missing values, nor the columns of a frame that are read.
        y : array-like of shape (n,)
            The response.
        sample_weight : array-like, optional
            A factor on each row's log-likelihood. A model with `groups` takes none.

        Returns
        -------
        self
        """
        return self._fit_coded(*learn_coding(self, X), X, y, sample_weight)

    def _fit_coded(
        self, coding: Coding, rows: Rows, X: Any, y: Any, sample_weight: Any
    ) -> FormulaRegressor:
        validate_data(self, read_table(X), y, skip_check_array=True)
        y = column_or_1d(numeric_target(y), warn=True)
        check_consistent_length(rows.design, y)
        weights = check_weights(1.0 if sample_weight is None else sample_weight, len(y))
        target = replace(Target.read(y, weights, "frequency"), trials=rows.trials)
        likelihood = likelihood_of(self, rows, target)
        basis = whole_basis(likelihood, coding["has_intercept"])
        optimum = likelihood.maximise(basis.columns)
        coef = basis.to_coefficients @ likelihood.coefficients(
            basis.columns, optimum.eta
        )

        self.coding_, self.coef_names_ = coding, coding["columns"]
        self.terms_ = [
            label_of(t) for t in coding["terms"].formula if not is_intercept(t)
        ]
        self.intercept_, self.coef_ = float(coef[0]), coef[1:]
        self.aliased_, self.converged_ = basis.is_aliased, optimum.is_converged
        self.theta_, self.zero_share_ = float(optimum.theta), optimum.zero_share
        self.variance_ratio_ = optimum.variance_ratio
        # By these, a comparison tells that a model was fitted to other data.
        self.n_samples_seen_, self.y_mean_ = len(y), float(y.mean())
        self.group_effects_: dict[Any, float] = {}
        for name in ("residual_variance_", "group_variance_"):  # of an earlier fit
            self.__dict__.pop(name, None)
        if isinstance(likelihood, RandomIntercept):
            effects = likelihood.effects(optimum).tolist()
            self.group_effects_ = dict(
                zip(likelihood.groups.labels, effects, strict=True)
            )
            self.residual_variance_ = likelihood.squares(optimum) / len(y)
            self.group_variance_ = self.residual_variance_ * self.variance_ratio_
        if not self.converged_:
            warnings.warn(
                "FormulaRegressor did not converge; try another link or fewer terms.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self, "coef_")
        if self.formula is None or not is_frame(X):
            validate_data(self, read_table(X), reset=False, skip_check_array=True)
        return coded_rows(self.coding_, X)

    def _linear_predictor(self, rows: Rows) -> Array:
        eta = rows.design @ self.coef_ + self.intercept_ + rows.offset
        if rows.groups is not None:
            eta += [
                self.group_effects_.get(label, 0.0) for label in rows.groups.tolist()
            ]
        return eta

    def _mean_factor(self, rows: Rows) -> Column:
        """The mean of y over the inverse link of the linear predictor."""
        return 1 - self.zero_share_ if rows.trials is None else rows.trials

    def predict(self, X: Any) -> Array:
        """Return the mean of y: with `trials`, the expected successes.

        A known group gets its own intercept, and a new one the common intercept. Given a
        formula, a data frame needs only the columns that the model reads.
        """
        rows = self._rows(X)
        return self._mean_factor(rows) * LINKS[link_of(self)].mean(
            self._linear_predictor(rows)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags
