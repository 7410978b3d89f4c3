"""The nearest centroid's probabilities, in one pass through X."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import validate_data

from .._fit.registry import declare
from .._linalg import Array


def _centroid_probabilities(model: Any, X: Any) -> Array:
    """The softmax of ``2 ln prior - d^2``, for distances d in within-class deviations.

    The estimator's own method goes through X once for each class.
    """
    X = validate_data(model, X, reset=False, accept_sparse="csr", dtype=float)
    spread = np.where(model.within_class_std_dev_ == 0, 1, model.within_class_std_dev_)
    # A row's own length is the same for every class, so it is left out of d^2.
    centre = model.centroids_.mean(axis=0)
    slopes = 2 * (model.centroids_ - centre) / spread**2
    middles = np.sum(slopes * (model.centroids_ + centre), axis=1) / 2
    return softmax(X @ slopes.T - middles + 2 * np.log(model.class_prior_), axis=1)


declare("NearestCentroid", quick_methods={"predict_proba": _centroid_probabilities})
