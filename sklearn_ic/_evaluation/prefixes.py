"""The earlier steps of a pipeline, fitted once for all candidates that share them."""

from collections.abc import Hashable
from math import inf, prod
from typing import Any, NamedTuple

from scipy import sparse
from sklearn.base import clone

from .._fit.data import Data
from .._fit.fitting import fit_transform
from .._fit.pipelines import FittedStep, split_params
from .._fit.wrappers import is_active
from .plan import Unit

_MAX_EARLIER, _MAX_EARLIER_VALUES = 8, 10_000_000


class FittedPrefix(NamedTuple):
    """Leading steps fitted on all the rows, and what they hand to the next one."""

    steps: list[FittedStep]
    #: What the next step predicts from, and what it is fitted on. They are the same
    #: object except after a step that cross-fits, such as TargetEncoder.
    data: Data
    fit_data: Data


class PrefixCache:
    """Remembers the latest chain of fitted steps, and a few earlier ones for the race."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._chain: list[tuple[Hashable, FittedPrefix]] = []
        #: By the keys of all their steps, the most recent last.
        self._earlier: dict[Hashable, FittedPrefix] = {}

    def fork(self) -> PrefixCache:
        """A copy that can run in another thread."""
        twin = PrefixCache(self.data)
        twin._chain = list(self._chain)
        return twin

    def keys(self, unit: Unit) -> list[Hashable]:
        """One for the last step's fit parameters, then one for each earlier step's fit."""
        if unit.pipeline is None:
            return [None]
        # Routing can give the same step other metadata in another candidate.
        *marks, last_marks = (
            tuple((name, id(value)) for name, value in given.items())
            for given in split_params(unit.pipeline, self.data.params).values()
        )
        return [last_marks, *zip(unit.prefix, marks, strict=True)]

    def fit(self, unit: Unit, depth: int | None = None) -> FittedPrefix:
        """Fit the unit's first `depth` steps; by default, all but the last."""
        if unit.pipeline is None:
            return FittedPrefix([], self.data, self.data)
        params = split_params(unit.pipeline, self.data.params)
        keys = self.keys(unit)[: None if depth is None else depth + 1]
        for position in range(len(keys)):
            key = tuple(keys[: position + 1])
            if position < len(self._chain) and self._chain[position][0] == key:
                continue
            name, step = unit.pipeline.steps[position - 1]
            prefix = self._earlier.pop(key, None)
            self._retire(position)
            if prefix is None and position == 0:
                data = self.data.changed(params=params[name])
                prefix = FittedPrefix([], data, data)
            elif prefix is None:
                prefix = _extended(self._chain[-1][1], step, params[name])
            self._chain.append((key, prefix))
        return self._chain[len(keys) - 1][1]

    def _retire(self, position: int) -> None:
        for key, prefix in self._chain[position:]:
            prefix.data.forget()
            self._earlier[key] = prefix
        del self._chain[position:]
        while len(self._earlier) > _MAX_EARLIER or (
            sum(map(_n_values, self._earlier.values())) > _MAX_EARLIER_VALUES
        ):
            del self._earlier[next(iter(self._earlier))]


def _n_values(prefix: FittedPrefix) -> float:
    """In the outputs of all its steps. One with no shape counts as too large to keep."""
    outputs = (step.fit_output for step in prefix.steps)
    return sum(
        X.nnz if sparse.issparse(X) else prod(getattr(X, "shape", [inf]))
        for X in outputs
    )


def _extended(prefix: FittedPrefix, step: Any, params: dict[str, Any]) -> FittedPrefix:
    if not is_active(step):
        return prefix
    step = clone(step)
    output = fit_transform(step, prefix.fit_data.changed(params=params))
    fitted = FittedStep(step, params, prefix.data, output)
    data = fitted.after
    fit_data = data if data.X is output else data.changed(X=output)
    return FittedPrefix([*prefix.steps, fitted], data, fit_data)
