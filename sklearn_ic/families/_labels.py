"""The family of a classifier's labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._likelihood import calibration
from .._likelihood.target import Target
from .._linalg import Array, Column
from ._base import MIN_PROBABILITY, Family

#: The share of the predicted labels in the recalibrated deviance of `Categorical`.
_LABEL_SHARE = 0.75


@dataclass(frozen=True)
class Categorical(Family):
    """Class labels: ``ln f`` is the log probability of the observed class.

    The parameters say how held-out rows are judged, and never change the training
    likelihood. Under ``family="auto"`` they follow from the estimator.

    Parameters
    ----------
    class_weights : tuple of float, optional
        What each class's rows count for, as in the loss that the model minimised.
    rebalance : bool, default=False
        First fit one intercept for each class. This suits models whose classes were
        weighted or resampled in unknown or different ways.
    recalibrate : bool, default=False
        For probabilities that were not fitted by likelihood. Three quarters of the
        deviance is then that of the predicted labels, each given the probability
        ``1 - error rate``. One quarter is that of the probabilities, shrunk towards the
        class shares by the best amount. This is a heuristic of this package.
    """

    class_weights: tuple[float, ...] | None = None
    rebalance: bool = False
    recalibrate: bool = False

    def kind(self, target: Target) -> str:
        return "the probability of the labels y"

    def label(self, target: Target) -> str:
        return "categorical" + " (Bernoulli)" * (target.n_free == target.n_outputs)

    def variance(self, mu: Array) -> Array:
        return np.maximum(mu, MIN_PROBABILITY)

    def deviance(self, target: Target, mu: Array) -> float:
        return -2 * self.profile(target, mu).log_likelihood

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        return _summed_logs(calibration.of_observed_class(mu, target), target)

    def weighted(self, target: Target) -> Target:
        """Return the target with the class weights applied, at the same total weight."""
        if self.class_weights is None:
            return target
        factor = target.y @ self.class_weights
        factor /= np.average(factor, weights=target.weights) or 1.0
        return replace(target, precision=target.precision * factor + 1e-300)

    def holdout_deviances(self, target: Target, mu: Array) -> Array:
        target = self.weighted(target)
        if self.rebalance:
            mu = calibration.rebalanced(mu, target)
        if not self.recalibrate:
            return -2 * self.log_likelihoods(target, mu, 1.0)
        of_labels = _summed_logs(calibration.from_labels_alone(mu, target), target)
        of_probabilities = _summed_logs(calibration.shrunk(mu, target), target)
        return -2 * (_LABEL_SHARE * of_labels + (1 - _LABEL_SHARE) * of_probabilities)


def _summed_logs(probabilities: Array, target: Target) -> Any:
    logs = np.log(np.maximum(probabilities, MIN_PROBABILITY))
    return target.precision * logs.sum(axis=1)
