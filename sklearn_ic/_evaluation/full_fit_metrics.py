"""The metrics that follow from a fit to all the rows, with no refit."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._fit.report import Report
from .._metrics import Estimate, Responses, brier_score
from .outcome import Request


def can_replay_full_fit(model: Any, request: Request, has_labels: bool = True) -> bool:
    """Whether the training scores, if any are wanted, follow from the fitted values."""
    if not request.scores_full_fit:
        return True
    needs_fit = any(metric.needs_real_fit(model) for metric in request.metrics.values())
    return not needs_fit and (has_labels or not is_classifier(model))


def train_scores(
    responses: Responses, request: Request, fitted: Any = None, X: Any = None
) -> dict[str, float]:
    """Each metric on all the rows. A callable needs the `fitted` model and its X."""
    rows, scores = np.arange(request.resampling.data.n_rows), {}
    for name, metric in request.metrics.items():
        if metric.needs_model:
            scores.update(metric.of_model(fitted, X, rows))
        else:
            scores[name] = metric.of_responses(responses, rows, rows)
    return {name: score.value for name, score in scores.items()}


def closed_estimates(report: Report, request: Request) -> dict[str, Estimate]:
    """The metrics that a closed form can give without refits."""
    resampling, target = request.resampling, report.target
    metrics = [
        m for m in request.metrics.values() if not m.needs_real_fit(report.model)
    ]
    if target.classes and report.described.holdout_method == "out_of_bag":
        # A third of the members give more extreme probabilities than all of them do.
        metrics = [metric for metric in metrics if metric.traits.is_ordinal]
    if not metrics or request.scores_training_splits:
        return {}
    values = report.without_whole_rows(resampling)
    if values is None:
        return {}
    values, rows = report.predictions.on_scale_of_y(values), resampling.closed_rows
    brier = brier_score(values, target.take(rows)) if target.classes else 0.0
    # Leaving a row out moves the intercept away from its class. Rows are ranked against
    # each other, so that would count against a heavily penalised model.
    for_ranking, ranked = report.described.holdout_for_ranking, None
    if for_ranking and any(metric.traits.is_ordinal for metric in metrics):
        ranked = for_ranking()[rows]
    estimates = {}
    for metric in metrics:
        responses = Responses.of_predictions(
            report.model, values, target, ranked if metric.traits.is_ordinal else None
        )
        if estimate := metric.of_closed_form(responses):
            estimates[metric.name] = replace(estimate, brier=brier)
    return estimates
