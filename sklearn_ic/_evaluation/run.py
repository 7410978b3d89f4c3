"""Run the fits and refits of a list of candidates, here or on workers."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from .._fit.data import Data
from .._fit.fitting import configured, fit
from .._linalg.left_out import Split
from .full_fits import evaluate_unit
from .outcome import Outcome, Request, merge
from .plan import Costs, Params, Unit, in_prefix_order, plan
from .prefixes import PrefixCache
from .refits import Refitted, refit_units
from .retention import keeping_leaders


class Workers(NamedTuple):
    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"

    def map(self, function: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
        parallel = Parallel(
            self.n_jobs, pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        # Threads can leave the warning filters altered, so they are restored here. And
        # closing the generator stops the workers if this process is interrupted.
        with (
            warnings.catch_warnings(),
            closing(parallel(delayed(function)(*task) for task in tasks)) as results,
        ):
            yield from results


class Evaluation:
    """An estimator, the parameters of each candidate, and the data to fit them on."""

    def __init__(
        self,
        estimator: Any,
        candidates: Sequence[Params],
        data: Data,
        request: Request,
        workers: Workers | None = None,
    ) -> None:
        self.estimator, self.candidates, self.data = estimator, candidates, data
        self.request = request
        self.workers = workers or Workers(1)
        self._n_workers = effective_n_jobs(self.workers.n_jobs)
        self._cache = PrefixCache(data)

    def fit(self, index: int) -> Any:
        """Fit one candidate on all the rows. It is seeded as it was when scored."""
        return fit(configured(self.estimator, self.candidates[index]), self.data)

    def last_inputs(self, index: int) -> Data | None:
        """What a pipeline's last step gets, if its earlier steps are fitted apart from it."""
        (unit,) = plan(
            self.estimator, {index: self.candidates[index]}, self.data.params
        )
        is_apart = unit.pipeline is not None and self.request.share_work
        return self._cache.fit(unit).data if is_apart else None

    def fit_all(self, progress: Callable[[Outcome], None]) -> Outcome:
        """Summarise every candidate on all the rows."""
        if self.request.share_work:
            units = plan(
                self.estimator, dict(enumerate(self.candidates)), self.data.params
            )
        else:
            units = Unit(
                None, (), self.estimator, dict(enumerate(self.candidates))
            ).singles()
        with closing(self._outcomes(units)) as outcomes:
            return merge(keeping_leaders(outcomes, self.request, progress))

    def _outcomes(self, units: list[Unit]) -> Generator[Outcome]:
        """What a path declines goes round again, so that it too is spread over workers."""
        while units:
            declined: list[Unit] = []
            if self._n_workers == 1:
                yield from _evaluate(units, self._cache, self.request, None)
            elif len(units) == 1:
                yield from _evaluate(units, self._cache, self.request, declined)
            else:
                tasks = (
                    (task, self._cache.fork(), self.request)
                    for task in self._tasks(units)
                )
                for outcomes, left in self.workers.map(_evaluate_task, tasks):
                    declined += left
                    yield from outcomes
            units = in_prefix_order(declined)

    def _tasks(self, units: list[Unit], n_splits: int = 1) -> Iterator[list[Unit]]:
        """Keep units with the same earlier steps together, as far as balance allows."""
        steps = zip(*(unit.prefix for unit in units), strict=True)
        depth = sum(1 for _ in takewhile(lambda keys: len(set(keys)) == 1, steps))
        with suppress(Exception):  # each candidate reports a step's failure as its own
            self._cache.fit(units[0], depth)
        groups = [list(group) for _, group in groupby(units, lambda unit: unit.prefix)]
        for group in groups:
            per_worker = 32 if len(group[0].prefix) == depth else 2
            n_pieces = -(-per_worker * self._n_workers // (len(groups) * n_splits))
            yield from (
                group[start::n_pieces] for start in range(min(n_pieces, len(group)))
            )

    def refit(self, jobs: Sequence[tuple[Split, Sequence[int]]]) -> list[Refitted]:
        """For each split, refit some candidates and predict the rows left out."""
        request, plans = self.request, []
        for split, indices in jobs:
            units = plan(
                self.estimator,
                {i: self.candidates[i] for i in indices},
                self.data.params,
            )
            plans.append((split, [part for u in units for part in self._refittable(u)]))
        if self._n_workers == 1 or sum(len(units) for _, units in plans) == 1:
            return [refit_units(u, split, self._cache, request) for split, u in plans]
        tasks = [
            (number, (task, split, self._cache.fork(), request))
            for number, (split, units) in enumerate(plans)
            for task in self._tasks(units, len(plans))
        ]
        results: list[Refitted] = [{} for _ in jobs]
        done = self.workers.map(refit_units, (arguments for _, arguments in tasks))
        for (number, _), refitted in zip(tasks, done, strict=True):
            results[number] |= refitted
        return results

    def _refittable(self, unit: Unit) -> list[Unit]:
        is_shared = unit.path and self.request.share_work
        metrics = self.request.metrics.values()
        if is_shared and not any(
            metric.needs_real_fit(unit.model) for metric in metrics
        ):
            return [unit]
        return unit.singles()

    @cached_property
    def costs(self) -> Costs:
        """This ignores `share_work`, which must not change the course of the race."""
        units = plan(self.estimator, dict(enumerate(self.candidates)), self.data.params)
        return Costs.of(len(self.candidates), units)


def _evaluate(
    units: list[Unit], cache: PrefixCache, request: Request, declined: list[Unit] | None
) -> Iterator[Outcome]:
    """Fit what a path declines at once, or leave it in `declined`."""
    for unit in units:
        if outcome := evaluate_unit(unit, cache, request):
            yield outcome
        elif declined is None:
            yield from _evaluate(unit.singles(), cache, request, None)
        else:
            declined += unit.singles()


def _evaluate_task(
    units: list[Unit], cache: PrefixCache, request: Request
) -> tuple[list[Outcome], list[Unit]]:
    declined: list[Unit] = []
    outcomes = _evaluate(units, cache, request, declined)
    parts = keeping_leaders(outcomes, request, lambda outcome: None)
    return [merge(parts)] if parts else [], declined
