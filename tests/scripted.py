"""A regressor whose held-out errors a test of the race can dictate."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

N = 400
ROWS, Y = np.arange(N)[:, None], np.random.default_rng(0).normal(size=N)


class Scripted(RegressorMixin, BaseEstimator):
    """Misses each row by a given error if it has not seen the row, and else by 0.5."""

    def __init__(self, errors=None):
        self.errors = errors

    def fit(self, X, y):
        self.seen_ = np.isin(np.arange(N), X[:, 0])
        return self

    def predict(self, X):
        return (Y + np.where(self.seen_, 0.5, self.errors))[X[:, 0]]
