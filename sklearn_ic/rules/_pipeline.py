"""Pipelines: the last step's rule, and what the earlier steps change in it."""

from typing import Any

from .._fit.data import Data
from .._fit.describe import is_predictor
from .._fit.description import Description
from .._fit.fitting import guarded
from .._fit.pipelines import (
    describe_pipeline,
    is_plain_pipeline,
    is_sampler,
    split_params,
)
from .._fit.registry import declare, rule_for
from .._fit.responding import FitParams, respond
from .._fit.wrappers import is_active
from ..exceptions import UnsupportedEstimatorError


def _respond(pipeline: Any, method: str, X: Any, params: FitParams) -> Any:
    *earlier, (name, last) = pipeline.steps
    for _, step in earlier:
        if is_active(step) and not is_sampler(step):
            X = step.transform(guarded(step, X))
    return respond(last, method, X, split_params(pipeline, params)[name])


declare(
    "Pipeline",
    "imblearn.Pipeline",
    inner=lambda pipeline: [pipeline.steps[-1][1]],
    parts=lambda pipeline: [step for _, step in pipeline.steps],
    respond=_respond,
)
declare(
    "Pipeline",
    rule=describe_pipeline,
    df_source="the last step's; after a step that saw y, the held-out gap",
    holdout_source="as the last step; after a step that saw y, refit",
)


@rule_for(
    "imblearn.Pipeline",
    df_source="as `Pipeline`; with a sampler, the held-out gap",
    holdout_source="as `Pipeline`; with a sampler, refit",
)
def _with_samplers(pipeline: Any, data: Data) -> Description:
    if is_plain_pipeline(pipeline):
        return describe_pipeline(pipeline, data)
    if not is_predictor(pipeline, data):
        raise UnsupportedEstimatorError(
            "A density that is fitted after a sampler is not a density of these rows."
        )
    return Description()  # the last step's formulas are for the resampled rows


declare(
    "FeatureUnion", parts=lambda union: [part for _, part in union.transformer_list]
)
declare("TargetEncoder", "NeighborhoodComponentsAnalysis", "PLSSVD", sees_y=True)
declare("VarianceThreshold", "Birch", sees_y=False)
declare("PolynomialFeatures", "Normalizer", "Binarizer", is_rowwise=True)
