"""Time every search beside its peers, in one run, and print ratios and peak memory.

    python benchmarks/speed.py                 # every row
    python benchmarks/speed.py ridge lasso     # rows whose name holds one of these
    python benchmarks/speed.py --other-shapes  # other sizes, correlated columns, frames

All sides of a row are timed equally often, up to seven times, and the best time counts.
Memory is the peak that tracemalloc sees in one further run, beyond the data; --memory
adds the first peer's.
"""

import argparse
import itertools
import shutil
import subprocess
import sys
import tempfile
import warnings
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import statsmodels.api as sm
from distributed import Client
from scipy import signal, sparse, stats
from sklearn import linear_model as linear
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_blobs, make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeRegressor
from statsmodels.tsa.api import VAR
from statsmodels.tsa.ar_model import ar_select_order
from timing import peak_megabytes, seconds

import sklearn_ic as ic

OTHER_SHAPES = "--other-shapes" in sys.argv
RIDGES = np.logspace(-3, 3, 50)
#: Closed after each row.
RESOURCES = ExitStack()
LASSOS = np.logspace(-3, 0, 50)


def correlated(n, p, correlation, rng):
    steps = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return rng.normal(size=(n, p)) @ np.linalg.cholesky(correlation**steps).T


def table(n, p):
    """A tenth of the columns matter. Returns the shape's name, X and y."""
    rng = np.random.default_rng(0)
    if OTHER_SHAPES:
        n, p = int(1.4 * n), int(0.7 * p)
    X = correlated(n, p, 0.6, rng) if OTHER_SHAPES else rng.normal(size=(n, p))
    y = X[:, ::10] @ rng.normal(size=len(range(0, p, 10))) + rng.normal(size=n)
    return f"{n:,} x {p:,}", pd.DataFrame(X).add_prefix("x") if OTHER_SHAPES else X, y


def text(n=20_000, p=100_000, words=60):
    rng = np.random.default_rng(0)
    columns = (p ** rng.random(n * words)).astype(np.int32) - 1  # Zipf's law
    rows = np.repeat(np.arange(n, dtype=np.int32), words)
    X = sparse.csr_matrix((np.ones(n * words), (rows, columns)), shape=(n, p))
    X = normalize(X.log1p())
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.2)) * 4 + rng.normal(size=n) / 2
    return f"{n:,} x {p:,} sparse", X, y


def grid_row(data, model, grid, target=None, scoring="auto", **peers):
    """Our search against GridSearchCV, and against each further peer."""
    shape, X, y = data
    y = target(y) if target else y
    fits = {"GridSearchCV": GridSearchCV(model, grid), **peers}
    ours = ic.ICSearchCV(model, grid, scoring=scoring)
    return (
        shape,
        partial(ours.fit, X, y),
        {name: partial(peer.fit, X, y) for name, peer in fits.items()},
    )


def ridge(n, p):
    return grid_row(
        table(n, p), linear.Ridge(), {"alpha": RIDGES}, RidgeCV=linear.RidgeCV(RIDGES)
    )


def ridge_by_error(n_groups=None, cv=None):
    """With groups the peer has five folds of them, whether or not we are given that cv."""
    shape, X, y = table(20_000, 200)
    search = linear.Ridge(), {"alpha": RIDGES}
    params = {"groups": np.arange(len(y)) % n_groups} if n_groups else {}
    scoring, folds = "neg_mean_absolute_error", GroupKFold() if n_groups else None
    ours = ic.ICSearchCV(*search, scoring=scoring, cv=cv)
    peer = GridSearchCV(*search, scoring=scoring, cv=folds)
    return (
        shape,
        partial(ours.fit, X, y, **params),
        {"GridSearchCV": partial(peer.fit, X, y, **params)},
    )


def lasso(scoring):
    peers = {
        "LassoCV": linear.LassoCV(alphas=LASSOS),
        "LassoLarsIC": linear.LassoLarsIC("bic"),
    }
    return grid_row(
        table(5000, 200), linear.Lasso(), {"alpha": LASSOS}, scoring=scoring, **peers
    )


def positive(y):
    return y > np.median(y)


def counts(y):
    return np.random.default_rng(0).poisson(np.exp(0.5 * y / y.std()))


def logistic():
    Cs = np.logspace(-4, 4, 20)
    peer = linear.LogisticRegressionCV(Cs=Cs)
    return grid_row(
        table(5000, 50),
        linear.LogisticRegression(),
        {"C": Cs},
        positive,
        LogisticRegressionCV=peer,
    )


def mixtures():
    n, p = (4000, 3) if OTHER_SHAPES else (3000, 5)
    data = (
        f"{n:,} x {p}",
        make_blobs(n, p, centers=4, cluster_std=2, random_state=0)[0],
        None,
    )
    grid = {"n_components": range(1, 9), "covariance_type": ["full", "diag"]}
    return grid_row(data, GaussianMixture(random_state=0), grid)


def classes(n, p, n_classes):
    X, y = make_classification(
        n,
        p,
        n_informative=min(p, 50),
        n_redundant=0,
        n_classes=n_classes,
        n_clusters_per_class=1,
        class_sep=2,
        random_state=0,
    )
    return f"{n:,} x {p}, {n_classes} classes", X, y


def topics(n=1400, p=10_000):
    """Ten classes of short documents."""
    shape, X, y = text(n, p)
    return f"{shape}, 10 classes", X, pd.qcut(y, 10, labels=False)


def documents():
    """The same as strings, for a pipeline that begins with a vectoriser."""
    _, X, y = text(4000, 20_000)
    words = [" ".join(f"w{column}" for column in row.indices) for row in X]
    return "4,000 documents", words, positive(y)


def kernel_density():
    X = np.random.default_rng(0).normal(size=(20_000, 1))
    grid = {"bandwidth": [0.02, 0.05, 0.1, 0.2]}
    return grid_row(("20,000 x 1", X, None), KernelDensity(kernel="epanechnikov"), grid)


def ten_times_the_rows(model, grid, n, target=np.asarray):
    shape, X, y = table(n, 20)
    large = X, target(y)
    small = [part[: len(y) // 10] for part in large]
    search = ic.ICSearchCV(model, grid)
    tenths = {"ten fits of a tenth": lambda: [search.fit(*small) for _ in range(10)]}
    return shape, partial(search.fit, *large), tenths


def memory_map(folder):
    rng, fits = np.random.default_rng(0), []
    for n in (1_000_000, 100_000):
        X = np.lib.format.open_memmap(folder / f"{n}.npy", "w+", float, (n, 100))
        rng.standard_normal(out=X)
        X = np.load(folder / f"{n}.npy", mmap_mode="r")
        search = ic.ICSearchCV(linear.Ridge(), {"alpha": RIDGES})
        fits.append(partial(search.fit, X, X[:, 0] + rng.normal(size=n)))
    return (
        "1,000,000 x 100 (800 MB)",
        fits[0],
        {"ten fits of 100,000 rows": lambda: [fits[1]() for _ in range(10)]},
    )


def many_candidates():
    shape, X, y = table(500, 20)
    fits = [
        partial(
            ic.ICSearchCV(
                linear.Ridge(), {"alpha": np.logspace(-3, 3, size)}, share_work=False
            ).fit,
            X,
            y,
        )
        for size in (10_000, 1000)
    ]
    return (
        shape,
        fits[0],
        {"ten grids of 1,000": lambda: [fits[1]() for _ in range(10)]},
    )


def two_workers(backend=nullcontext):
    shape, X, y = table(2000, 10)
    model, grid = (
        GradientBoostingRegressor(n_estimators=50, random_state=0),
        {"learning_rate": np.linspace(0.02, 0.3, 8)},
    )
    both, one = (ic.ICSearchCV(model, grid, n_jobs=n_jobs) for n_jobs in (2, 1))

    def on_workers():
        with backend():
            return both.fit(X, y)

    tables = on_workers().cv_results_, one.fit(X, y).cv_results_
    np.testing.assert_allclose(*(table["loo"] for table in tables), rtol=1e-12)
    return shape, on_workers, {"n_jobs=1": partial(one.fit, X, y)}


def dask_workers():
    client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
    RESOURCES.enter_context(client)
    return two_workers(partial(joblib.parallel_config, "dask"))


def best_subset(folder, p, effect, with_leaps=True):
    rng = np.random.default_rng(int(OTHER_SHAPES))
    X = correlated(500, p, 0.5, rng)
    y = X[:, ::3].sum(axis=1) * effect + rng.normal(size=500)
    np.savetxt(folder / "subset.txt", np.column_stack([y, X]))
    script = (
        f"d <- as.matrix(read.table('{folder / 'subset.txt'}')); library(leaps); "
        f"cat(system.time(regsubsets(d[, -1], d[, 1], nvmax = {p}, really.big = TRUE))[3])"
    )

    def leaps():
        return float(subprocess.check_output(["Rscript", "-e", script]))

    has_leaps = (
        shutil.which("Rscript")
        and not subprocess.run(
            ["Rscript", "-e", "library(leaps)"], capture_output=True
        ).returncode
    )
    search = ic.ICSubsetSearch(linear.LinearRegression(), scoring="bic")
    assert search.fit(X, y).is_optimal_
    return (
        f"500 x {p}",
        partial(search.fit, X, y),
        {"R leaps": leaps} if with_leaps and has_leaps else {},
    )


def all_subsets():
    rng = np.random.default_rng(0)
    X = correlated(500, 13, 0.5, rng)
    y, design = X[:, 0] + rng.normal(size=500), sm.add_constant(X)

    def loop():
        return [
            sm.OLS(y, design[:, [True, *mask]]).fit().bic
            for mask in itertools.product([False, True], repeat=13)
        ]

    search = ic.ICSubsetSearch(linear.LinearRegression(), strategy="exhaustive")
    return "500 x 13", partial(search.fit, X, y), {"statsmodels OLS loop": loop}


def lags(n_series, max_lag):
    n = 31_000 if OTHER_SHAPES else 20_000
    y = signal.lfilter(
        [1],
        [1, -0.5, 0.3, -0.1],
        np.random.default_rng(0).normal(size=(n, n_series)),
        axis=0,
    ).squeeze()
    peers = {"ar_select_order": lambda: ar_select_order(y, max_lag)}
    if n_series > 1:
        peers = {"VAR.select_order": lambda: VAR(y).select_order(max_lag)}
    return (
        f"{n:,} x {n_series}, to lag {max_lag}",
        partial(ic.ICLagSearch(max_lag=max_lag).fit, y),
        peers,
    )


def one_model():
    shape, X, y = table(20_000, 200)
    model = linear.Ridge().fit(X, y)
    return (
        shape,
        partial(ic.information_criteria, model, X, y),
        {"Ridge.fit": partial(linear.Ridge().fit, X, y)},
    )


def average():
    shape, X, y = table(5000, 50)
    arguments = linear.Ridge(), {"alpha": RIDGES}
    return (
        shape,
        partial(ic.ICAverage(ic.ICSearchCV(*arguments)).fit, X, y),
        {"GridSearchCV": partial(GridSearchCV(*arguments).fit, X, y)},
    )


def randomized():
    shape, X, y = table(5000, 50)
    ours, peer = (
        partial(
            kind(linear.Ridge(), {"alpha": stats.loguniform(1e-3, 1e3)}, n_iter=50).fit,
            X,
            y,
        )
        for kind in (ic.RandomizedICSearchCV, RandomizedSearchCV)
    )
    return shape, ours, {"RandomizedSearchCV": peer}


def start_up():
    def load(module):
        return partial(
            subprocess.run, [sys.executable, "-c", f"import {module}"], check=True
        )

    return (
        "",
        load("sklearn_ic"),
        {"import sklearn.model_selection": load("sklearn.model_selection")},
    )


def rows(folder):
    scaled, reduced = (
        make_pipeline(StandardScaler(), linear.Ridge()),
        make_pipeline(PCA(), linear.Ridge()),
    )
    kernels = {"gamma": np.logspace(-3, 0, 4), "alpha": np.logspace(-3, 2, 15)}
    machines = {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.03, 0.3]}
    strengths = {"C": [0.01, 0.1, 1, 10]}
    return {
        "ridge, tall": lambda: ridge(20_000, 200),
        "ridge, small": lambda: ridge(200, 20),
        "ridge, wide": lambda: ridge(500, 3000),
        "ridge by absolute error": ridge_by_error,
        "ridge by absolute error, 500 groups": partial(ridge_by_error, 500),
        "ridge by absolute error, GroupKFold": partial(
            ridge_by_error, 500, GroupKFold()
        ),
        "scaler, then ridge": lambda: grid_row(
            table(5000, 50), scaled, {"ridge__alpha": RIDGES}
        ),
        "lasso": lambda: lasso("auto"),
        "lasso by BIC": lambda: lasso("bic"),
        "elastic net": lambda: grid_row(
            table(5000, 200), linear.ElasticNet(), {"alpha": LASSOS}
        ),
        "logistic": logistic,
        "Poisson": lambda: grid_row(
            table(5000, 50), linear.PoissonRegressor(), {"alpha": LASSOS[::3]}, counts
        ),
        "neighbours": lambda: grid_row(
            table(5000, 10), KNeighborsRegressor(), {"n_neighbors": range(1, 31)}
        ),
        "kernel ridge": lambda: grid_row(
            table(1000, 10), KernelRidge(kernel="rbf"), kernels
        ),
        "boosting": lambda: grid_row(
            table(1000, 10),
            GradientBoostingRegressor(random_state=0),
            {"n_estimators": range(20, 201, 20)},
        ),
        "forest size": lambda: grid_row(
            table(500, 10),
            RandomForestRegressor(random_state=0),
            {"n_estimators": range(20, 101, 20)},
        ),
        "tree pruning": lambda: grid_row(
            table(5000, 10),
            DecisionTreeRegressor(random_state=0),
            {"ccp_alpha": np.logspace(-4, -1, 15)},
        ),
        "PCA size, then ridge": lambda: grid_row(
            table(5000, 50), reduced, {"pca__n_components": range(2, 35, 2)}
        ),
        "SVR": lambda: grid_row(table(2000, 20), SVR(), machines),
        "SVC": lambda: grid_row(table(2000, 20), SVC(), machines, positive),
        "mixtures": mixtures,
        "kernel density": kernel_density,
        "PLS": lambda: grid_row(
            table(200, 1000), PLSRegression(), {"n_components": range(1, 11)}
        ),
        "wide lasso": lambda: grid_row(
            table(200, 2000), linear.Lasso(), {"alpha": np.logspace(-1, 0.5, 20)}
        ),
        "wide logistic": lambda: grid_row(
            table(200, 2000), linear.LogisticRegression(), strengths, positive
        ),
        "many classes, ridge": lambda: grid_row(
            classes(3000, 300, 100), linear.RidgeClassifier(), {"alpha": [1, 100, 1e4]}
        ),
        "many classes, logistic": lambda: grid_row(
            classes(4000, 9, 100), linear.LogisticRegression(), {"C": [0.01, 1, 100]}
        ),
        "many classes, SVC": lambda: grid_row(
            classes(2000, 9, 100), SVC(), {"C": [1, 10]}
        ),
        "many classes, neighbours": lambda: grid_row(
            classes(4000, 9, 100),
            KNeighborsClassifier(),
            {"n_neighbors": [1, 5, 15, 40]},
        ),
        "topics, LinearSVC": lambda: grid_row(topics(), LinearSVC(), {"C": [0.1, 1]}),
        "topics, logistic": lambda: grid_row(
            topics(), linear.LogisticRegression(), strengths
        ),
        "topics, naive Bayes": lambda: grid_row(
            topics(), MultinomialNB(), {"alpha": [0.01, 0.1, 0.3, 1]}
        ),
        "vectoriser, selector, naive Bayes": lambda: grid_row(
            documents(),
            make_pipeline(TfidfVectorizer(), SelectKBest(chi2), MultinomialNB()),
            {
                "tfidfvectorizer__min_df": [1, 3],
                "selectkbest__k": [300, 1000],
                "multinomialnb__alpha": [0.1, 1],
            },
        ),
        "text ridge": lambda: grid_row(
            text(), linear.Ridge(), {"alpha": np.logspace(-1, 2, 10)}
        ),
        "text lasso": lambda: grid_row(
            text(), linear.Lasso(), {"alpha": np.logspace(-4.7, -3, 5)}
        ),
        "text logistic": lambda: grid_row(
            text(), linear.LogisticRegression(), {"C": np.logspace(-1, 2, 5)}, positive
        ),
        "memory map": lambda: memory_map(folder),
        "10,000 candidates, unshared": many_candidates,
        "n_jobs=2": two_workers,
        "two Dask workers": dask_workers,
        "ten times the rows, Poisson": lambda: ten_times_the_rows(
            linear.PoissonRegressor(), {"alpha": LASSOS[::3]}, 200_000, counts
        ),
        "ten times the rows, raced": lambda: ten_times_the_rows(
            HistGradientBoostingRegressor(max_iter=30, early_stopping=False),
            {"learning_rate": [0.03, 0.1, 0.3, 1]},
            200_000,
        ),
        "best subset, strong": lambda: best_subset(folder, 40, 0.3),
        "best subset, weak": lambda: best_subset(folder, 40, 0.08),
        "best subset of 50, strong": lambda: best_subset(
            folder, 50, 0.3, with_leaps=False
        ),
        "best subset of 50, weak": lambda: best_subset(
            folder, 50, 0.08, with_leaps=False
        ),
        "all 8,192 subsets": all_subsets,
        "AR order": lambda: lags(1, 50),
        "VAR order": lambda: lags(5, 20),
        "information_criteria": one_model,
        "ICAverage": average,
        "RandomizedICSearchCV": randomized,
        "import": start_up,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--other-shapes", action="store_true")
    parser.add_argument("--memory", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| search | data | seconds | peak MB | times as fast as |")
    print("|---|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in rows(Path(folder)).items():
            if args.names and not any(part in name for part in args.names):
                continue
            shape, ours, peers = make()
            runs = [ours, *peers.values()]
            own, *others = seconds(runs, pause=0.2)
            ratios = "; ".join(
                f"{peer} {time / own:.3g}x"
                for peer, time in zip(peers, others, strict=True)
            )
            peaks = " / ".join(
                f"{peak_megabytes(r):.0f}" for r in runs[: 1 + args.memory]
            )
            print(f"| {name} | {shape} | {own:.3g} | {peaks} | {ratios} |", flush=True)
            RESOURCES.close()


if __name__ == "__main__":
    main()
