"""Linear classifiers without probabilities, whose scores get a fitted link."""

from dataclasses import replace
from typing import Any

from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.registry import Penalty, rule_for
from .._likelihood.calibration import fit_slope, score_columns, softmax
from ._hat_trace import penalty_of
from ._linear_model import ridge_penalty
from ._one_vs_rest import (
    Loss,
    OneVsRest,
    squared_hinge,
    squared_loss,
)


def _through_link(model: Any, data: Data, loss: Loss) -> Description:
    """Give scores a likelihood through one slope, fitted to held-out scores if any."""
    scores = OneVsRest(
        model, data, Coefficients.of(model), penalty_of(model, data), loss
    )
    target, seen = (
        scores.target,
        scores.fitted if scores.holdout is None else scores.holdout,
    )
    slope = fit_slope(score_columns(seen, target), target)
    described = scores.describe(
        lambda s: softmax(slope * score_columns(s, target), target)
    )
    return replace(described, extra_df=1)


@rule_for(
    "RidgeClassifier",
    "RidgeClassifierCV",
    df_source="the hat trace, and one for the link",
    holdout_source="exact",
    penalty=ridge_penalty,
)
def _ridge_classifier(model: Any, data: Data) -> Description:
    described = _through_link(model, data, squared_loss)
    if not (hasattr(model, "alpha_") or described.n_offered):
        described.holdout_method = "exact"
    return described


@rule_for(
    "LinearSVC",
    df_source="the hat trace over the rows inside the margin, and one for the link",
    holdout_source="one step",
    penalty=lambda model, data: Penalty(
        (model.penalty != "l1") * 0.5 / model.C,
        model.penalty == "l1",
        is_irregular=True,
    ),
)
def _linear_svc(model: Any, data: Data) -> Description:
    if model.loss != "squared_hinge" or model.multi_class != "ovr":
        return Description()
    return _through_link(model, data, squared_hinge)
