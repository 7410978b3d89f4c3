"""The earlier steps of a pipeline, and what they change in the last step's description."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.metadata_routing import process_routing

from .._linalg import Array, Column
from .data import Data, take_rows
from .describe import describe, with_users_df
from .description import Description
from .fitting import fit, guarded
from .frozen import frozen_error, frozen_parts, unfrozen
from .jacobian import log_jacobian, n_shape_parameters
from .likelihood import LogDensity
from .registry import class_name, entry_of, is_from_sklearn
from .wrappers import is_active


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def is_plain_pipeline(model: Any) -> bool:
    """Whether it is a pipeline whose every step receives all the rows."""
    return class_name(model) in ("Pipeline", "imblearn.Pipeline") and not any(
        is_sampler(step) for _, step in model.steps
    )


def has_separable_steps(model: Any, params: Mapping[str, Any]) -> bool:
    """Whether it is a pipeline that transforms none of these fit parameters."""
    if class_name(model) != "Pipeline":
        return False
    if model.transform_input != ("X_val",):  # the default from scikit-learn 1.10
        return model.transform_input is None
    if get_config()["enable_metadata_routing"]:  # a step can ask for it by any name
        return params.keys() <= {"sample_weight"}
    return not any(name.endswith("__X_val") for name in params)


def _leaves(step: Any) -> list[Any]:
    """The transformers in a step, with nested pipelines and unions opened."""
    parts = entry_of(step).parts
    if parts:
        return [leaf for part in parts(step) for leaf in _leaves(part)]
    return [step] if is_active(step) else []


def _sees_y(leaf: Any) -> bool | None:
    """Whether a transformer uses y; None for one of another library that might."""
    if (known := entry_of(leaf).sees_y) is not None:
        return known
    if hasattr(leaf, "get_support"):
        return True
    if getattr(leaf, "ignores_y", False):
        return False
    return hasattr(leaf, "predict") if is_from_sklearn(leaf) else None


def may_see_y(step: Any) -> bool:
    return any(_sees_y(leaf) is not False for leaf in _leaves(step))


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


@dataclass(eq=False)
class FittedStep:
    """A fitted earlier step, with its fit parameters and the data that it is given."""

    step: Any
    params: Mapping[str, Any]
    before: Data
    #: What ``fit_transform`` returned, if that is known.
    fit_output: Any = None
    #: Whether `before` holds the rows that it was fitted on.
    is_training: bool = True

    @cached_property
    def after(self) -> Data:
        """What the next step predicts from; `fit_output` itself if they agree."""
        if self._agrees_on_sample():
            return self.before.changed(X=self.fit_output)
        X = self.transform(self.before.X)
        agrees = self.fit_output is not None and same_values(X, self.fit_output)
        return self.before.changed(X=self.fit_output if agrees else X)

    def _agrees_on_sample(self) -> bool:
        """Whether some rows show that a step need not transform all the rows again."""
        n_rows, leaves = self.before.n_rows, _leaves(self.step)
        is_rowwise = all(
            is_from_sklearn(leaf) and class_name(leaf) != "FunctionTransformer"
            for leaf in leaves
        )
        if (
            self.fit_output is None
            or n_rows < 500
            or not is_rowwise
            or may_see_y(self.step)
        ):
            return False
        rows = np.linspace(0, n_rows - 1, 100, dtype=int)
        sample = self.transform(take_rows(self.before.X, rows))
        return same_values(sample, take_rows(self.fit_output, rows))

    def transform(self, X: Any) -> Any:
        return self.step.transform(guarded(self.step, X))

    @cached_property
    def follows_y(self) -> bool:
        """Whether the step's output depends on y."""
        if self.before.y is None:
            return False
        self._refuse_frozen_fit_to_y()
        if not may_see_y(self.step):
            return False
        if hasattr(self.step, "get_support"):
            return not self.step.get_support().all()
        if any(map(_sees_y, _leaves(self.step))):
            return True
        # An unknown step is tested: fit it to y as it is, and to shuffled y.
        data = self.before.changed(params=self.params)
        order = np.random.default_rng(data.settings.seed).permutation(data.n_rows)
        outputs = (
            fit(clone(self.step), data.changed(y=y)).transform(
                guarded(self.step, data.X)
            )
            for y in (data.y, take_rows(data.y, order))
        )
        return not same_values(*outputs)

    def _refuse_frozen_fit_to_y(self) -> None:
        """A frozen part that a fresh fit reproduces has learnt from these very rows."""
        parts = frozen_parts(self.step).values()
        supervised = [part for part in parts if any(map(_sees_y, _leaves(part)))]
        if not supervised:
            return
        try:
            fresh = fit(unfrozen(self.step), self.before.changed(params=self.params))
        except ValueError:  # it was fitted to another kind of target
            return
        if same_values(fresh.transform(guarded(fresh, self.before.X)), self.after.X):
            raise frozen_error(f"The frozen {type(supervised[0]).__name__}")

    @cached_property
    def log_slopes(self) -> Array | None:
        """Each row's log Jacobian determinant, or None unless the step is one to one."""
        X = self.before.X

        def transform(values: Array) -> Array:
            given = values.copy()
            if hasattr(X, "columns"):
                given = type(X)(dict(zip(X.columns, given.T, strict=True)))
            return np.asarray(self.step.transform(given), dtype=float)

        try:
            values = np.asarray(X, dtype=float)
            return log_jacobian(self.step, transform, values, self.is_training)
        except TypeError, ValueError:  # text, sparse or missing values have no volume
            return None


def same_values(a: Any, b: Any) -> bool:
    """Whether two outputs of a step agree, up to round-off."""
    if a is b or np.shape(a) != np.shape(b):
        return a is b
    if sparse.issparse(a) and sparse.issparse(b):
        return bool(abs(a - b).max() <= 1e-12 * abs(a).max())
    if hasattr(a, "equals") and a.equals(b):  # frames, whose missing values are equal
        return True
    a, b = np.asarray(a), np.asarray(b)
    if np.array_equal(a, b) or a.dtype.kind != "f" or b.dtype.kind != "f":
        return bool(np.array_equal(a, b))
    size = np.nan_to_num(np.abs(a)).max(axis=0, initial=0)
    return bool(np.all((np.abs(a - b) <= 1e-11 * size) | (np.isnan(a) & np.isnan(b))))


def fitted_steps(pipeline: Any, data: Data) -> tuple[list[FittedStep], Data]:
    """Follow the data through a fitted pipeline, up to its last step."""
    params = split_params(pipeline, data.params)
    data, steps = data.changed(params=params[pipeline.steps[-1][0]]), []
    for name, step in pipeline.steps[:-1]:
        if is_active(step):
            steps.append(FittedStep(step, params[name], data))
            data = steps[-1].after
    return steps, data


def assembled(pipeline: Any, steps: list[Any], model: Any) -> Any:
    """A pipeline like this one, of fitted active steps and a fitted last step."""
    if pipeline is None:
        return model
    fitted, (last, _) = iter(steps), pipeline.steps[-1]
    earlier = [
        (name, next(fitted) if is_active(step) else step)
        for name, step in pipeline.steps[:-1]
    ]
    whole = copy(pipeline)
    whole.steps = [*earlier, (last, model)]
    return whole


def describe_pipeline(pipeline: Any, data: Data) -> Description:
    steps, last_data = fitted_steps(pipeline, data)
    if data.settings.df != "perturbation" or not any(s.follows_y for s in steps):
        return after_steps(steps, describe(pipeline[-1], last_data))
    # The perturbed targets must reach the steps that follow y, too.
    last_data = last_data.changed(settings=replace(data.settings, df="auto"))
    described = after_steps(steps, describe(pipeline[-1], last_data))
    return with_users_df(described, pipeline, data)


def after_steps(steps: list[FittedStep], described: Description) -> Description:
    """Make the description of a last step that of its whole pipeline."""
    if isinstance(described.family, LogDensity):
        for step in reversed(steps):
            described = _density_of_input(step, described)
        return described
    if not all(entry_of(step.step).is_rowwise for step in steps):
        # Such a step has learnt from the test rows, which given splits forbid.
        described = replace(described, on_splits=None)
    supervised = [step.step for step in steps if step.follows_y]
    if not supervised:
        return described
    # The last step's formulas hold its inputs fixed, so only refits are true here.
    n_offered = getattr(supervised[0], "n_features_in_", 0)
    described = replace(described, leverage=None, holdout=None, statistics={})
    if described.df_method != "given" and described.df is not None:
        capacity = max(described.capacity, n_offered)
        described = replace(described, df=None, min_df=described.df, capacity=capacity)
    if hasattr(steps[-1].step, "get_support"):
        support = steps[-1].step.get_support()
        n_chosen = described.n_chosen if described.n_offered else support.sum()
        described = replace(described, n_offered=support.size, n_chosen=n_chosen)
    return described


def log_density(model: Any, X: Any) -> Array:
    """A fitted density at new rows, on the scale of X as in the search's table.

    A pipeline's own ``score_samples`` is the density of its transformed rows.
    """
    if not is_plain_pipeline(model):
        own = entry_of(model).log_density
        return own(model, X) if own else model.score_samples(X)
    data = Data(X, None)
    total: Column = 0.0
    for step in filter(is_active, (step for _, step in model.steps[:-1])):
        fitted = FittedStep(step, {}, data, is_training=False)
        # After a step with no Jacobian, all the members are densities of its output.
        total = 0.0 if fitted.log_slopes is None else total + fitted.log_slopes
        data = fitted.after
    return log_density(model[-1], data.X) + total


def _density_of_input(step: FittedStep, described: Description) -> Description:
    """Change variables, ``ln p(x) = ln p(t(x)) + ln |t'(x)|``, or name the step."""
    slopes, holdout = step.log_slopes, described.holdout
    if slopes is None or described.lost_scale:
        # Densities of one and the same output can still be ranked among themselves.
        digest = joblib.hash(clone(step.step))[:6]
        name = f" after {type(step.step).__name__} ({digest})"
        return replace(described, lost_scale=name + described.lost_scale)
    changes: dict[str, Any] = {"prediction": described.prediction + slopes}
    if holdout:
        changes["holdout"] = lambda: holdout() + slopes
    if described.log_likelihood is not None:
        changes["log_likelihood"] = described.log_likelihood + step.before.rows.total(
            slopes
        )
    if described.df is not None and described.df_method != "given":
        changes["df"] = described.df + n_shape_parameters(step.step, len(slopes))
    return replace(described, **changes)
