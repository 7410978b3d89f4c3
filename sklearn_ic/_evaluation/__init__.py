"""From candidates to their summaries: fits on all the rows, and the race of refits."""

from .deviance_race import DevianceRace
from .history import RefitHistory
from .metric_race import MetricRace
from .outcome import Outcome, Request
from .race import Race
from .run import Evaluation, Workers

__all__ = [
    "DevianceRace",
    "Evaluation",
    "MetricRace",
    "Outcome",
    "Race",
    "RefitHistory",
    "Request",
    "Workers",
]
