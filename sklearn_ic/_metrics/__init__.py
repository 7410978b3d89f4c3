"""scikit-learn's scorers on held-out rows, with standard errors."""

from .estimate import Estimate, Score, brier_score
from .metric import Metric, PredictionScorer, call_scorer
from .responses import Responses
from .training_fit import tracks_training_fit

__all__ = [
    "Estimate",
    "Metric",
    "PredictionScorer",
    "Responses",
    "Score",
    "brier_score",
    "call_scorer",
    "tracks_training_fit",
]
