"""Calls of the kinds that textbooks make, with only the class name changed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from pytest import approx
from scipy import stats
from sklearn import datasets, ensemble
from sklearn import model_selection as ms
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_ic import ICSearchCV, RandomizedICSearchCV

RNG = np.random.default_rng(0)
IRIS = datasets.load_iris(return_X_y=True)
CANCER = tuple(part[::3] for part in datasets.load_breast_cancer(return_X_y=True))
CURVE = (x := RNG.random((60, 1))), np.sin(6 * x[:, 0]) + RNG.normal(0, 0.2, 60)
HOMES = pd.DataFrame(
    {"area": RNG.normal(size=150), "district": RNG.choice(list("abc"), 150)},
    RNG.permutation(150),
)
PRICES = HOMES.area * 3 + (HOMES.district == "a") + RNG.normal(size=150)
HOMES.loc[:10, "area"] = np.nan
WORDS = ["good fine great film plot", "bad dull poor film plot"]
TEXTS = (
    [
        " ".join(RNG.choice((WORDS[i % 2] + " " + WORDS[0][:9]).split(), 4))
        for i in range(100)
    ],
    ["pos", "neg"] * 50,
)
COLUMNS = make_column_transformer(
    (SimpleImputer(), ["area"]), (OneHotEncoder(), ["district"])
)
FOREST = ensemble.RandomForestRegressor(10, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)
KERNELS = [
    {"svc__kernel": ["linear"], "svc__C": [0.01, 1]},
    {"svc__kernel": ["rbf"], "svc__C": [0.1, 10], "svc__gamma": [0.01, 1]},
]
SCALED_SVC = make_pipeline(StandardScaler(), SVC())

CALLS = {
    "frame": (
        make_pipeline(COLUMNS, FOREST),
        {"randomforestregressor__max_depth": [1, 4]},
        {"cv": 3, "scoring": "neg_root_mean_squared_error", "return_train_score": True},
        (HOMES, PRICES),
    ),
    "list of grids": (
        SCALED_SVC,
        KERNELS,
        {"cv": 10, "scoring": "accuracy", "n_jobs": 1},
        CANCER,
    ),
    "positive label": (
        SCALED_SVC,
        KERNELS,
        {"cv": 10, "scoring": make_scorer(f1_score, pos_label=0)},
        CANCER,
    ),
    "area under the curve": (
        SVC(),
        {"gamma": [1e-5, 1]},
        {"scoring": "roc_auc"},
        CANCER,
    ),
    "steps as values": (
        Pipeline([("scale", StandardScaler()), ("model", SVC())]),
        [
            {"model": [SVC()], "scale": [StandardScaler(), None]},
            {
                "model": [ensemble.RandomForestClassifier(random_state=0)],
                "scale": [None],
            },
        ],
        {"cv": 5},
        CANCER,
    ),
    "degree": (
        make_pipeline(PolynomialFeatures(), LinearRegression()),
        {
            "polynomialfeatures__degree": np.arange(8),
            "linearregression__fit_intercept": [True, False],
        },
        {"cv": 7},
        CURVE,
    ),
    "ridge on powers": (
        make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge()),
        {"polynomialfeatures__degree": [1, 5], "ridge__alpha": [0.01, 1, 100]},
        {"cv": ms.KFold(5), "scoring": "neg_mean_squared_error"},
        CURVE,
    ),
    "neighbours": (
        KNeighborsClassifier(),
        [{"weights": ["uniform", "distance"], "n_neighbors": [3, 4, 5]}],
        {"cv": 5, "verbose": 3},
        IRIS,
    ),
    "tree": (
        TREE,
        [{"max_depth": [1, 2, 3, None]}],
        {"cv": 2, "scoring": "accuracy"},
        IRIS,
    ),
    "kernel components": (
        make_pipeline(KernelPCA(2), LogisticRegression()),
        [{"kernelpca__gamma": [0.03, 0.05], "kernelpca__kernel": ["rbf", "sigmoid"]}],
        {"cv": 3},
        IRIS,
    ),
    "clusters as features": (
        make_pipeline(
            KMeans(n_init=2, random_state=0), LogisticRegression(max_iter=500)
        ),
        {"kmeans__n_clusters": range(2, 5)},
        {"cv": 3, "verbose": 2},
        IRIS,
    ),
    "whitened components": (
        make_pipeline(PCA(3, whiten=True), SVC(class_weight="balanced")),
        {"svc__C": [1, 50], "svc__gamma": [0.001, 0.1]},
        {},
        IRIS,
    ),
    "text": (
        make_pipeline(TfidfVectorizer(), LogisticRegression(solver="liblinear")),
        {
            "tfidfvectorizer__ngram_range": [(1, 1), (1, 2)],
            "logisticregression__C": [1, 10],
        },
        {"cv": 5, "scoring": "accuracy"},
        TEXTS,
    ),
    "naive Bayes": (
        make_pipeline(TfidfVectorizer(), MultinomialNB()),
        {"multinomialnb__alpha": [0.1, 1]},
        {"cv": ms.StratifiedKFold(3), "scoring": "f1_weighted"},
        TEXTS,
    ),
    "vote": (
        ensemble.VotingClassifier(
            [
                ("tree", TREE),
                ("near", make_pipeline(StandardScaler(), KNeighborsClassifier())),
            ],
            voting="soft",
        ),
        {"tree__max_depth": [1, 2]},
        {"cv": 10, "scoring": "roc_auc"},
        CANCER,
    ),
    "sampler": (
        make_sampling_pipeline(RandomOverSampler(random_state=0), TREE),
        {"decisiontreeclassifier__max_depth": [1, 3]},
        {"cv": 4, "scoring": "balanced_accuracy"},
        CANCER,
    ),
    "several labels": (
        KNeighborsClassifier(),
        {"n_neighbors": [1, 7]},
        {"cv": ms.KFold(3), "scoring": "f1_samples"},
        datasets.make_multilabel_classification(allow_unlabeled=False, random_state=0),
    ),
    "bandwidth": (
        KernelDensity(),
        {"bandwidth": 10 ** np.linspace(-2, 1, 10)},
        {"cv": ms.LeaveOneOut()},
        (CURVE[1][:, None],),
    ),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("name", CALLS)
def test_the_call_runs_and_answers_its_question(name):
    model, grid, options, data = CALLS[name]
    search = ICSearchCV(model, grid, **options).fit(*data)
    # The peer's folds are not shuffled, and some of these rows are sorted.
    order = np.random.default_rng(0).permutation(len(data[0]))
    if isinstance(options.get("cv", 5), int) and not isinstance(
        data[0], list | pd.DataFrame
    ):
        data = [part[order] for part in data]
    peer = ms.GridSearchCV(model, grid, **options).fit(*data)
    theirs, best = peer.cv_results_, search.best_index_
    noise = 2 * theirs["std_test_score"][best] / np.sqrt(peer.n_splits_ - 1) + 0.01
    assert theirs["mean_test_score"][best] >= peer.best_score_ - noise
    if "scoring" in options:
        assert theirs.keys() <= search.cv_results_.keys()
        assert search.best_score_ == approx(theirs["mean_test_score"][best], abs=noise)
        assert search.score(*data) == peer.scorer_(search.best_estimator_, *data)
    assert len(pd.DataFrame(pickle.loads(pickle.dumps(search)).cv_results_)) == len(
        theirs["params"]
    )


def test_a_randomized_search_inside_cross_validation():
    options = {"n_iter": 5, "cv": 3, "scoring": "accuracy", "random_state": 1}
    ranges = {
        "svc__C": stats.loguniform(0.01, 100),
        "svc__gamma": stats.expon(scale=0.05),
    }
    ours, theirs = (
        ms.cross_val_score(search(SCALED_SVC, ranges, **options), *CANCER, cv=3).mean()
        for search in (RandomizedICSearchCV, ms.RandomizedSearchCV)
    )
    assert ours == approx(theirs, abs=0.02)
