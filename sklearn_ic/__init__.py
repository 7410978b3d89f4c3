"""Model selection by information criteria for scikit-learn."""

from . import criteria, exceptions, rules
from .compare import compare_models
from .rules import register
from .scorer import information_criteria, make_ic_scorer
from .search import ICSearchCV, RandomizedICSearchCV

__version__ = "0.1.0"

__all__ = [
    "ICSearchCV",
    "RandomizedICSearchCV",
    "compare_models",
    "criteria",
    "exceptions",
    "information_criteria",
    "make_ic_scorer",
    "register",
    "rules",
]
