"""Whether a linear model of labels or counts has no maximum of its likelihood."""

import numpy as np

from .._linalg import Array, Matrix
from .._linalg.design import Design
from .._linalg.hat import linear_hat


def is_separated(
    X: Matrix, weights: Array, intercept: bool, observed: Array, margin: float
) -> bool:
    """Whether every row is on its own side, or some direction rests on sure rows only.

    `observed` is the fitted probability of each row's y. It is sure within `margin` of 1.
    """
    if np.all(observed[weights > 0] > 0.5):
        return True
    doubtful = (observed < 1 - margin) | (weights == 0)
    if doubtful.all():
        return False
    designs = (Design(X, weights * rows, intercept) for rows in (doubtful, 1.0))
    partial_rank, rank = (linear_hat(design, 0.0).df for design in designs)
    return partial_rank < rank
