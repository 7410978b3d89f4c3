"""Group candidates by the work that they can share."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._fit.fitting import configured
from .._fit.pipelines import has_separable_steps
from .._linalg import Array
from .paths import Path, find_path

Params = Mapping[str, Any]
#: A path holds something for each of its candidates, so their number is bounded.
_MAX_PATH_LENGTH = 512


@dataclass(frozen=True)
class Unit:
    """One candidate, or several that one path evaluates together."""

    #: The pipeline around `model`, if its earlier steps are fitted apart from it.
    pipeline: Any
    #: One key for each earlier step; equal leading keys mean equal fits.
    prefix: tuple[Hashable, ...]
    model: Any
    #: The parameters of `model`, by candidate.
    members: dict[int, Params]
    path: Path | None = None

    def singles(self) -> list[Unit]:
        return [
            replace(self, members={index: params}, path=None)
            for index, params in self.members.items()
        ]

    def first_model(self) -> Any:
        """An unfitted `model` with the first member's parameters."""
        params = next(iter(self.members.values()))
        is_empty_step = not params and not hasattr(self.model, "fit")
        return self.model if is_empty_step else configured(self.model, params)


class Costs(NamedTuple):
    """Which candidates' refits come almost free with another's."""

    #: Equal numbers for candidates of which the largest contains the others.
    size_group: Array
    #: Marks linear smoothers that share one decomposition or query on each split.
    is_smoother: Array

    @classmethod
    def of(cls, n_candidates: int, units: Iterable[Unit] = ()) -> Costs:
        costs = cls(np.arange(n_candidates), np.zeros(n_candidates, bool))
        for unit in units:
            if unit.path and unit.path.is_nested:
                costs.size_group[list(unit.members)] = min(unit.members)
            if unit.path and unit.path.is_smoother:
                costs.is_smoother[list(unit.members)] = True
        return costs


def params_key(params: Params, without: str = "") -> tuple[Any, ...]:
    return tuple(
        (name, type(value), value if isinstance(value, Real | str) else id(value))
        for name, value in params.items()
        if name != without
    )


def plan(
    estimator: Any, candidates: Mapping[int, Params], fit_params: Params
) -> list[Unit]:
    """Order the work so that units with the same earlier steps are adjacent."""
    if not has_separable_steps(estimator, fit_params) or any(
        "steps" in params or "transform_input" in params
        for params in candidates.values()
    ):
        return list(_by_path(Unit(None, (), estimator, dict(candidates))))

    *earlier, last = (name for name, _ in estimator.steps)
    groups: dict[Hashable, tuple[dict[str, Any], dict[int, Params]]] = {}
    start = last + "__"
    for index, params in candidates.items():
        outer = {k: v for k, v in params.items() if not k.startswith(start)}
        inner = {k.removeprefix(start): v for k, v in params.items() if k not in outer}
        groups.setdefault(params_key(outer), (outer, {}))[1][index] = inner

    units: list[Unit] = []
    for outer, members in groups.values():
        pipeline = configured(estimator, outer) if outer else estimator
        prefix = tuple(
            params_key({k: v for k, v in outer.items() if k.split("__")[0] == name})
            for name in earlier
        )
        units.extend(_by_path(Unit(pipeline, prefix, pipeline.steps[-1][1], members)))
    return in_prefix_order(units)


def in_prefix_order(units: list[Unit]) -> list[Unit]:
    order: dict[Hashable, int] = {}
    return sorted(
        units, key=lambda u: [order.setdefault(key, len(order)) for key in u.prefix]
    )


def _by_path(whole: Unit) -> Iterator[Unit]:
    path = find_path(whole.model, whole.members.values())
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, params in whole.members.items():
        shares = path is not None and path.accepts(params.get(path.parameter))
        groups[params_key(params, path.parameter) if path and shares else index].append(
            index
        )
    for key, group in groups.items():
        is_shared = isinstance(key, tuple)
        for start in range(0, len(group), _MAX_PATH_LENGTH):
            members = {
                i: whole.members[i] for i in group[start : start + _MAX_PATH_LENGTH]
            }
            unit = replace(whole, members=members, path=path)
            is_long = path is not None and len(members) >= path.min_length and is_shared
            yield from [unit] if is_long else unit.singles()
