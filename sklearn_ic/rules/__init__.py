"""Rules: from a fitted estimator to its likelihood and degrees of freedom.

Each module is named after the estimators that it knows, or their module or library.
`_hat_trace` and `_one_vs_rest` hold the formulas that linear models share.
"""

from .._fit.data import Data
from .._fit.description import Density, Description
from .._fit.registry import register
from . import (  # noqa: F401  (importing a module registers its rules)
    _cluster,
    _compose,
    _covariance,
    _cross_decomposition,
    _decomposition,
    _discriminant_analysis,
    _dummy,
    _ensemble,
    _formula,
    _gaussian_process,
    _isotonic,
    _kernel_density,
    _kernel_ridge,
    _lightgbm,
    _linear_model,
    _logistic,
    _margin_classifiers,
    _mixture,
    _multioutput,
    _naive_bayes,
    _nearest_centroid,
    _neighbors,
    _pipeline,
    _radius_neighbors,
    _statsmodels,
    _svm,
    _tree,
    _without_formula,
    _wrappers,
    _xgboost,
)

__all__ = ["Data", "Density", "Description", "register"]
