"""Boosting and forests on 20,000 rows, beside GridSearchCV and HalvingGridSearchCV.

    python benchmarks/large.py

Each search is timed once, and its choice is tested on 10,000 other rows.
"""

from functools import partial

import numpy as np
import tables
from peer import test_loss
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, ParameterGrid
from timing import seconds

from sklearn_ic import ICSearchCV

METRIC = "neg_mean_squared_error"
TABLES = ("ggplot2/diamonds", "nycflights13/flights")
SEARCHES = {
    "boosting": (
        HistGradientBoostingRegressor(
            max_iter=60, early_stopping=False, random_state=0
        ),
        {"learning_rate": [0.03, 0.1, 0.3, 1], "max_leaf_nodes": [7, 31, 127]},
    ),
    "forest": (
        RandomForestRegressor(40, n_jobs=2, random_state=0),
        {"min_samples_leaf": [1, 5, 20], "max_features": [0.2, 0.4, 0.6]},
    ),
}


def row(model, grid, table):
    X, y, *test = tables.draw(table, 20_000, 0, 10_000)
    candidates = list(ParameterGrid(grid))
    fits = (clone(model).set_params(**params).fit(X, y) for params in candidates)
    losses = np.array([test_loss(fit, *test, METRIC) for fit in fits])
    searches = (
        GridSearchCV(model, grid, scoring=METRIC),
        HalvingGridSearchCV(model, grid, scoring=METRIC, random_state=0),
        ICSearchCV(model, grid),
    )
    times = seconds([partial(search.fit, X, y) for search in searches], budget=0)
    chosen = [losses[candidates.index(search.best_params_)] for search in searches]
    regrets = 100 * np.log(chosen / losses.min())
    return [
        f"{times[0] / time:.1f}x | {regret:.1f} |"
        for time, regret in zip(times, regrets, strict=True)
    ]


def main():
    print(
        "| search | table | GridSearchCV | regret | halving | regret | ours | regret |"
    )
    print("|---|---|" + "--:|" * 6)
    for name, search in SEARCHES.items():
        for table in TABLES:
            print(f"| {name} | {table} |", *row(*search, table), flush=True)


if __name__ == "__main__":
    main()
