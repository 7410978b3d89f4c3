"""scikit-learn's scorers on held-out rows, with standard errors."""

from .estimate import Estimate, Score, brier_score
from .metric import Metric
from .responses import Responses

__all__ = ["Estimate", "Metric", "Responses", "Score", "brier_score"]
