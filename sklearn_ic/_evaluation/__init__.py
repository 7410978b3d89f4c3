"""From candidates to outcomes: the plain loop and the shared-work paths."""

from .outcome import Outcome, Request
from .run import evaluate

__all__ = ["Outcome", "Request", "evaluate"]
