"""What an evaluation is asked for, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._maths import Array, Column
from .._maths.summary import FitSummary, stack, take

Builder = Callable[[], Any]


@dataclass
class Outcome:
    """The results of some candidates. It holds fitted models only while they lead."""

    indices: Array
    fits: FitSummary
    #: Times, and the values of callable scorers under ``"score:<name>"``.
    columns: dict[str, Column] = field(default_factory=dict)
    builders: dict[int, Builder] = field(default_factory=dict)
    holdouts: dict[int, Array] = field(default_factory=dict)
    errors: dict[int, Exception] = field(default_factory=dict)
    warnings: list[tuple[type[Warning], str]] = field(default_factory=list)


def merge(parts: Sequence[Outcome]) -> Outcome:
    """Join outcomes, with the candidates in their own order."""
    indices = np.concatenate([part.indices for part in parts])
    order = np.argsort(indices, kind="stable")

    def column(name: str) -> Array:
        pieces = [
            np.full(len(p.indices), p.columns.get(name, np.nan), float) for p in parts
        ]
        return np.concatenate(pieces)[order]

    names = dict.fromkeys(name for part in parts for name in part.columns)
    return Outcome(
        indices[order],
        take(stack([part.fits for part in parts]), order),
        {name: column(name) for name in names},
        {index: build for part in parts for index, build in part.builders.items()},
        {index: rows for part in parts for index, rows in part.holdouts.items()},
        {index: error for part in parts for index, error in part.errors.items()},
        [warning for part in parts for warning in part.warnings],
    )


@dataclass(frozen=True)
class Request:
    """What to compute for each candidate, and which fitted models to keep."""

    needs: Collection[str] = ()
    #: Callable scorers by name, each with its keyword arguments bound.
    scorers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    #: Whether a candidate without a likelihood may still be scored by `scorers`.
    likelihood_optional: bool = False
    #: Names the candidates of an outcome that could yet be chosen.
    leaders: Callable[[Outcome], Iterable[int]] = lambda outcome: ()
    #: Keep every unseeded fit, since a refit would be another model.
    keep_unseeded: bool = False
    holdouts: bool = False
    share_work: bool = True
    raise_errors: bool = False
