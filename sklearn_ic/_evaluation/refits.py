"""Refit units on the training rows of a split, and predict and score its test rows.

With exchangeable rows, leading steps that ignore y keep their fit to all the rows, as
they do in every closed form. Otherwise the whole pipeline is refitted.
"""

import warnings
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import get_tags

from .._fit.data import Data, take_params, take_rows
from .._fit.describe import describe, is_predictor
from .._fit.fitting import fit, fit_transform, guarded
from .._fit.parameters import deep_params
from .._fit.pipelines import assembled, may_see_y, split_params
from .._fit.predictions import output_from
from .._fit.registry import entry_of
from .._fit.wrappers import is_active
from .._likelihood.target import Target
from .._linalg import Array
from .._linalg.left_out import Split
from .._metrics import Responses, Score
from .outcome import Request
from .paths import Declined, Origin, job_for
from .plan import Unit
from .prefixes import PrefixCache


class Refit(NamedTuple):
    """What one candidate gave for the test rows of one split."""

    #: Means, class probabilities or scores, or log densities. A model with no likelihood
    #: may have the error that it raised instead.
    output: Array | ValueError
    scores: Mapping[str, Score]


#: Each candidate's refit, or the error that it raised.
Refitted = dict[int, Refit | Exception]


class _Fold(NamedTuple):
    """The fitted earlier steps, and what they hand to the last one."""

    steps: list[Any]
    train: Data
    #: The rows to predict, as the last step and as the first refitted step takes them.
    X: Any
    X_before: Any
    #: The last step's fit parameters for those rows, among which may be an offset.
    params: Mapping[str, Any]
    #: None if a step was refitted.
    origin: Origin | None


def refit_units(
    units: list[Unit], split: Split, cache: PrefixCache, request: Request
) -> Refitted:
    refitter = _SplitRefitter(split, cache, request)
    results: Refitted = {}
    # The fits on all the rows have checked the parameters, and given their warnings.
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        for unit in units:
            results |= refitter.refit(unit)
    return results


class _SplitRefitter:
    def __init__(self, split: Split, cache: PrefixCache, request: Request) -> None:
        self.test, self.train = split.test, split.train
        self.cache, self.request = cache, request
        #: The rows to predict: the test rows, then any training rows to be scored.
        self.rows = self.test
        if request.scores_training_splits:
            self.rows = np.concatenate([self.test, self.train])
        #: The latest unit's fold after each of its steps, for the next unit to go on from.
        self._chain: list[tuple[Hashable, _Fold]] = []

    def refit(self, unit: Unit) -> Refitted:
        model = unit.first_model()
        try:
            fold = self._fold(unit, model)
            if not unit.path:
                return dict.fromkeys(unit.members, self._of_real_fit(unit, model, fold))
            target = self.cache.data.target(model)
        except Exception as error:  # these candidates are reported as failed
            if self.request.raise_errors:
                raise
            return dict.fromkeys(unit.members, error.with_traceback(None))
        with suppress(Declined):
            job = job_for(unit.path, model, unit.members.values(), fold.train)
            answers = unit.path.respond(
                job._replace(origin=fold.origin), fold.X, target
            )
            return {
                index: Refit(output[: len(self.test)], self._scores(responses))
                for index, (output, responses) in zip(
                    unit.members, answers, strict=True
                )
            }
        return {
            i: value for one in unit.singles() for i, value in self.refit(one).items()
        }

    def _of_real_fit(self, unit: Unit, model: Any, fold: _Fold) -> Refit:
        unfitted = copy(model)  # the target has every class, whichever the fit saw
        if (fit_part := entry_of(model).fit_part) and fold.origin:
            fit_part(model, fold.train, fold.origin.data)
        else:
            n_rows = self.cache.data.n_rows
            fit(_with_bags_of_fewer_rows(model, len(self.train), n_rows), fold.train)
        responses = Responses.of_fit(
            model, fold.X, self.request.resampling.target, fold.params
        )
        whole = assembled(unit.pipeline, fold.steps, model)
        values: Array | ValueError
        try:
            values = (
                self._predictions(responses, fold, self.cache.data.target(unfitted))
                if is_predictor(model, fold.train)
                else self._log_densities(whole)
            )
        except ValueError as error:
            if not self.request.likelihood_optional:
                raise
            values = error.with_traceback(None)
        return Refit(values, self._scores(responses) | self._model_scores(whole, fold))

    def _predictions(self, responses: Responses, fold: _Fold, target: Target) -> Array:
        model = responses.model
        values = output_from(responses.respond, model, target)[: len(self.test)]
        # A row that gets no prediction, as outside an isotonic fit, gets the mean.
        if not target.classes and np.isnan(values).any():
            return np.where(np.isnan(values), fold.train.target(model).mean, values)
        return values

    def _log_densities(self, whole: Any) -> Array:
        # At zero weight, the rows left out play no part in what the rule estimates.
        data = self.cache.data
        weights = data.weights * np.bincount(self.train, minlength=data.n_rows)
        settings = replace(data.settings, weight_type=data.weight_type)
        data = data.changed(params={}, stated_weights=weights, settings=settings)
        return describe(whole, data).prediction[self.test]

    def _parts(self) -> list[tuple[Array, Array]]:
        """Positions among the predicted rows, and the rows: for the test, then any train."""
        positions = np.split(np.arange(len(self.rows)), [len(self.test)])
        return [(part, self.rows[part]) for part in positions if len(part)]

    def _scores(self, responses: Responses) -> dict[str, Score]:
        return {
            name: _with_train(
                *(metric.of_responses(responses, *p) for p in self._parts())
            )
            for name, metric in self.request.metrics.items()
            if not metric.needs_model
        }

    def _model_scores(self, whole: Any, fold: _Fold) -> dict[str, Score]:
        scores: dict[str, Score] = {}
        for metric in self.request.metrics.values():
            if metric.needs_model:
                parts = [
                    metric.of_model(whole, take_rows(fold.X_before, positions), rows)
                    for positions, rows in self._parts()
                ]
                scores |= {
                    name: _with_train(*(part[name] for part in parts))
                    for name in parts[0]
                }
        return scores

    def _fold(self, unit: Unit, model: Any) -> _Fold:
        earlier = unit.pipeline.steps[:-1] if unit.pipeline else []
        depth, data = 0, self.cache.data
        if not self.request.refits_every_step:
            supervised = (i for i, (_, step) in enumerate(earlier) if may_see_y(step))
            depth = next(supervised, len(earlier))
        later = [i for i in range(depth, len(earlier)) if is_active(earlier[i][1])]
        is_pairwise = _is_pairwise(earlier[later[0]][1] if later else model)
        keys = self.cache.keys(unit)
        first = partial(self._first_fold, unit, depth, is_pairwise)
        fold = self._cached(0, (*keys[: depth + 1], is_pairwise), first)
        for position, number in enumerate(later, start=1):
            name, step = earlier[number]
            params = split_params(unit.pipeline, data.params)[name]
            make = partial(self._extended, fold, step, params)
            fold = self._cached(position, (number, keys[number + 1]), make)
        return fold

    def _cached(self, position: int, key: Hashable, make: Callable[[], _Fold]) -> _Fold:
        if position >= len(self._chain) or self._chain[position][0] != key:
            del self._chain[position:]
            self._chain.append((key, make()))
        return self._chain[position][1]

    def _first_fold(self, unit: Unit, depth: int, is_pairwise: bool) -> _Fold:
        """The split's rows, after the steps that keep their fit to all the rows."""
        prefix = self.cache.fit(unit, depth)
        train, X = prefix.fit_data.take(self.train), take_rows(prefix.data.X, self.rows)
        origin = Origin(prefix.data, self.train, self.rows)
        if is_pairwise:
            train = train.changed(X=_columns(train.X, self.train))
            X = _columns(X, self.train)
        params = take_params(prefix.data.params, self.rows, prefix.data.n_rows)
        steps = [fitted.step for fitted in prefix.steps]
        is_cut = prefix.fit_data is prefix.data and not is_pairwise
        return _Fold(steps, train, X, X, params, origin if is_cut else None)

    def _extended(self, fold: _Fold, step: Any, params: Mapping[str, Any]) -> _Fold:
        step, params = (
            clone(step),
            take_params(params, self.train, self.cache.data.n_rows),
        )
        output = fit_transform(step, fold.train.changed(params=params))
        return fold._replace(
            steps=[*fold.steps, step],
            train=fold.train.changed(X=output),
            X=step.transform(guarded(step, fold.X)),
            origin=None,
        )


def _with_bags_of_fewer_rows(model: Any, n_train: int, n_rows: int) -> Any:
    """Cut a whole number ``max_samples`` that only all the rows could fill."""
    if entry_of(model).penalty:
        return model
    too_large = [
        name
        for name, size in deep_params(model).items()
        if name.rpartition("__")[2] == "max_samples"
        and isinstance(size, Integral)
        and n_train < int(size) <= n_rows
    ]
    return model.set_params(**dict.fromkeys(too_large, n_train)) if too_large else model


def _with_train(test: Score, train: Score | None = None) -> Score:
    return test if train is None else replace(test, train=train.value)


def _is_pairwise(step: Any) -> bool:
    return hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise


def _columns(pairwise: Any, rows: Array) -> Any:
    return (pairwise if hasattr(pairwise, "tocsr") else np.asarray(pairwise))[:, rows]
