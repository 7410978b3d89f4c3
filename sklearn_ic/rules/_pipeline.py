"""Pipelines: the last step's rule, plus what the earlier steps cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.metadata_routing import process_routing

from .._maths import Array
from .._maths.density import DensityExplanation
from .._maths.description import Explanation
from ._data import Data, guarded
from ._explain import Explained, explain
from ._jacobian import log_jacobian, n_shape_parameters
from ._perturbation import Draw, Perturbation, perturbation_for, refit, seeded_clone
from ._predictions import predictions
from ._registry import rule_for, sklearn_name

_CONTAINERS = ("Pipeline", "ColumnTransformer", "FeatureUnion")
_UNSUPERVISED = (
    "VarianceThreshold",
    "KMeans",
    "MiniBatchKMeans",
    "BisectingKMeans",
    "Birch",
)
_SUPERVISED = ("TargetEncoder", "NeighborhoodComponentsAnalysis", "PLSSVD")


def is_active(step: Any) -> bool:
    return step is not None and not isinstance(step, str)


def may_see_y(step: Any) -> bool:
    """A step from another library is assumed to, which costs refits but no accuracy."""
    name = sklearn_name(step)
    if (
        not is_active(step)
        or name in _UNSUPERVISED
        or getattr(step, "ignores_y", False)
    ):
        return False
    if name in _CONTAINERS:
        parts = getattr(step, "steps", None) or getattr(step, "transformer_list", None)
        children = [part[1] for part in parts or step.transformers]
        return any(map(may_see_y, [*children, getattr(step, "remainder", None)]))
    return (
        name in ("", *_SUPERVISED)
        or hasattr(step, "predict")
        or hasattr(step, "get_support")
    )


def split_params(pipeline: Any, params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The fit parameters that each step receives, by prefix or by routing."""
    split: dict[str, dict[str, Any]] = {name: {} for name, _ in pipeline.steps}
    if params and get_config()["enable_metadata_routing"]:
        routed = process_routing(pipeline, "fit", **params)
        for name in split.keys() & routed.keys():
            split[name] = {
                **routed[name].get("fit", {}),
                **routed[name].get("fit_transform", {}),
            }
        return split
    for key, value in params.items():
        name, _, inner = key.partition("__")
        if name not in split or not inner:
            raise ValueError(
                f"Pipeline.fit does not accept the {key} parameter. Name the step "
                f"that it is for, as in {pipeline.steps[-1][0]}__{inner or key}."
            )
        split[name][inner] = value
    return split


def fit_transform(step: Any, X: Any, y: Any, params: Mapping[str, Any]) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(guarded(step, X), y, **params)
    return step.fit(guarded(step, X), y, **params).transform(guarded(step, X))


@dataclass(eq=False)
class Stage:
    """A fitted step of a pipeline, between the data before it and after it."""

    step: Any
    params: Mapping[str, Any]
    before: Data
    previous: Stage | None
    _refits: dict[Draw, tuple[Any, Any]] = field(default_factory=dict)

    @cached_property
    def after(self) -> Data:
        return self.before.changed(
            X=self.step.transform(guarded(self.step, self.before.X))
        )

    @cached_property
    def first_supervised(self) -> Stage | None:
        earlier = self.previous.first_supervised if self.previous else None
        return earlier or (self if may_see_y(self.step) else None)

    def follows_y(self, final: Any) -> bool:
        """Whether another target would change what reaches the last step."""
        if self.first_supervised is None:
            return False
        draws = self.perturbation(final).draws

        def changes() -> bool:
            inputs = (X for draw in draws for X in self.refitted(draw))
            return not all(same_values(X, self.after.X) for X in inputs)

        return self.after.once(draws[0], changes)

    def perturbation(self, final: Any) -> Perturbation:
        source = (self.first_supervised or self).before
        return perturbation_for(final, source, source.target(final))

    def refitted(self, draw: Draw) -> tuple[Any, Any]:
        """What the next step is fitted on and predicts from, had y been the draw."""
        if self.first_supervised is None:
            return self.after.X, self.after.X
        if draw not in self._refits:
            fit_on, use_on = (
                self.previous.refitted(draw) if self.previous else (self.before.X,) * 2
            )
            step = seeded_clone(self.step, self.before.settings.seed)
            fit_on = fit_transform(step, fit_on, draw.y, self.params)
            self._refits[draw] = fit_on, step.transform(guarded(step, use_on))
        return self._refits[draw]

    @cached_property
    def volume(self) -> tuple[str, float, float]:
        """The space that the output is a one-to-one image of, ln|J|, and parameters."""
        space, log_det, n_parameters = (
            self.previous.volume if self.previous else ("X", 0.0, 0.0)
        )
        rows = _step_jacobian(self.step, self.before.X)
        if rows is None:
            digest = joblib.hash((space, log_det, clone(self.step)))[:6]
            return f"the output of {type(self.step).__name__} ({digest})", 0.0, 0.0
        n_parameters += n_shape_parameters(self.step, len(rows))
        return space, log_det + self.before.rows.total(rows), n_parameters


def _step_jacobian(step: Any, X: Any) -> Array | None:
    def transform(values: Array) -> Array:
        given = values.copy()
        if hasattr(X, "columns"):
            given = type(X)(dict(zip(X.columns, given.T, strict=True)))
        return np.asarray(step.transform(given), dtype=float)

    try:
        return log_jacobian(step, transform, np.asarray(X, dtype=float))
    except (TypeError, ValueError):  # text, sparse or missing values have no volume
        return None


def same_values(a: Any, b: Any) -> bool:
    """Whether two outputs of a step agree, up to round-off."""
    if a is b or np.shape(a) != np.shape(b):
        return a is b
    if sparse.issparse(a) and sparse.issparse(b):
        return bool(abs(a - b).max() <= 1e-12 * abs(a).max())
    a, b = np.asarray(a), np.asarray(b)
    if np.array_equal(a, b) or a.dtype.kind != "f" or b.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    size = np.nan_to_num(np.abs(a)).max(axis=0, initial=0)
    return bool(np.all((np.abs(a - b) <= 1e-11 * size) | (np.isnan(a) & np.isnan(b))))


def behind(stage: Stage | None, final: Any, explained: Explained) -> Explained:
    """Add the cost of the earlier steps to the explanation of the last one."""
    if stage is None:
        return explained
    if isinstance(explained, DensityExplanation):
        space, log_det, n_parameters = stage.volume
        if explained.space != "X":
            return replace(explained, space=f"{explained.space} of {space}")
        described = explained.described
        if described.df is not None and explained.df_method != "given":
            described = replace(described, df=described.df + n_parameters)
        log_det += explained.log_jacobian
        return replace(
            explained, described=described, log_jacobian=log_det, space=space
        )
    if explained.described.df_method == "given" or not stage.follows_y(final):
        return explained
    offered = getattr((stage.first_supervised or stage).step, "n_features_in_", 0)
    capacity = max(explained.described.capacity, offered)
    charged = explained.charged(_selection_cost(stage, final)).changed(
        capacity=capacity
    )
    if hasattr(stage.step, "get_support"):
        support = stage.step.get_support()
        chosen = explained.described.statistics.get("chosen", support.sum)
        charged = charged.changed(
            statistics={"offered": lambda: support.size, "chosen": chosen}
        )
    return charged


def _selection_cost(stage: Stage, final: Any) -> float:
    """How much more the predictions follow y when the earlier steps are refitted."""
    data, perturbation = stage.after, stage.perturbation(final)
    inputs = [stage.refitted(draw) for draw in perturbation.draws]
    fitted = predictions(final, guarded(final, data.X), data.target(final))

    def df(inputs: Sequence[tuple[Any, Any]]) -> float:
        refitted = (
            predictions(
                refit(final, fit_on, draw.y, data), guarded(final, use_on), draw.target
            )
            for draw, (fit_on, use_on) in zip(perturbation.draws, inputs, strict=True)
        )
        return perturbation.df(fitted, refitted)

    return max(df(inputs) - df([(data.X, data.X)] * len(inputs)), 0.0)


@rule_for(
    "Pipeline",
    how="the last step's; steps that saw y add a perturbation estimate",
    exactness="as the inner model",
    wraps=True,
)
def _pipeline(model: Any, data: Data) -> Explanation | DensityExplanation:
    stage, data = through_steps(model, data)
    return behind(stage, model[-1], explain(model[-1], data))


def through_steps(pipeline: Any, data: Data) -> tuple[Stage | None, Data]:
    """Follow the data through a fitted pipeline, up to its last step."""
    params = split_params(pipeline, data.params)
    data, stage = data.changed(params=params[pipeline.steps[-1][0]]), None
    for name, step in pipeline.steps[:-1]:
        if is_active(step):
            stage = Stage(step, params[name], data, stage)
            data = stage.after
    return stage, data
