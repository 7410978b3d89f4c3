"""Weights, at least zero and summing to one, for a mix of predictions."""

import numpy as np
from scipy.optimize import nnls

from .._linalg import Array


def least_squares_mix(residuals: Array) -> Array:
    """Minimise ``|residuals' w|^2``, given one row of residuals a member."""
    scaled = residuals.T / (np.linalg.norm(residuals, axis=1).min() or 1)
    # The loss is homogeneous, so a soft constraint gives the hard one's direction.
    system = np.vstack([np.linalg.qr(scaled, mode="r"), np.ones(len(residuals))])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(residuals))[0]
    return weights / weights.sum()


def likelihood_mix(likelihoods: Array, row_weights: Array) -> Array:
    """Maximise ``sum ln(w' likelihoods)``, given one row of likelihoods a member."""
    share = row_weights / row_weights.sum()
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(2000):
        gradient = likelihoods @ (share / (weights @ likelihoods))
        weights *= gradient
        # By concavity, this bounds the log-likelihood a row that is still to gain.
        if gradient.max() < 1 + 1e-6:
            break
    return weights
