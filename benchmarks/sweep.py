"""Time a four-value grid of every estimator beside GridSearchCV, on four shapes.

    python benchmarks/sweep.py                  # every row
    python benchmarks/sweep.py Ridge "SVC tall" # rows whose name holds one of these
    python benchmarks/sweep.py --memory         # the peak memory of both sides too
    python benchmarks/sweep.py --seed 1         # other data

Both sides use their default scoring, and are timed equally often.
"""

import argparse
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.preprocessing import normalize
from sklearn.utils import get_tags
from sweep_grids import DENSITIES, GRIDS, instance
from timing import peak_megabytes, seconds

from sklearn_ic import ICSearchCV

SHAPES = {"small": (200, 10), "tall": (10_000, 20), "wide": (120, 600)}
SHAPES["50 classes"] = (1500, 20)
#: An estimator that takes sparse input gets this in place of the wide table.
SPARSE = (1000, 5000)
#: These get that share of the rows of the tall and sparse tables, so that the sweep ends.
_SLOW = {
    0.05: "GaussianProcessClassifier GaussianProcessRegressor",
    0.1: "LabelPropagation LabelSpreading QuantileRegressor MinCovDet EllipticEnvelope",
    0.2: "KernelRidge KernelDensity RadiusNeighborsClassifier RadiusNeighborsRegressor "
    "RandomForestRegressor BaggingRegressor BaggingClassifier SVC SVR NuSVC NuSVR "
    "GradientBoostingClassifier GradientBoostingRegressor AdaBoostRegressor "
    "RandomForestClassifier ExtraTreesRegressor",
}
SHARES = {name: share for share, names in _SLOW.items() for name in names.split()}
SLOW_WITH_CLASSES = {"GaussianProcessClassifier", "GradientBoostingClassifier"}
#: Their cost grows with the cube of the columns; they get a wide table of 40 x 60.
CUBIC = {"ARDRegression", "GraphicalLasso", "GraphicalLassoCV", "MinCovDet"}
CUBIC |= {"EllipticEnvelope", "TheilSenRegressor"}
#: GridSearchCV's own overhead is about a millisecond a fit.
QUICK_FIT = 0.01


@cache
def table(n, p, is_sparse, n_classes, seed):
    """X, four noisy and slightly curved outputs, and class labels."""
    rng = np.random.default_rng(seed)
    if is_sparse:
        words = 40
        columns = (p ** rng.random(n * words)).astype(np.int32) - 1  # Zipf's law
        rows = np.repeat(np.arange(n, dtype=np.int32), words)
        X = sparse.csr_matrix((np.ones(n * words), (rows, columns)), shape=(n, p))
        X = 3 * normalize(X.log1p())
    else:
        X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    slopes = (
        rng.normal(size=(p, max(n_classes, 4))) / np.arange(1, p + 1)[:, None] ** 0.5
    )
    signal = X @ slopes
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    Y = signal + 0.3 * np.abs(signal[:, ::-1]) + 0.5 * rng.normal(size=signal.shape)
    labels, order = np.empty(n, int), rng.permutation(n)
    free = np.ones(n_classes) * -(-n // n_classes)
    for row in order:  # classes of equal size
        labels[row] = np.argmax(np.where(free > 0, Y[row, :n_classes], -np.inf))
        free[labels[row]] -= 1
    return X, Y[:, :4], labels


def inputs(name, model, shape, seed):
    """X and y of this shape, in a form that the estimator takes."""
    tags, (n, p) = get_tags(model), SHAPES[shape]
    is_sparse = shape == "wide" and tags.input_tags.sparse and name not in DENSITIES
    if is_sparse or (shape == "wide" and name in CUBIC):
        n, p = SPARSE if is_sparse else (40, 60)
    if shape == "tall" or (is_sparse and name in SHARES):
        n = max(int(n * SHARES.get(name, 1)), 250)
    elif shape == "50 classes" and name in SLOW_WITH_CLASSES:
        n = 300
    n_classes = 50 if shape == "50 classes" else 2
    X, Y, labels = table(n, p, is_sparse, n_classes, seed)
    if name == "CategoricalNB":
        X = np.digitize(X, [-1, 0, 1])
    elif tags.input_tags.positive_only and not is_sparse:
        X = X - X.min()
    is_multiple = not tags.target_tags.single_output or "Chain" in name
    if name in DENSITIES:
        return X, None
    if is_classifier(model):
        return X, (Y > 0) * 1 if is_multiple else labels
    y = Y if is_multiple or name in ("CCA", "PLSCanonical") else Y[:, 0]
    if name in ("PoissonRegressor", "GammaRegressor"):
        y = np.ceil(np.exp(y / 2))
    return X[:, 0] if name == "IsotonicRegression" else X, y


def cases(parts, seed):
    for shape in SHAPES:
        for name, grid in GRIDS.items():
            model, title = instance(name), f"{name} {shape}"
            tags = get_tags(model)
            has_classes = is_classifier(model) and tags.target_tags.single_output
            has_classes &= "Chain" not in name and "Threshold" not in name
            if (shape != "50 classes" or has_classes) and (
                not parts or any(part in title for part in parts)
            ):
                yield title, model, grid, *inputs(name, model, shape, seed)


def refuses(model, grid, X, y):
    """Whether the estimator itself cannot be fitted on such data."""
    try:
        clone(model).set_params(**ParameterGrid(grid)[0]).fit(X, y)
    except ValueError, TypeError, FloatingPointError:
        return True
    return False


def normal_density(model, X):
    """The score of PCA, for IncrementalPCA, which has none."""
    precision, centred = model.get_precision(), X - model.mean_
    distance = np.mean(np.sum(centred @ precision * centred, axis=1))
    return (np.linalg.slogdet(precision)[1] - distance) / 2


def measure(title, model, grid, X, y, with_memory):
    scoring = None if hasattr(model, "score") else normal_density
    searches = ICSearchCV(model, grid), GridSearchCV(model, grid, scoring=scoring)
    runs = [partial(search.fit, X, y) for search in searches]
    own, peer = seconds(runs, budget=0.5)
    fit_time = searches[1].cv_results_["mean_fit_time"].mean()
    row = {"row": title, "data": " x ".join(map(str, X.shape)), "seconds": own}
    row |= {"ratio": peer / own, "target": 1.2 if fit_time < QUICK_FIT else 1.5}
    row["refits"] = searches[0].cv_results_["n_refits"].sum()
    if with_memory:
        row["MB"], row["peer's MB"] = map(peak_megabytes, runs)
    return row


def report(rows):
    ratios = rows["ratio"]
    print("\n| shape | rows | median | worst | below target | slower |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape in (*SHAPES, ""):
        part = rows["row"].str.endswith(shape)
        print(
            f"| {shape or 'all'} | {part.sum()} | {ratios[part].median():.1f}x "
            f"| {ratios[part].min():.1f}x | {(ratios < rows['target'])[part].sum()} "
            f"| {(ratios[part] < 1).sum()} |"
        )
    print(
        "\nBelow target:\n", rows[ratios < rows["target"]].sort_values("ratio").round(2)
    )
    if "MB" in rows:
        rows["MB over limit"] = rows["MB"] - 2 * rows["peer's MB"] - 200
        print("\nMost memory:\n", rows.nlargest(5, "MB over limit").round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    pd.set_option("display.max_rows", None, "display.max_columns", None)
    pd.set_option("display.width", 200)
    for title, *case in cases(args.names, args.seed):
        if refuses(*case):
            print(f"{title}: the estimator does not take this shape")
            continue
        rows.append(measure(title, *case, args.memory))
        print(
            *(f"{v:.3g}" if isinstance(v, float) else v for v in rows[-1].values()),
            sep=" | ",
            flush=True,
        )
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
