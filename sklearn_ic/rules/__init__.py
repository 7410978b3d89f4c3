"""Rules: from a fitted estimator to its likelihood and degrees of freedom.

Each module is named after the scikit-learn module whose estimators it knows.
"""

from .._maths.density import Density
from .._maths.description import Description
from . import (  # noqa: F401  (importing a module registers its rules)
    _cluster,
    _compose,
    _covariance,
    _cross_decomposition,
    _decomposition,
    _dummy,
    _ensemble,
    _gaussian_process,
    _generative,
    _isotonic,
    _kernel_ridge,
    _linear_model,
    _logistic,
    _mixture,
    _multioutput,
    _neighbors,
    _pipeline,
    _svm,
    _tree,
)
from ._data import Data
from ._registry import register

__all__ = ["Data", "Density", "Description", "register"]
