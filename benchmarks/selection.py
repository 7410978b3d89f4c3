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
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from peer import peer, test_loss
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

import sklearn_ic


class Family(NamedTuple):
    estimator: object
    grid: dict
    tables: dict = tables.REGRESSION
    loss: str = "neg_mean_squared_error"
    draws: int = 10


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


def run_cell(name, family, table, n, seed):
    warnings.simplefilter("ignore")
    losses, choice = peer(family.estimator, family.grid, family.loss, table, n, seed)
    X, y, X_test, y_test = tables.draw(table, n, seed)
    average = sklearn_ic.ICAverage(
        sklearn_ic.ICSearchCV(family.estimator, family.grid)
    ).fit(X, y)
    own = {
        "GridSearchCV": losses[choice],
        "auto": losses[average.search_.best_index_],
        "ICAverage": test_loss(average, X_test, y_test, family.loss),
    }
    half = ("first", "second")[list(family.tables).index(table) % 2]
    regrets = {
        method: 100 * np.log(loss / losses.min()) for method, loss in own.items()
    }
    return {"family": name, "half": half, "table": table, **regrets}


def cells(families, sizes, draws=None):
    for name, family in families.items():
        for table in family.tables:
            for n in sizes:
                if len(tables.load(table)[1]) >= n + 100:
                    yield from (
                        (name, family, table, n, seed)
                        for seed in range(draws or family.draws)
                    )


def report(title, rows):
    """Print mean regrets and ratios. Standard errors are over draws, with tables fixed."""
    print(f"\n{title}\n")
    print("| family | runs | GridSearchCV | auto | ratio | ICAverage | ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    groups = dict(list(rows.groupby("family", sort=False)))
    for name, parts in [
        *((name, [group]) for name, group in groups.items()),
        ("pooled", groups.values()),
    ]:
        base = sum(part["GridSearchCV"].mean() for part in parts)
        line = f"| {name} | {sum(map(len, parts))} | {base:.1f} |"
        for method in ("auto", "ICAverage"):
            regret = sum(part[method].mean() for part in parts)
            ratio = regret / base
            gaps = [part[method] - ratio * part["GridSearchCV"] for part in parts]
            error = np.sqrt(sum(gap.sem() ** 2 for gap in gaps)) / base
            line += f" {regret:.1f} | {ratio:.2f} ± {error:.2f} |"
        print(line)


def report_times():
    warnings.simplefilter("ignore")
    print("| family | 40 rows | 100 rows | 250 rows |\n|---|--:|--:|--:|")
    for name, family in FAMILIES.items():
        ratios = []
        for n in (40, 100, 250):
            spent = np.zeros(2)
            for table in list(family.tables)[:3]:
                X, y, *_ = tables.draw(table, n, 0)
                searches = (
                    GridSearchCV(family.estimator, family.grid, scoring=family.loss),
                    sklearn_ic.ICSearchCV(family.estimator, family.grid),
                )
                for position, search in enumerate(searches):
                    start = perf_counter()
                    search.fit(X, y)
                    spent[position] += perf_counter() - start
            ratios.append(f"{spent[0] / spent[1]:.1f}x")
        print(f"| {name} | {' | '.join(ratios)} |")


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
        report("Other models", run(cells(OTHERS, (40, 100, 250))))
        large = {
            name: FAMILIES[name]
            for name in FAMILIES
            if "degree" not in name and "kernel" not in name
        }
        report("n = 2,000", run(cells(large, [2000], draws=3)))
    elif args.fresh:
        fresh = {
            name: family._replace(
                tables=tables.FRESH_BINARY
                if name == "logistic"
                else tables.FRESH_REGRESSION
            )
            for name, family in FAMILIES.items()
        }
        report("Fresh tables", run(cells(fresh, (40, 100, 250), draws=3)))
    elif args.quick:
        report("One draw of 100 rows", run(cells(FAMILIES, [100], draws=1)))
    else:
        rows = run(cells(FAMILIES, (40, 100, 250)))
        report("All tables", rows)
        for half, part in rows.groupby("half", sort=False):
            report(f"The {half} half of the tables", part)


if __name__ == "__main__":
    main()
