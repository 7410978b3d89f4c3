"""scikit-learn's own checks, with no expected failures."""

import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_ic import ICAverage, ICSearchCV, ICSubsetSearch, RandomizedICSearchCV

pytestmark = pytest.mark.filterwarnings("ignore")
RIDGE = Ridge(), {"alpha": [0.01, 1.0]}
LOGISTIC = LogisticRegression(), {"C": [0.1, 1.0]}


@parametrize_with_checks(
    [
        ICSearchCV(*RIDGE),
        ICSearchCV(*LOGISTIC),
        RandomizedICSearchCV(*RIDGE, n_iter=2),
        RandomizedICSearchCV(*LOGISTIC, n_iter=2),
        ICSubsetSearch(LinearRegression()),
        ICSubsetSearch(LogisticRegression(), strategy="forward"),
        ICAverage(ICSearchCV(*RIDGE)),
        ICAverage(ICSearchCV(*LOGISTIC)),
    ]
)
def test_check_estimator(estimator, check):
    check(estimator)


class WeightedSearch(ICSearchCV):
    """``**params`` switches off the weight checks; a named argument turns them on."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sample_weight=sample_weight)


@pytest.mark.parametrize(
    "check",
    [
        "check_sample_weights_pandas_series",
        "check_sample_weights_not_an_array",
        "check_sample_weights_list",
        "check_sample_weights_shape",
        "check_sample_weights_not_overwritten",
        "check_sample_weight_equivalence_on_dense_data",
    ],
)
@pytest.mark.parametrize(
    "arguments", [RIDGE, (LogisticRegression(tol=1e-12), LOGISTIC[1])]
)
def test_weight_checks(check, arguments):
    getattr(estimator_checks, check)("WeightedSearch", WeightedSearch(*arguments))
