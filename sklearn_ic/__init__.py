"""Model selection by information criteria for scikit-learn."""

from . import criteria, exceptions, families, rules
from .arima import ICArimaSearch
from .arima_model import ARIMA
from .average import ICAverage
from .compare import compare_models
from .display import ICDisplay
from .formula import FormulaRegressor
from .lag import ICLagSearch
from .rules import register
from .scorer import information_criteria, make_ic_scorer
from .search import ICSearchCV, RandomizedICSearchCV
from .subset import ICSubsetSearch

__version__ = "0.7.0"

__all__ = [
    "ARIMA",
    "FormulaRegressor",
    "ICArimaSearch",
    "ICAverage",
    "ICDisplay",
    "ICLagSearch",
    "ICSearchCV",
    "ICSubsetSearch",
    "RandomizedICSearchCV",
    "compare_models",
    "criteria",
    "exceptions",
    "families",
    "information_criteria",
    "make_ic_scorer",
    "register",
    "rules",
]
