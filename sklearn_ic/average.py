"""Prediction with a weighted mix of a search's candidates."""

import warnings
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.base import (
    BaseEstimator,
    MetaEstimatorMixin,
    clone,
    is_classifier,
    is_regressor,
)
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._compat import router_owner
from ._fit.pipelines import log_density
from ._fit.predictions import has_probabilities, output
from ._fit.responding import FitParams, inner_offsets, respond
from ._inference.intervals import limits
from ._inference.linear import LinearModel
from ._inference.members import opened
from ._inference.tables import table_of_average
from ._inference.uncertainty import STORED_WITHOUT_UNCERTAINTY, Uncertainty
from ._likelihood.calibration import softmax
from ._likelihood.target import Target
from ._linalg import Array
from ._selection.averaged_coefficients import linear_attributes
from ._selection.base import BaseICSearch, forget_fit
from ._selection.delegation import copy_tags, metric_of
from ._selection.exploration import EstimatorExploration
from ._selection.mixing import mixing_weights
from ._selection.notes import flag_notes
from ._selection.report import average_table
from ._series.forecaster import Forecaster, Member
from .table import CoefficientTable, ICTable


def _role(search: Any) -> str:
    if isinstance(search, Forecaster):
        return "series"
    model = getattr(search, "best_estimator_", search)
    return (
        "classifier"
        if is_classifier(model)
        else "regressor"
        if is_regressor(model)
        else "density"
    )


def _only_for(*roles: str) -> Callable[[Any], Any]:
    def check(average: Any) -> bool:
        search = getattr(average, "search_", average.search)
        role = _role(search)
        return role in roles and (role != "density" or hasattr(search, "score_samples"))

    return available_if(check)


class ICAverage(MetaEstimatorMixin, BaseEstimator):
    """Predict with a weighted mix of a search's candidates, ``sum w_m f_m(x)``.

    Means, probabilities, densities and forecasts are mixed on their own scale.
    Candidates that were set aside get no weight, except doubtful ARIMA models.

    Parameters
    ----------
    search : search
        Any search of this package, such as an :class:`ICSearchCV`. A clone is fitted.
    weights : {"auto", "akaike", "stacking"}, default="auto"
        "akaike" is proportional to ``exp(-delta / 2)`` of the search's criterion.
        "stacking" minimises the loss of the mixed held-out predictions of the best
        100 candidates, or of the best 20 if they must be refitted. "auto", which
        predicts best, is the mean of those weights and of weights proportional to
        ``exp(-delta / sqrt(n))``; for a metric with the standard error s, to
        ``exp(-sqrt(2) delta / s)``. Held-out predictions follow the search's `cv`.

    Attributes
    ----------
    search_ : search
        The fitted search.
    estimators_ : list
        The members: the candidates whose weight is at least 0.001, or 1e-8 for
        Akaike weights.
    weights_ : ndarray
        Their weights, which sum to one.
    indices_ : ndarray
        Their rows in ``search_.cv_results_``.
    coef_, intercept_ : ndarray
        For linear members on like inputs: the full average, in which an absent
        term counts as zero. A GLM's are on the scale of its link.
    coef_se_, intercept_se_ : ndarray
        Unconditional standard errors, ``sqrt(sum w (var + (b - mean)^2))``. They
        are NaN where a member has no formula for its variance. Those of counts allow for
        overdispersion, except under a criterion that assumes none, such as AICc.
    conditional_coef_, conditional_coef_se_ : ndarray
        The same, over only the members that have each column.
    coef_names_ : list of str
        The names of the coefficients' columns.
    why_no_coef_ : str
        Why there is no `coef_`; empty if there is.

    References
    ----------
    Burnham and Anderson (2004), Sociological Methods and Research 33, 261-304.
    Breiman (1996), Machine Learning 24, 49-64.
    Turek and Fletcher (2012), Computational Statistics and Data Analysis 56, 2809-2815.
    """

    search_: Any
    estimators_: list[Any]
    weights_: Array
    indices_: Array
    output_classes_: list[Array]
    link_slopes_: list[float | None]
    coef_names_: list[str]
    uncertainties_: list[Uncertainty]
    why_no_coef_: str

    def __init__(self, search: Any, *, weights: str = "auto") -> None:
        self.search, self.weights = search, weights

    def fit(self, X: Any, y: Any = None, **params: Any) -> ICAverage:
        """Run the search, weigh its candidates, and fit those that count.

        Parameters
        ----------
        X, y : array-like
            As for the search's ``fit``. Around a search of a time series they are the
            series and its exogenous columns, in that order.
        **params
            Passed to the search's ``fit``, such as `groups`.

        Returns
        -------
        self
        """
        forget_fit(self)
        if not isinstance(self.search, BaseICSearch):
            raise TypeError(
                f"search must be one of this package's searches; got {self.search!r}."
            )
        if self.weights not in ("auto", "akaike", "stacking"):
            raise ValueError(
                f"weights must be 'auto', 'akaike' or 'stacking'; got {self.weights!r}."
            )
        search = clone(self.search)
        if not search.refit:
            raise ValueError(
                "ICAverage needs a search that makes a choice: do not set refit=False."
            )
        explored, ranking = search._search(X, y, params, for_average=True)
        is_density = _role(search) == "density"
        target = explored.target(search.best_estimator_)
        errors = search.cv_results_.get(f"{search.criterion_}_se")
        error = np.nan if errors is None else errors[ranking.best]
        weights = mixing_weights(
            self.weights, ranking, explored, target, is_density, error
        )
        indices = np.flatnonzero(weights)
        with warnings.catch_warnings():  # the search has given these fits' warnings
            warnings.simplefilter("ignore")
            members = [
                search.best_estimator_
                if i == search.best_index_
                else explored.member(i)
                for i in indices
            ]
        fitted = {
            "search_": search,
            "estimators_": members,
            "weights_": weights[indices],
            "indices_": indices,
        }
        if isinstance(explored, EstimatorExploration):
            c_hat = search._assumed_c_hat(search.criterion_, search.c_hat_)
            fitted |= linear_attributes(explored, indices, weights[indices], c_hat)
            if target.classes:
                fitted["output_classes_"] = list(target.classes)
                fitted["link_slopes_"] = [
                    None if has_probabilities(model) else explored.link_slope(index)
                    for index, model in zip(indices.tolist(), members, strict=True)
                ]
        else:
            fitted["why_no_coef_"] = (
                "ARIMA coefficients mean different things in different models. For the "
                "winner's, call search_.coefficients()."
            )
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            if hasattr(search, name):
                fitted[name] = getattr(search, name)
        self.__dict__.update(fitted)
        return self

    @cached_property
    def coef_(self) -> Array:
        # A fit that has coefficients sets the attribute, which hides this.
        reason = getattr(
            self, "why_no_coef_", "It is not fitted, or not of linear models."
        )
        raise AttributeError(f"This ICAverage has no coef_. {reason}")

    def _linear_models(self) -> list[LinearModel]:
        check_is_fitted(self)
        if not hasattr(self, "uncertainties_"):
            raise ValueError(getattr(self, "why_no_coef_", STORED_WITHOUT_UNCERTAINTY))
        return list(map(opened, self.estimators_, self.uncertainties_, strict=True))

    def summary(self) -> ICTable:
        """Return the members as a table, with their criteria and their weights in the mix.

        Returns
        -------
        ICTable
        """
        check_is_fitted(self)
        return average_table(self.search_, self.indices_, self.weights_, self.weights)

    def coefficients(
        self, *, level: float = 0.95, conditional: bool = False
    ) -> CoefficientTable:
        """Return the averaged coefficients of linear members, matched by name.

        The estimate is ``b = sum w b_m`` and the standard error is
        ``sqrt(sum w (var_m + (b_m - b)^2))``. The limits are z times that away, with each
        var_m first multiplied by ``(t_m / z)^2``, as in MuMIn's ``confint``. For the
        weights of the usual tables, choose ``weights="akaike"``.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level.
        conditional : bool, default=False
            Whether to average each term over only the members that have it. By default an
            absent term counts as zero, which is the full average.

        Returns
        -------
        CoefficientTable
            With the columns ``term``, ``estimate``, ``std_error``, ``lower``, ``upper`` and
            ``importance``, the summed weight of the members that have the term.
        """
        models = self._linear_models()
        if not hasattr(self, "coef_names_"):
            raise ValueError(self.why_no_coef_)
        flags = flag_notes(self.search_.cv_results_, self.indices_)
        return table_of_average(
            models, self.weights_, self.coef_names_, level, conditional, flags
        )

    @_only_for("regressor", "classifier")
    def predict_interval(
        self, X: Any, *, level: float = 0.95, kind: str = "prediction"
    ) -> tuple[Array, Array]:
        """Return limits that allow for the choice among linear members.

        They are quantiles of the weighted mixture of the members' distributions: the lower
        one solves ``sum w F_m(y) = (1 - level) / 2``. For the mean, that is the model-averaged
        tail area interval. The members may differ in their links and columns.

        Parameters
        ----------
        X, level, kind
            As for :meth:`ICSearchCV.predict_interval`.

        Returns
        -------
        lower, upper : ndarray of shape (n,)
        """
        return limits(self._linear_models(), self.weights_, X, level, kind)

    def _mix(self, outputs: Iterable[Array]) -> Array:
        pairs = zip(self.weights_, outputs, strict=True)
        total = next(pairs)
        mixed = total[0] * total[1]
        for weight, values in pairs:
            mixed += weight * np.reshape(values, mixed.shape)
        return mixed

    def _check_offsets(self, params: FitParams) -> None:
        if unknown := params.keys() - inner_offsets(
            params, self.estimators_[0], "predict"
        ):
            raise TypeError(f"{min(unknown)!r} is not an offset of the members.")

    def _probabilities(self, X: Any, params: FitParams) -> tuple[Array, Target]:
        check_is_fitted(self)
        self._check_offsets(params)
        classes = tuple(self.output_classes_)
        layout = Target.read(
            np.empty((0, sum(map(len, classes)))), np.empty(0), "frequency", classes
        )
        outputs = (
            output(model, X, layout, params)
            if slope is None
            else softmax(slope * output(model, X, layout, params), layout)
            for model, slope in zip(self.estimators_, self.link_slopes_, strict=True)
        )
        return self._mix(outputs), layout

    @_only_for("regressor", "classifier")
    def predict(self, X: Any, **params: Any) -> Array:
        """Return the mixed mean, or the class with the largest mixed probability.

        `params` holds the offset of these rows, if any, under its name in ``fit``.
        """
        check_is_fitted(self)
        if _role(self.search_) == "regressor":
            self._check_offsets(params)
            return self._mix(
                np.asarray(respond(model, "predict", X, params), dtype=float)
                for model in self.estimators_
            )
        p, layout = self._probabilities(X, params)
        chosen = [
            labels[p[:, block].argmax(axis=1)]
            for labels, block in zip(layout.classes, layout.blocks, strict=True)
        ]
        return chosen[0] if len(chosen) == 1 else np.column_stack(chosen)

    @_only_for("classifier")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Return the mixed class probabilities, in the form of the members' own."""
        p, layout = self._probabilities(X, params)
        if layout.n_outputs == 1:
            return p
        return (
            [p[:, block] for block in layout.blocks]
            if isinstance(self.search_.classes_, list)
            else p[:, 1::2]
        )

    @_only_for("density")
    def score_samples(self, X: Any) -> Array:
        """Return the log of the mixed density of X, with any transform's Jacobian."""
        check_is_fitted(self)
        logs = [log_density(model, X) for model in self.estimators_]
        return logsumexp(logs, axis=0, b=self.weights_[:, None])

    def _members(self) -> list[Member]:
        check_is_fitted(self)
        return list(
            map(
                Member,
                self.estimators_,
                self.indices_.tolist(),
                self.weights_,
                strict=True,
            )
        )

    @_only_for("series")
    def forecast(
        self,
        steps: int = 1,
        X: Any = None,
        *,
        history: Any = None,
        history_X: Any = None,
    ) -> Any:
        """Return the weighted mean of the members' forecasts.

        The arguments and the result are as for :meth:`ICArimaSearch.forecast`.
        """
        members = self._members()
        return self.search_._forecast(members, steps, X, history, history_X)

    @_only_for("series")
    def forecast_interval(
        self,
        steps: int = 1,
        X: Any = None,
        *,
        level: float = 0.95,
        history: Any = None,
        history_X: Any = None,
    ) -> tuple[Any, Any]:
        """Return quantiles of the weighted mixture of the members' distributions.

        The lower limit solves ``sum w F_m(y) = (1 - level) / 2``. The arguments and the
        result are as for :meth:`ICArimaSearch.forecast_interval`.
        """
        members = self._members()
        return self.search_._interval(members, steps, X, level, history, history_X)

    @_only_for("regressor", "classifier", "density")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the search's metric, or else R-squared, accuracy or the mean log density."""
        check_is_fitted(self)
        if self.search_.metric_key_ is not None:
            params = {} if sample_weight is None else {"sample_weight": sample_weight}
            return metric_of(self.search_, self, X, y, params)
        if _role(self.search_) == "density":
            return float(np.average(self.score_samples(X), weights=sample_weight))
        metric = r2_score if _role(self.search_) == "regressor" else accuracy_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    def get_metadata_routing(self) -> Any:
        """Return the router that sends metadata to the search."""
        router = MetadataRouter(owner=router_owner(self)).add_self_request(self)
        return router.add(
            search=self.search,
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
        )

    def __sklearn_tags__(self) -> Any:
        tags = copy_tags(super().__sklearn_tags__(), self.search)
        tags.transformer_tags = None
        return tags
