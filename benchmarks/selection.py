"""How well the default criterion and ICAverage choose, against 5-fold GridSearchCV.

Regret is 100 ln(test loss of the choice / test loss of the grid's best candidate),
averaged over tables, training sizes and draws. The peer's choices are cached.

    python benchmarks/selection.py            # the nine families
    python benchmarks/selection.py --quick    # one draw of 100 rows
    python benchmarks/selection.py --fresh    # tables that played no part in the design
    python benchmarks/selection.py --others   # further models, and n = 2,000
    python benchmarks/selection.py --times    # each family's time beside the peer's
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from peer import peer, test_loss
from regret import Family, cells, regret, report, speed_ratios
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

import sklearn_ic


def quadratic(model):
    terms = PolynomialFeatures(2, include_bias=False)
    return Pipeline([("terms", terms), ("scale", StandardScaler()), ("model", model)])


STRENGTHS = {"C": np.logspace(-4, 4, 17)}
FAMILIES = {
    "ridge": Family(Ridge(), {"alpha": np.logspace(-3, 4, 15)}),
    "lasso": Family(Lasso(), {"alpha": np.logspace(-3.5, 0, 15)}),
    "ridge, degree 2": Family(
        quadratic(Ridge()), {"model__alpha": np.logspace(-3, 4, 15)}, draws=6
    ),
    "lasso, degree 2": Family(
        quadratic(Lasso()), {"model__alpha": np.logspace(-3, 0, 13)}, draws=6
    ),
    "neighbours": Family(
        KNeighborsRegressor(), {"n_neighbors": [1, 2, 3, 4, 5, 7, 10, 14, 20, 30]}
    ),
    "kernel ridge": Family(
        KernelRidge(kernel="rbf"),
        {"gamma": [0.003, 0.01, 0.03, 0.1, 0.3], "alpha": np.logspace(-4, 1, 6)},
        draws=6,
    ),
    "logistic": Family(
        LogisticRegression(max_iter=500), STRENGTHS, tables.BINARY, "neg_log_loss"
    ),
    "tree": Family(
        DecisionTreeRegressor(random_state=0),
        {"max_depth": [1, 2, 3, 4, 6, None], "min_samples_leaf": [1, 3, 5, 10, 20]},
        draws=6,
    ),
    "boosting": Family(
        GradientBoostingRegressor(random_state=0),
        {"n_estimators": [10, 25, 50, 100, 200], "max_depth": [1, 3]},
        draws=4,
    ),
}
OTHERS = {
    "SVR": Family(
        SVR(), {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.03, 0.3]}, draws=3
    ),
    "SVC (error rate)": Family(
        SVC(),
        {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.03, 0.3]},
        tables.BINARY,
        "accuracy",
        3,
    ),
    "random forest": Family(
        RandomForestRegressor(50, random_state=0),
        {"min_samples_leaf": [1, 5, 15], "max_features": [0.3, 1.0]},
        draws=1,
    ),
    "multiclass": Family(
        LogisticRegression(max_iter=500), STRENGTHS, tables.MULTICLASS, "neg_log_loss"
    ),
    "Poisson": Family(
        PoissonRegressor(max_iter=500),
        {"alpha": np.logspace(-3, 2, 11)},
        tables.COUNTS,
        "neg_mean_poisson_deviance",
    ),
}
FRESH = {
    name: family._replace(
        tables=tables.FRESH_BINARY if name == "logistic" else tables.FRESH_REGRESSION
    )
    for name, family in FAMILIES.items()
}
SIZES = (40, 100, 250)


def run_cell(name, family, table, n, seed):
    warnings.simplefilter("ignore")
    losses = peer(*family.search, table, n, seed, 600, True)
    X, y, X_test, y_test = tables.draw(table, n, seed)
    search = sklearn_ic.ICSearchCV(family.estimator, family.grid)
    average = sklearn_ic.ICAverage(search).fit(X, y)
    own = {
        "GridSearchCV": losses.best,
        "auto": losses.candidates[average.search_.best_index_],
        "ICAverage": test_loss(average, X_test, y_test, family.metric),
        "mean of the peer's ten best": losses.mean_of_ten_best,
    }
    return {"family": name} | {key: regret(loss, losses) for key, loss in own.items()}


def report_times():
    print("| family | 40 rows | 100 rows | 250 rows |\n|---|--:|--:|--:|")
    for name, family in FAMILIES.items():
        print(f"| {name} |", *(f"{speed_ratios(family, n)[0]:.1f}x |" for n in SIZES))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag in ("--quick", "--fresh", "--others", "--times"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()

    def run(jobs):
        return pd.DataFrame(
            Parallel(args.jobs)(delayed(run_cell)(*job) for job in jobs)
        )

    if args.times:
        report_times()
    elif args.others:
        report("Other models", run(cells(OTHERS, SIZES)))
        large = {
            name: FAMILIES[name]
            for name in FAMILIES
            if "degree" not in name and "kernel" not in name
        }
        report("n = 2,000", run(cells(large, [2000], draws=3)))
    elif args.fresh:
        report("Fresh tables", run(cells(FRESH, SIZES, draws=3)))
    elif args.quick:
        report("One draw of 100 rows", run(cells(FAMILIES, [100], draws=1)))
    else:
        report("All tables", run(cells(FAMILIES, SIZES)))


if __name__ == "__main__":
    main()
