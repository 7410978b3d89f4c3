"""Make a search stand in for the model that it chose."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._inference.intervals import limits
from .._inference.linear import LinearModel
from .._linalg import Array
from .._metrics.scorers import call_scorer


def copy_tags(tags: Any, inner: Any) -> Any:
    """Take over what an inner estimator says of its role, input and target."""
    inner_tags = deepcopy(get_tags(inner))
    for name in ("estimator_type", "non_deterministic", "input_tags", "target_tags"):
        setattr(tags, name, getattr(inner_tags, name))
    for role in ("classifier", "regressor", "transformer"):
        setattr(tags, f"{role}_tags", getattr(inner_tags, f"{role}_tags"))
    return tags


def _winner_has(name: str) -> Callable[[Any], bool]:
    def check(search: Any) -> bool:
        if not search.refit:
            raise AttributeError(
                f"This {type(search).__name__} was made with refit=False, so it keeps no "
                f"model and has no {name}. Fit one with the parameters in best_params_."
            )
        getattr(getattr(search, "best_estimator_", search.estimator), name)
        return True

    return check


def _can_score(search: Any) -> bool:
    has_metric = getattr(search, "metric_key_", None) is not None
    return _winner_has("fit" if has_metric else "score")(search)


def metric_of(search: Any, model: Any, X: Any, y: Any, params: dict[str, Any]) -> float:
    """Score a model by the metric that decided a search."""
    key = search.metric_key_
    scorer = search.scorer_[key] if search.multimetric_ else search.scorer_
    return call_scorer(key, scorer, model, X, y, **params)[key]


def _delegate(name: str) -> Any:
    def method(self: Any, X: Any, **params: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)(X, **params)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Call ``{name}`` on the best estimator."
    return available_if(_winner_has(name))(method)


class Delegating(MetaEstimatorMixin, BaseEstimator):
    """Offers each prediction method that ``best_estimator_`` has."""

    estimator: Any
    best_estimator_: Any
    metric_key_: str | None
    fit: Callable[..., Any]
    _linear_model: Callable[[], LinearModel]

    predict = _delegate("predict")
    predict_proba = _delegate("predict_proba")
    predict_log_proba = _delegate("predict_log_proba")
    decision_function = _delegate("decision_function")
    score_samples = _delegate("score_samples")
    transform = _delegate("transform")
    inverse_transform = _delegate("inverse_transform")

    def predict_interval(
        self, X: Any, *, level: float = 0.95, kind: str = "prediction"
    ) -> tuple[Array, Array]:
        """Return the limits of the chosen linear model's predictions.

        With V the covariance of the coefficients, those of the mean are the inverse link of
        ``x'b -/+ t sqrt(x'Vx)``. Those of a new value are quantiles of the family, with the
        variance of the estimated mean added to its own; for least squares they are exact.

        Parameters
        ----------
        X : array-like or data frame
            The rows.
        level : float, default=0.95
            The probability that each interval holds its value.
        kind : {"prediction", "confidence"}, default="prediction"
            For a new value of y, or for its mean. A two-class classifier has only the
            second, which is for the probability of its second class.

        Returns
        -------
        lower, upper : ndarray of shape (n,)
        """
        return limits([self._linear_model()], np.ones(1), X, level, kind)

    @available_if(_can_score)
    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the metric that decided, or else the best estimator's own score."""
        check_is_fitted(self)
        if self.metric_key_ is None:
            return self.best_estimator_.score(
                *((X,) if y is None else (X, y)), **params
            )
        if params and get_config()["enable_metadata_routing"]:
            # Only that metric is mapped to this method.
            routed = process_routing(self, "score", **params).values()
            params = next((dict(r["score"]) for r in routed if r.get("score")), {})
        return metric_of(self, self.best_estimator_, X, y, params)

    @available_if(_winner_has("transform"))
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Search, then transform X with the best estimator."""
        return self.fit(X, y, **params).transform(X)

    @available_if(_winner_has("fit_predict"))
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Search, then label X with the best estimator."""
        best = self.fit(X, y, **params).best_estimator_
        if hasattr(best, "predict"):
            return best.predict(X)
        return (
            best.labels_ if hasattr(best, "labels_") else clone(best).fit_predict(X, y)
        )

    @available_if(_winner_has("get_feature_names_out"))
    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the names of the best estimator's output columns."""
        check_is_fitted(self)
        return self.best_estimator_.get_feature_names_out(input_features)

    @property
    def classes_(self) -> Any:
        """The class labels of the best estimator."""
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in ``fit``."""
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns seen in ``fit``."""
        return self.best_estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        return copy_tags(super().__sklearn_tags__(), self.estimator)
