"""How well the default chooses in the searches that people mostly run.

Each family is judged on the metric that its users name. The peer, 5-fold
GridSearchCV, is given that metric. ICSearchCV runs once with its default scoring, and
once with the metric and cv=5.

    python benchmarks/field.py            # the tables that played no part in the design
    python benchmarks/field.py --design   # the other tables
    python benchmarks/field.py --times    # each family's time beside the peer's
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor
from peer import peer
from regret import Family, cells, regret, report, speed_ratios
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_ic

N_TEST = 2000
KERNELS = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
ROUNDS = {
    "num_leaves": [4, 31],
    "learning_rate": [0.03, 0.1],
    "n_estimators": [30, 100, 200],
}
LIGHTGBM = {"n_jobs": 1, "verbose": -1, "random_state": 0}
UNLIKE = [
    Ridge(),
    KNeighborsRegressor(),
    SVR(),
    DecisionTreeRegressor(min_samples_leaf=10, random_state=0),
    ensemble.RandomForestRegressor(50, random_state=0),
    ensemble.GradientBoostingRegressor(random_state=0),
]


def families(values, labels, draws):
    """The twelve searches, on these regression and classification tables."""
    squared = "neg_mean_squared_error"
    searches = {
        "SVC": (SVC(), KERNELS, labels, "accuracy"),
        "SVR": (SVR(), KERNELS, values, "neg_mean_absolute_error"),
        "logistic": (
            LogisticRegression(max_iter=500),
            {"C": np.logspace(-3, 3, 13)},
            labels,
            "roc_auc_ovr",
        ),
        "neighbours": (
            KNeighborsClassifier(),
            {"n_neighbors": [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"]},
            labels,
            "f1_macro",
        ),
        "tree classifier": (
            DecisionTreeClassifier(random_state=0),
            {"max_depth": [2, 3, 5, 8, None], "min_samples_leaf": [1, 5, 20]},
            labels,
            "accuracy",
        ),
        "forest classifier": (
            ensemble.RandomForestClassifier(50, random_state=0),
            {
                "max_depth": [4, None],
                "max_features": ["sqrt", 0.5],
                "min_samples_leaf": [1, 5],
            },
            labels,
            "accuracy",
        ),
        "extra trees": (
            ensemble.ExtraTreesRegressor(50, random_state=0),
            {"min_samples_leaf": [1, 3, 10], "max_features": [0.3, 1.0]},
            values,
            squared,
        ),
        "LightGBM regressor": (LGBMRegressor(**LIGHTGBM), ROUNDS, values, squared),
        "LightGBM classifier": (
            LGBMClassifier(**LIGHTGBM),
            ROUNDS,
            labels,
            "roc_auc_ovr",
        ),
        "histogram boosting": (
            ensemble.HistGradientBoostingClassifier(max_iter=50, random_state=0),
            {"learning_rate": [0.03, 0.1, 0.3], "max_leaf_nodes": [4, 31]},
            labels,
            "neg_log_loss",
        ),
        "network": (
            MLPRegressor(learning_rate_init=0.005, random_state=0),
            {"hidden_layer_sizes": [(8,), (64,)], "alpha": [1e-4, 0.1, 1, 10]},
            values,
            squared,
        ),
        "six unlike regressors": (
            Pipeline([("model", Ridge())]),
            {"model": UNLIKE},
            values,
            squared,
        ),
    }
    return {name: Family(*search, draws) for name, search in searches.items()}


UNSEEN = families(tables.UNSEEN_REGRESSION, tables.UNSEEN_LABELS, draws=3)
DESIGN = families(tables.FIELD_REGRESSION, tables.FIELD_LABELS, draws=2)


def run_cell(name, family, table, n, seed):
    warnings.simplefilter("ignore")
    losses = peer(*family.search, table, n, seed, N_TEST, False)
    X, y, *_ = tables.draw(table, n, seed, N_TEST)
    row = {"family": name, "GridSearchCV": regret(losses.best, losses)}
    for method, options in family.methods.items():
        search = sklearn_ic.ICSearchCV(family.estimator, family.grid, **options)
        row[method] = regret(losses.candidates[search.fit(X, y).best_index_], losses)
    # The peer's estimate for our winner by the metric, on rows in a random order.
    scores = cross_val_score(search.best_estimator_, X, y, scoring=family.metric)
    error = max(scores.std(ddof=1) / np.sqrt(5), 1e-12)
    return row | {"gap": (search.best_score_ - scores.mean()) / error}


def report_all(title, rows):
    report(title, rows.drop(columns="gap"))
    print(
        "\nbest_score_ minus the peer's estimate for that candidate, in its standard errors:"
    )
    print("\n| family | median | share within 2 |\n|---|--:|--:|")
    for name, gaps in [
        *rows.groupby("family", sort=False)["gap"],
        ("all", rows["gap"]),
    ]:
        print(f"| {name} | {gaps.median():.2f} | {np.mean(gaps.abs() <= 2):.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag in ("--design", "--times"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    chosen = DESIGN if args.design else UNSEEN
    if args.times:
        print(
            "At 1,000 rows, times as fast:\n\n| family | auto | metric |\n|---|--:|--:|"
        )
        for name, family in chosen.items():
            ratios = speed_ratios(family, 1000, family.methods.values())
            print(f"| {name} |", *(f"{ratio:.1f}x |" for ratio in ratios), flush=True)
        return
    jobs = (delayed(run_cell)(*cell) for cell in cells(chosen, (250, 1000)))
    rows = pd.DataFrame(Parallel(args.jobs)(jobs))
    report_all("Design tables" if args.design else "Unseen tables", rows)


if __name__ == "__main__":
    main()
