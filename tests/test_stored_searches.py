"""Pickled searches: small, made of public parts, and readable by later releases.

``python tests/test_stored_searches.py`` stores the current format for the installed
scikit-learn. Stored files are never rewritten: a new format adds a file.
"""

import gzip
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from samples import VERSION, classification, regression
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, Ridge, SGDRegressor
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from sklearn_ic import (
    FormulaRegressor,
    ICArimaSearch,
    ICAverage,
    ICLagSearch,
    ICSearchCV,
    ICSubsetSearch,
    RandomizedICSearchCV,
)
from sklearn_ic.criteria import EBIC
from sklearn_ic.families import Huber

FORMAT = 6
FOLDER = Path(__file__).parent / "stored"


def fitted_searches(n):
    X, y = regression(n, 4)
    ridges = ICSearchCV(
        make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 10]}
    )
    lassos = RandomizedICSearchCV(
        Lasso(), {"alpha": [0.1, 1]}, n_iter=2, scoring=["aic", EBIC(0.5)], refit="vote"
    )
    monthly = pd.Series(50 + y, 1900 + np.arange(n) / 12)
    return [
        ridges.fit(X, y),
        lassos.fit(X, y),
        ICSubsetSearch(LinearRegression(), terms=["x0:x1", "x2^2"]).fit(X, y),
        ICLagSearch(max_lag=3).fit(y.cumsum()),
        ICAverage(ridges).fit(X, y),
        ICAverage(ICSearchCV(LinearSVC(), {"C": [0.1, 1]})).fit(*classification(n)),
        ICSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2]}, family=Huber(2)).fit(
            X, y
        ),
        ICSearchCV(
            Ridge(),
            {"alpha": [1, 10]},
            scoring="neg_mean_absolute_error",
            cv=GroupKFold(3),
        ).fit(X, y, groups=np.arange(n) % 10),
        ICLagSearch(max_lag=2).fit(
            pd.Series(y + np.geomspace(1, 1e4, n), range(1900, 1900 + n))
        ),
        ICSubsetSearch(make_pipeline(SimpleImputer(), Ridge())).fit(
            np.where(X > 2, np.nan, X), y
        ),
        ICSearchCV(
            SGDRegressor(random_state=0),
            {"loss": ["squared_error", "epsilon_insensitive"]},
        ).fit(X, y),
        ICAverage(
            ICSubsetSearch(
                FormulaRegressor("poly(x0, 2) + C(x1 > 0)", family="negative_binomial")
            )
        ).fit(X, np.round(y**2)),
        ICSearchCV(
            FormulaRegressor(offset="x2", groups="x3"), {"formula": ["1", "x0"]}
        ).fit(np.column_stack([X[:, :3], y > 3]), y),
        ICArimaSearch(
            orders=[((p, 1, 1), (0, 1, 1)) for p in (0, 1)], transform="log"
        ).fit(monthly, X[:, 0]),
        ICAverage(ICArimaSearch(period=1, d=1, max_order=1, transform=None)).fit(
            np.where(np.arange(n) == 40, np.nan, y.cumsum())
        ),
        ICAverage(ICLagSearch(max_lag=1, max_exog_lag=1), weights="akaike").fit(
            monthly, X[:, 0]
        ),
    ]


def behaviour(search):
    """Numbers from each part of a search: its model, its table and its scorer."""
    X, y = regression(30, 4, seed=1)
    inner = getattr(search, "search_", search)
    if hasattr(search, "forecast"):
        numbers = search.forecast_interval(3, inner.exogenous_ and X[:3, 0])
    else:
        numbers = getattr(search, "predict_proba", search.predict)(X)
    if isinstance(search, ICSearchCV):
        numbers = np.append(numbers, search.scorer_(search.best_estimator_, X, y) < 0)
    if isinstance(getattr(inner, "estimator", None), FormulaRegressor):
        extra = search.predict_interval(X), search.coefficients()["upper"]
        numbers = np.concatenate([numbers, *map(np.ravel, extra)])
    if inner.metric_key_:
        return np.append(numbers, [search.score(X, y), *inner.summary()["delta_se"]])
    return np.append(numbers, inner.summary()["weight"])


def test_a_pickle_holds_no_training_data():
    for small, large in zip(fitted_searches(50), fitted_searches(5000), strict=True):
        assert len(pickle.dumps(large)) < len(pickle.dumps(small)) + 1000


def test_a_pickle_names_only_public_classes():
    modules = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(f"{module}.{name}")
            return super().find_class(module, name)

    searches = fitted_searches(50)
    for before, after in zip(
        searches, Spy(io.BytesIO(pickle.dumps(searches))).load(), strict=True
    ):
        assert_allclose(behaviour(after), behaviour(before))
    ours = {name for name in modules if name.startswith("sklearn_ic")}
    assert len(ours) > 8
    assert not [name for name in ours if "._" in name]


def stored_file(number):
    """A format's file for this scikit-learn, or else for the latest one before it."""
    files = {
        tuple(map(int, path.name.split("-")[-1].split(".")[:2])): path
        for path in FOLDER.glob(f"format-{number}-*")
    }
    return files[max(version for version in files if version <= VERSION)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_stored_searches_still_open_and_clone(number):
    with gzip.open(stored_file(number)) as file:
        pairs = pickle.load(file)
    assert len(pairs) >= 6
    for (search, expected), fresh in zip(pairs, fitted_searches(50), strict=False):
        assert_allclose(behaviour(search), expected)
        assert repr(clone(search)) == repr(clone(fresh))
        if isinstance(search, ICSearchCV) and not search.metric_key_:
            assert (clone(search).cv, search.return_train_score) == (None, False)
            X, y = regression(30, 4)
            assert search.score(X, y) == search.best_estimator_.score(X, y)
        if number < 5:
            with pytest.raises(ValueError, match="Fit it again"):
                search.coefficients()
        results = getattr(search, "search_", search).cv_results_
        assert len(results["holdout_method"]) == len(results["n_refits"]) > 1
        assert getattr(search, "search_", search).c_hat_ is None


if __name__ == "__main__":
    pairs = [(search, behaviour(search)) for search in fitted_searches(50)]
    with (FOLDER / f"format-{FORMAT}-sklearn-{sklearn.__version__}.pkl.gz").open(
        "xb"
    ) as file:
        file.write(gzip.compress(pickle.dumps(pairs, protocol=4)))
