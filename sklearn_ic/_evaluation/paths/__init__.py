"""Paths evaluate many values of one parameter for about the cost of one fit.

A path changes speed only, and builds no estimator. What it cannot do as the plain
loop would, it declines.
"""

from . import (  # noqa: F401  (importing a module registers its path)
    boosting,
    elastic_net,
    forest,
    glm,
    naive_bayes,
    neighbours,
    partial_least_squares,
    pruning,
    ridge,
    svm,
    warm_start,
)
from .protocol import Declined, Origin, Path, declining_on, find_path, job_for

__all__ = ["Declined", "Origin", "Path", "declining_on", "find_path", "job_for"]
