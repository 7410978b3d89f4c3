"""The family that an estimator's own loss implies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight

from .._likelihood.target import Target
from .._linalg import Array, Column
from ..exceptions import UnsupportedEstimatorError
from ..families import AsymmetricLaplace, Categorical, Family, Gaussian, Huber, Tweedie
from .parameters import deep_params
from .registry import inherited_entry
from .wrappers import inner_models, innermost

#: The parameters by which scikit-learn, and libraries that follow it, name a loss.
_LOSS_PARAMETERS = ("loss", "criterion", "objective", "family")
_NAMED_LOSSES: dict[str, Family] = {
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    "huber": Huber(),
    "absolute_error": AsymmetricLaplace(),
    "epsilon_insensitive": AsymmetricLaplace(),
}

_BALANCING = ("class_weight", "is_unbalance", "unbalance", "unbalanced_sets")


@dataclass(frozen=True)
class NoFamily(Family):
    """Stands for a loss that implies no distribution of y. A metric can still rank it."""

    reason: str

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        raise self.error()

    def error(self) -> UnsupportedEstimatorError:
        return UnsupportedEstimatorError(
            f"{self.reason} Rank by a metric with scoring=, or give a family=."
        )


def default_family(estimator: Any) -> Family:
    """The class's own family, else the one of all its inner models, else its loss's."""
    if is_classifier(estimator):
        return Categorical()
    return _regression_family(estimator)


def _regression_family(model: Any) -> Family:
    if family_of := inherited_entry(model).family:
        return family_of(model)
    inner = set(map(_regression_family, inner_models(model)))
    if len(inner) == 1 and inner != {Gaussian()}:
        return inner.pop()
    names = (getattr(model, parameter, None) for parameter in _LOSS_PARAMETERS)
    loss = next((name for name in names if isinstance(name, str)), "")
    if loss == "quantile":
        return AsymmetricLaplace(
            getattr(model, "quantile", getattr(model, "alpha", 0.5))
        )
    return _NAMED_LOSSES.get(loss, Gaussian())


def label_family(classifier: Any, target: Target) -> Categorical:
    """The loss that a classifier was fitted for, by which held-out rows judge it."""
    is_calibrated = hasattr(classifier, "predict_proba") and all(
        inherited_entry(model).fits_probabilities(model)
        for model in innermost(classifier)
    )
    family = Categorical(recalibrate=not is_calibrated)
    if target.n_outputs > 1:
        return family
    sizes = target.weights @ target.y
    balanced = tuple((sizes > 0) * sizes.mean() / np.maximum(sizes, 1e-300))
    for path, value in deep_params(classifier).items():
        name = path.rpartition("__")[2]
        if name == "class_weight" and isinstance(value, dict):
            classes = target.classes[0]
            if set(value) <= set(classes.tolist()):
                weights = compute_class_weight(value, classes=classes, y=classes)
                return replace(family, class_weights=tuple(weights))
        elif name in _BALANCING and value:
            return replace(family, class_weights=balanced)
        elif name == "scale_pos_weight" and value not in (None, 1) and len(sizes) == 2:
            return replace(family, class_weights=(1.0, float(value)))
        elif name == "sampling_strategy":  # resampling gives unknown shares
            return replace(family, class_weights=balanced, rebalance=True)
    return family
