"""Pipelines: the last step's rule, and what the earlier steps change in it."""

from .._fit.pipelines import describe_pipeline
from .._fit.registry import declare

declare(
    "Pipeline",
    "imblearn.Pipeline",
    inner=lambda pipeline: pipeline.steps[-1][1],
    parts=lambda pipeline: [step for _, step in pipeline.steps],
)
declare(
    "Pipeline",
    rule=describe_pipeline,
    df_source="the last step's; after a step that saw y, the held-out gap",
    holdout_source="as the last step; after a step that saw y, refit",
    passes_df_on=True,
)
declare(
    "FeatureUnion", parts=lambda union: [part for _, part in union.transformer_list]
)
declare("TargetEncoder", "NeighborhoodComponentsAnalysis", "PLSSVD", sees_y=True)
declare("VarianceThreshold", "Birch", sees_y=False)
declare("PolynomialFeatures", "Normalizer", "Binarizer", is_rowwise=True)
