"""Run the units, here or on workers, and let go of the models that cannot win."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain, groupby, takewhile
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from ..rules._data import Data
from ..rules._perturbation import unseeded_parameters
from .front import Fronts
from .outcome import Outcome, Request, merge
from .plan import Params, Unit, configured, plan
from .unit import run_unit


def evaluate(
    estimator: Any,
    candidates: Sequence[Params],
    data: Data,
    request: Request,
    *,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    report: Callable[[Outcome], None] = lambda outcome: None,
) -> Outcome:
    """Fit and summarise each candidate. This is the one seam that searches use."""
    n_workers = effective_n_jobs(n_jobs)
    units, fronts = (
        plan(estimator, candidates, request.share_work, n_workers),
        Fronts(data),
    )

    def pinned(index: int) -> bool:
        return request.keep_unseeded and bool(
            unseeded_parameters(configured(estimator, candidates[index]))
        )

    if n_workers == 1:
        outcomes = _serially(units, fronts, request)
    else:
        parallel = Parallel(
            n_jobs=n_jobs, pre_dispatch=pre_dispatch, return_as="generator"
        )
        outcomes = _in_parallel(units, fronts, request, parallel, n_workers)
    # Threads can leave the warning filters altered, so they are restored here. And
    # closing the generator stops the workers if this process is interrupted.
    with warnings.catch_warnings(), closing(outcomes):
        return _collect(outcomes, request, pinned, report)


def _serially(
    units: list[Unit], fronts: Fronts, request: Request
) -> Generator[Outcome, None, None]:
    for unit in units:
        declined: list[Unit] = []
        yield from run_unit(unit, fronts, request, declined)
        yield from _serially(declined, fronts, request)


def _in_parallel(
    units: list[Unit],
    fronts: Fronts,
    request: Request,
    parallel: Parallel,
    n_workers: int,
) -> Generator[Outcome, None, None]:
    """What a path declines goes round again, so that it too is spread over workers."""
    while units:
        declined: list[Unit] = []
        if len(units) == 1:
            yield from run_unit(units[0], fronts, request, declined)
        else:
            steps = zip(*(unit.front for unit in units), strict=True)
            depth = sum(1 for _ in takewhile(lambda step: len(set(step)) == 1, steps))
            with suppress(Exception):  # each candidate reports the failure as its own
                if depth:
                    fronts.fit(units[0], depth)
            tasks = _tasks(units, depth, n_workers)
            done = parallel(
                delayed(_work)(task, fronts.fork(), request) for task in tasks
            )
            with closing(done):
                for outcome, left in done:
                    declined += left
                    yield from [outcome] if outcome else []
        units = sorted(declined, key=lambda unit: unit.front)


def _tasks(units: list[Unit], depth: int, n_workers: int) -> Iterator[list[Unit]]:
    """Keep units with the same earlier steps together, as far as balance allows."""
    groups = [list(group) for _, group in groupby(units, lambda unit: unit.front)]
    for group in groups:
        pieces = -(-2 * n_workers // len(groups))
        if len(group[0].front) == depth:
            pieces = 32 * n_workers
        yield from (group[start::pieces] for start in range(min(pieces, len(group))))


def _work(
    units: list[Unit], fronts: Fronts, request: Request
) -> tuple[Outcome | None, list[Unit]]:
    declined: list[Unit] = []
    outcomes = (
        outcome
        for unit in units
        for outcome in run_unit(unit, fronts, request, declined)
    )
    first = next(outcomes, None)
    if first is None:
        return None, declined
    outcome = _collect(
        chain([first], outcomes),
        request,
        lambda index: request.keep_unseeded,
        lambda _: None,
    )
    if len(outcome.builders) > 1 and not request.keep_unseeded:
        _release([outcome], request, lambda index: False)
    # A builder holds on to the data; a built model travels without it.
    outcome.builders = {
        i: partial(_given, build()) for i, build in outcome.builders.items()
    }
    return outcome, declined


def _given(model: Any) -> Any:
    return model


def _collect(
    outcomes: Iterable[Outcome],
    request: Request,
    pinned: Callable[[int], bool],
    report: Callable[[Outcome], None],
) -> Outcome:
    parts: list[Outcome] = []
    holders: list[Outcome] = []
    waiting, spent = 0, 0.0
    for outcome in outcomes:
        report(outcome)
        parts.append(outcome)
        if not all(map(pinned, outcome.builders)):
            holders.append(outcome)
        # Ranking costs more than a tiny fit, and tiny fits are small: let a few wait.
        waiting += 1
        spent += float(np.sum(outcome.columns["fit_time"]))
        if len(holders) > 1 and (waiting >= 6 or spent > 0.02):
            holders, waiting, spent = _release(holders, request, pinned), 0, 0.0
    return merge(parts)


def _release(
    holders: list[Outcome], request: Request, pinned: Callable[[int], bool]
) -> list[Outcome]:
    leaders = set(request.leaders(merge(holders)))
    for outcome in holders:
        outcome.builders = {
            i: b for i, b in outcome.builders.items() if i in leaders or pinned(i)
        }
    return [outcome for outcome in holders if leaders & outcome.builders.keys()]
