"""The earlier steps of a pipeline, fitted once for all candidates that share them."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy
from typing import Any, NamedTuple

from sklearn.base import clone

from ..rules._data import Data
from ..rules._pipeline import Stage, fit_transform, is_active, same_values, split_params
from .paths.principal_components import can_truncate, fit_all_components, truncated
from .plan import Unit


class Front(NamedTuple):
    """Fitted leading steps, and what they hand to the next one."""

    steps: tuple[Any, ...]
    stage: Stage | None
    #: What the next step predicts from, and what it is fitted on. They differ
    #: behind a step that cross-fits, such as TargetEncoder.
    data: Data
    fit_on: Any

    def around(self, pipeline: Any, model: Any) -> Any:
        """Assemble the fitted pipeline that ends in a fitted model."""
        if pipeline is None:
            return model
        whole = copy(pipeline)
        names = (name for name, _ in pipeline.steps)
        whole.steps = list(zip(names, (*self.steps, model), strict=True))
        return whole


class Fronts:
    """Remembers the latest chain of fitted steps, so memory holds one chain."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._chain: list[tuple[Hashable, Front]] = []

    def fork(self) -> Fronts:
        """A twin that can run in another thread."""
        twin = Fronts(self.data)
        twin._chain = list(self._chain)
        return twin

    def fit(self, unit: Unit, depth: int | None = None) -> Front:
        if unit.pipeline is None:
            return Front((), None, self.data, self.data.X)
        params = split_params(unit.pipeline, self.data.params)
        names = [name for name, _ in unit.pipeline.steps]

        def marks(name: str) -> Hashable:
            return tuple((key, id(value)) for key, value in params[name].items())

        keys = [
            marks(names[-1]),
            *zip(unit.front[:depth], map(marks, names), strict=False),
        ]
        for position, key in enumerate(keys):
            if position < len(self._chain) and self._chain[position][0] == key:
                continue
            del self._chain[position:]
            if position == 0:
                front = Front(
                    (), None, self.data.changed(params=params[names[-1]]), self.data.X
                )
            else:
                name, step = unit.pipeline.steps[position - 1]
                front = _extended(self._chain[-1][1], step, params[name])
            self._chain.append((key, front))
        return self._chain[len(keys) - 1][1]


def _extended(front: Front, step: Any, params: dict[str, Any]) -> Front:
    if not is_active(step):
        return front._replace(steps=(*front.steps, step))
    data = front.data
    if front.fit_on is data.X and can_truncate(step, data):
        step = truncated(fit_all_components(step, data), step.n_components)
        stage = Stage(step, params, data, front.stage)
        return Front((*front.steps, step), stage, stage.after, stage.after.X)
    step = clone(step)
    fit_on = fit_transform(step, front.fit_on, data.y, params)
    stage = Stage(step, params, data, front.stage)
    if same_values(fit_on, stage.after.X):
        fit_on = stage.after.X
    return Front((*front.steps, step), stage, stage.after, fit_on)
