"""Evaluate one unit: along its path where that is exact, else fit by fit."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from time import perf_counter
from typing import Any

import numpy as np

from .._maths.summary import FitSummary, unscored
from ..exceptions import UnsupportedEstimatorError
from ..rules._data import guarded
from ..rules._explain import Explained, check_supported, explain
from ..rules._pipeline import behind
from .front import Front, Fronts
from .outcome import Outcome, Request, merge
from .paths import Job
from .plan import Params, Unit, configured


def run_unit(
    unit: Unit, fronts: Fronts, request: Request, declined: list[Unit]
) -> Iterator[Outcome]:
    """Yield the unit's outcome, or add its candidates to `declined` one by one."""
    if unit.path:
        with warnings.catch_warnings(record=True) as caught:
            shared = _along_path(unit, fronts, request)
        if shared:
            shared.warnings = _plain(caught)
            yield shared
        else:
            declined.extend(
                replace(unit, members=[own], path=None) for own in unit.members
            )
        return
    for index, params in unit.members:
        is_estimator = hasattr(unit.model, "fit")
        model = configured(unit.model, params) if params or is_estimator else unit.model
        with warnings.catch_warnings(record=True) as caught:
            outcome = _fit_one(unit, index, model, fronts, request)
        outcome.warnings = _plain(caught)
        yield outcome


def _plain(caught: list[warnings.WarningMessage]) -> list[tuple[type[Warning], str]]:
    return list(dict.fromkeys((item.category, str(item.message)) for item in caught))


def _along_path(unit: Unit, fronts: Fronts, request: Request) -> Outcome | None:
    assert unit.path is not None
    indices = np.array([index for index, _ in unit.members])
    values = [params[unit.path.parameter] for _, params in unit.members]
    model = configured(unit.model, unit.members[0][1])
    outcomes, start = [], perf_counter()
    try:
        front = fronts.fit(unit)
        data = front.data
        if (
            front.fit_on is not data.X
            or request.scorers
            or data.settings.df != "auto"
            or type(model) in data.settings.user_rules
            or data.params.keys()
            - ({"sample_weight"} if unit.path.takes_weights else set())
            or (
                front.stage
                and hasattr(model, "predict")
                and front.stage.follows_y(model)
            )
        ):
            return None
        for positions, result, build in unit.path.run(
            Job(model, values, data, request)
        ):
            own = indices[positions]
            if isinstance(result, FitSummary):
                outcome = Outcome(own, result)
            else:
                outcome = _summarised(
                    own[0], behind(front.stage, model, result), request
                )
            for index, position in zip(own.tolist(), positions, strict=True):
                outcome.builders[index] = partial(
                    _build, front, unit.pipeline, build, values[position]
                )
            outcomes.append(outcome)
    except Exception:
        # Declined; or a failure, which the plain loop will report fit by fit.
        return None
    joined = outcomes[0] if len(outcomes) == 1 else merge(outcomes)
    joined.columns = {
        "fit_time": (perf_counter() - start) / len(indices),
        "score_time": 0.0,
    }
    return joined


def _build(front: Front, pipeline: Any, build: Any, value: Any) -> Any:
    return front.around(pipeline, build(value))


def _summarised(index: int, explained: Explained, request: Request) -> Outcome:
    outcome = Outcome(np.array([index]), explained.summarise(request.needs))
    if request.holdouts:
        outcome.holdouts[int(index)] = explained.out_of_sample()
    return outcome


def fit_plainly(model: Any, X: Any, y: Any, params: Params) -> Any:
    if y is None:
        return model.fit(guarded(model, X), **params)
    return model.fit(guarded(model, X), y, **params)


def _fit_one(
    unit: Unit, index: int, model: Any, fronts: Fronts, request: Request
) -> Outcome:
    start, fitted_at = perf_counter(), None
    try:
        if not request.likelihood_optional:
            check_supported(model, fronts.data.settings)
        front = fronts.fit(unit)
        fit_plainly(model, front.fit_on, front.data.y, front.data.params)
        fitted_at = perf_counter()
        whole = front.around(unit.pipeline, model)
        try:
            outcome = _summarised(
                index, behind(front.stage, model, explain(model, front.data)), request
            )
        except ValueError:
            if not request.likelihood_optional:
                raise
            outcome = Outcome(np.array([index]), unscored("ok", ""))
        outcome.columns = _scores(whole, fronts, request)
        outcome.builders[index] = lambda: whole
    except Exception as error:
        if request.raise_errors or isinstance(error, UnsupportedEstimatorError):
            raise
        reason = f"{type(error).__name__}: {' '.join(str(error).split())}"
        outcome = Outcome(np.array([index]), unscored("failed", reason))
        # A traceback would keep the failed fit's arrays alive.
        outcome.errors[index] = error.with_traceback(None)
    end = perf_counter()
    fitted_at = fitted_at or end
    return replace(
        outcome,
        columns={
            **outcome.columns,
            "fit_time": fitted_at - start,
            "score_time": end - fitted_at,
        },
    )


def _scores(fitted: Any, fronts: Fronts, request: Request) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for name, scorer in request.scorers.items():
        X, y = guarded(fitted, fronts.data.X), fronts.data.y
        value = (
            scorer(fitted, X)
            if y is None and _y_is_optional(scorer)
            else scorer(fitted, X, y)
        )
        scores.update(value if isinstance(value, Mapping) else {name: value})
    return {f"score:{name}": float(value) for name, value in scores.items()}


def _y_is_optional(scorer: Any) -> bool:
    try:
        signature(scorer).bind(None, None)
    except TypeError:
        return False
    return True
