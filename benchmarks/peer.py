"""GridSearchCV's choices, cached on disk. A module of its own keeps the cache's key."""

from pathlib import Path

import numpy as np
import tables
from joblib import Memory
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, ParameterGrid

memory = Memory(Path(__file__).parent / ".cache", verbose=0)


def test_loss(model, X, y, loss):
    return (loss == "accuracy") - get_scorer(loss)(model, X, y)


@memory.cache
def peer(estimator, grid, loss, table, n, seed):
    """Return every candidate's test loss, and the index that GridSearchCV chooses."""
    X, y, X_test, y_test = tables.draw(table, n, seed)
    models = (
        clone(estimator).set_params(**params).fit(X, y)
        for params in ParameterGrid(grid)
    )
    losses = np.array([test_loss(model, X_test, y_test, loss) for model in models])
    return losses, GridSearchCV(estimator, grid, scoring=loss, refit=False).fit(
        X, y
    ).best_index_
