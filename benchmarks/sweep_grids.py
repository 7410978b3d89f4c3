"""A four-value grid for every regressor, classifier and density."""

from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators
from xgboost import XGBClassifier, XGBRegressor

STRONG = [0.01, 0.1, 1, 10]
WEAK = [0.003, 0.01, 0.03, 0.1]
SIZES = [1, 2, 4, 8]
TOLERANCES = [1e-5, 1e-4, 1e-3, 1e-2]
#: For a class with no parameter of four values, two parameters of two.
SWITCHES = [True, False]

#: Each grid, after the names of the classes that get it.
_PREDICTORS = [
    (
        "Ridge RidgeClassifier KernelRidge HuberRegressor BernoulliNB CategoricalNB "
        "ComplementNB MultinomialNB",
        {"alpha": STRONG},
    ),
    ("GaussianProcessRegressor MLPClassifier MLPRegressor", {"alpha": STRONG}),
    (
        "Lasso ElasticNet LassoLars MultiTaskLasso MultiTaskElasticNet QuantileRegressor "
        "PoissonRegressor GammaRegressor TweedieRegressor SGDClassifier SGDRegressor",
        {"alpha": WEAK},
    ),
    (
        "LogisticRegression LinearSVC LinearSVR SVC SVR NuSVR PassiveAggressiveClassifier "
        "PassiveAggressiveRegressor",
        {"C": STRONG},
    ),
    ("NuSVC", {"nu": [0.2, 0.3, 0.4, 0.5]}),
    ("Perceptron", {"alpha": TOLERANCES, "penalty": ["l2"]}),
    ("ARDRegression BayesianRidge", {"lambda_1": [1e-6, 1e-4, 1e-2, 1]}),
    ("Lars OrthogonalMatchingPursuit", {"n_nonzero_coefs": SIZES}),
    ("LinearRegression", {"fit_intercept": SWITCHES, "positive": SWITCHES}),
    ("LassoLarsIC", {"fit_intercept": SWITCHES, "criterion": ["aic", "bic"]}),
    ("RidgeCV RidgeClassifierCV", {"alphas": [(a, 3 * a) for a in STRONG]}),
    ("ElasticNetCV MultiTaskElasticNetCV", {"l1_ratio": [0.3, 0.5, 0.7, 0.9]}),
    ("LassoCV MultiTaskLassoCV", {"eps": [0.02, 0.05, 0.1, 0.2]}),
    ("LarsCV LassoLarsCV OrthogonalMatchingPursuitCV", {"max_iter": [4, 6, 8, 10]}),
    ("LogisticRegressionCV", {"Cs": [[C, 3 * C] for C in STRONG]}),
    ("RANSACRegressor", {"max_trials": [5, 10, 15, 20]}),
    ("TheilSenRegressor", {"max_subpopulation": [40, 60, 80, 100]}),
    ("PLSRegression PLSCanonical CCA", {"n_components": [1, 2, 3, 4]}),
    (
        "IsotonicRegression",
        {"increasing": [True, "auto"], "y_min": [None, 0], "out_of_bounds": ["clip"]},
    ),
    ("DummyRegressor", {"quantile": [0.2, 0.4, 0.6, 0.8], "strategy": ["quantile"]}),
    (
        "DummyClassifier",
        {"strategy": ["prior", "most_frequent", "stratified", "uniform"]},
    ),
    ("GaussianNB", {"var_smoothing": [1e-9, 1e-6, 1e-3, 1]}),
    ("LinearDiscriminantAnalysis", {"shrinkage": WEAK, "solver": ["lsqr"]}),
    ("QuadraticDiscriminantAnalysis", {"reg_param": WEAK}),
    ("NearestCentroid", {"shrink_threshold": [None, 0.1, 0.3, 1]}),
    ("KNeighborsClassifier KNeighborsRegressor", {"n_neighbors": [1, 5, 10, 20]}),
    ("RadiusNeighborsRegressor", {"radius": [4.0, 4.5, 5.0, 5.5]}),
    (
        "RadiusNeighborsClassifier",
        {"radius": [4.0, 4.5, 5.0, 5.5], "outlier_label": ["most_frequent"]},
    ),
    ("LabelPropagation LabelSpreading", {"gamma": [0.1, 0.3, 1, 3]}),
    ("GaussianProcessClassifier", {"max_iter_predict": [2, 5, 10, 100]}),
    (
        "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier "
        "ExtraTreeRegressor",
        {"max_depth": [2, 4, 8, None]},
    ),
    (
        "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
        "ExtraTreesRegressor",
        {"min_samples_leaf": [1, 3, 10, 30]},
    ),
    ("BaggingClassifier BaggingRegressor", {"max_samples": [0.2, 0.4, 0.6, 1.0]}),
    (
        "AdaBoostClassifier AdaBoostRegressor GradientBoostingClassifier "
        "GradientBoostingRegressor HistGradientBoostingClassifier "
        "HistGradientBoostingRegressor LGBMClassifier LGBMRegressor XGBClassifier "
        "XGBRegressor",
        {"learning_rate": [0.03, 0.1, 0.3, 1]},
    ),
    (
        "CalibratedClassifierCV ClassifierChain FixedThresholdClassifier "
        "MultiOutputClassifier OneVsOneClassifier OneVsRestClassifier "
        "OutputCodeClassifier SelfTrainingClassifier TunedThresholdClassifierCV",
        {"estimator__C": STRONG},
    ),
    ("MultiOutputRegressor RegressorChain", {"estimator__alpha": STRONG}),
    ("TransformedTargetRegressor", {"regressor__alpha": STRONG}),
    (
        "StackingClassifier StackingRegressor VotingClassifier VotingRegressor",
        {"tree__max_depth": SIZES},
    ),
]
_DENSITIES = [
    (
        "GaussianMixture BayesianGaussianMixture PCA IncrementalPCA FactorAnalysis",
        {"n_components": SIZES},
    ),
    ("KMeans MiniBatchKMeans BisectingKMeans", {"n_clusters": SIZES}),
    ("KernelDensity", {"bandwidth": [0.3, 0.6, 1, 2]}),
    (
        "EmpiricalCovariance LedoitWolf OAS",
        {"assume_centered": SWITCHES, "store_precision": SWITCHES},
    ),
    ("ShrunkCovariance", {"shrinkage": WEAK}),
    ("GraphicalLasso", {"alpha": [0.1, 0.2, 0.4, 0.8]}),
    ("GraphicalLassoCV", {"alphas": [[a, 2 * a] for a in (0.1, 0.2, 0.4, 0.8)]}),
    ("MinCovDet EllipticEnvelope", {"support_fraction": [0.6, 0.7, 0.8, 0.9]}),
]
GRIDS = {
    name: grid for names, grid in _PREDICTORS + _DENSITIES for name in names.split()
}
DENSITIES = {name for names, _ in _DENSITIES for name in names.split()}
CLASSES = dict(all_estimators()) | {
    kind.__name__: kind
    for kind in (LGBMClassifier, LGBMRegressor, XGBClassifier, XGBRegressor)
}
if missing := dict(all_estimators(["regressor", "classifier"])).keys() - GRIDS.keys():
    raise LookupError(f"These estimators need a grid: {sorted(missing)}")


def instance(name):
    """The estimator at its defaults, but seeded, and with fewer members or epochs."""
    kind, (parameter, *_) = CLASSES[name], GRIDS[name]
    is_regressor = "Regressor" in name
    inner = Ridge() if is_regressor else LogisticRegression()
    if parameter.startswith("tree__"):
        tree = DecisionTreeRegressor if is_regressor else DecisionTreeClassifier
        other = inner if is_regressor else GaussianNB()
        return kind([("tree", tree(random_state=0)), ("other", clone(other))])
    model = kind(inner) if "__" in parameter else kind()
    settings = {"random_state": 0}
    if "Forest" in name or "Trees" in name:
        settings |= {"n_estimators": 40}
    elif "Boost" in name or name.startswith(("LGBM", "XGB", "MLP")):
        settings |= {"n_estimators": 10, "max_iter": 10, "n_jobs": 1}
    elif name.endswith("CV") and "n_alphas" in model.get_params():
        settings |= {"n_alphas": 10}
    elif name.endswith("CV") and "eps" in model.get_params():
        settings |= {"alphas": 10}
    elif name.startswith("TunedThreshold"):
        settings |= {"thresholds": 10}
    model.set_params(**{k: v for k, v in settings.items() if k in model.get_params()})
    return model.set_params(verbose=-1) if name.startswith("LGBM") else model
