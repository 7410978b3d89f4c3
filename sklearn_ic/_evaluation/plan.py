"""Group candidates by the work that they can share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from sklearn.base import clone

from ..rules._registry import sklearn_name
from .paths import Path, find_path

Params = Mapping[str, Any]
#: A path holds something for each of its candidates, so their number is bounded.
_LONGEST_PATH = 512


@dataclass(frozen=True)
class Unit:
    """One candidate, or several that one path evaluates together."""

    #: The pipeline around `model`, if its earlier steps are fitted apart from it.
    pipeline: Any
    #: One number for each earlier step; equal leading numbers mean equal fits.
    front: tuple[int, ...]
    model: Any
    members: list[tuple[int, Params]]
    path: Path | None = None


def configured(estimator: Any, params: Params) -> Any:
    # Grid values are cloned too: they may be estimators, which must stay unfitted.
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def _key(params: Params, without: str = "") -> tuple[Any, ...]:
    return tuple(
        (name, type(value), value if isinstance(value, Real | str) else id(value))
        for name, value in params.items()
        if name != without
    )


def _is_plain_pipeline(estimator: Any) -> bool:
    return sklearn_name(estimator) == "Pipeline" and estimator.transform_input is None


def plan(
    estimator: Any, candidates: Sequence[Params], share_work: bool, n_workers: int
) -> list[Unit]:
    """Order the work so that units with the same earlier steps are adjacent."""
    members = list(enumerate(candidates))
    if not share_work:
        return [Unit(None, (), estimator, [member]) for member in members]
    if not _is_plain_pipeline(estimator) or any(
        name in params for params in candidates for name in ("steps", "transform_input")
    ):
        return list(_by_path(None, (), estimator, members, n_workers))

    *earlier, last = (name for name, _ in estimator.steps)
    groups: dict[Hashable, tuple[dict[str, Any], list[tuple[int, Params]]]] = {}
    start = last + "__"
    for index, params in members:
        outer = {k: v for k, v in params.items() if not k.startswith(start)}
        inner = {k.removeprefix(start): v for k, v in params.items() if k not in outer}
        groups.setdefault(_key(outer), (outer, []))[1].append((index, inner))

    numbers: dict[Hashable, int] = {}
    units: list[Unit] = []
    for outer, group in groups.values():
        pipeline = configured(estimator, outer) if outer else estimator
        owned = (
            {k: v for k, v in outer.items() if k.split("__")[0] == name}
            for name in earlier
        )
        front = tuple(numbers.setdefault(_key(own), len(numbers)) for own in owned)
        units.extend(_by_path(pipeline, front, pipeline.steps[-1][1], group, n_workers))
    return sorted(units, key=lambda unit: unit.front)


def _by_path(
    pipeline: Any,
    front: tuple[int, ...],
    model: Any,
    members: list[tuple[int, Params]],
    n_workers: int,
) -> Iterator[Unit]:
    path = find_path(model)
    groups: dict[Hashable, list[tuple[int, Params]]] = defaultdict(list)
    for index, params in members:
        shares = path is not None and path.accepts(params.get(path.parameter))
        groups[_key(params, path.parameter) if path and shares else index].append(
            (index, params)
        )
    for group in groups.values():
        pieces = max(
            -(-len(group) // _LONGEST_PATH),
            n_workers if path and path.is_divisible else 1,
        )
        for piece in filter(None, (group[start::pieces] for start in range(pieces))):
            yield Unit(pipeline, front, model, piece, path if len(group) > 1 else None)
