"""Evaluate one unit on all the rows: along its path, or by a fit of its own."""

import warnings
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.describe import check_supported, complete, describe
from .._fit.fitting import fit, guarded
from .._fit.pipelines import after_steps, assembled
from .._fit.report import Report
from .._fit.summary import FitSummary, unscored
from .._likelihood.calibration import linked
from .._linalg import Array
from .._metrics import Responses
from .._metrics.scorers import call_scorer
from ..exceptions import MissingValueError, UnsupportedEstimatorError
from .full_fit_metrics import can_replay_full_fit, closed_estimates, train_scores
from .outcome import Outcome, Request, failure_reason, merge, sampled_rows
from .paths import Declined, declining_on, job_for
from .plan import Unit
from .prefixes import FittedPrefix, PrefixCache

_END_THE_SEARCH = (MissingValueError, UnsupportedEstimatorError)


def evaluate_unit(unit: Unit, cache: PrefixCache, request: Request) -> Outcome | None:
    """The unit's outcome, or None if its path declines it."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            outcome = (_along_path if unit.path else _fit_one)(unit, cache, request)
        except Declined:
            return None
    outcome.warnings = distinct_warnings(caught)
    return outcome


def distinct_warnings(caught: list[Any]) -> list[tuple[type[Warning], str]]:
    return list(dict.fromkeys((item.category, str(item.message)) for item in caught))


def _along_path(unit: Unit, cache: PrefixCache, request: Request) -> Outcome:
    assert unit.path is not None
    start, settings = perf_counter(), cache.data.settings
    if (
        request.scorers
        or settings.df != "auto"
        or type(unit.model) in settings.user_rules
        or not can_replay_full_fit(unit.model, request, unit.path.gives_labels)
    ):
        raise Declined
    model = unit.first_model()
    with declining_on(Exception):  # the plain loop reports a step's failure
        check_supported(model, cache.data)
        prefix = cache.fit(unit)
        follows_y = any(step.follows_y for step in prefix.steps)
    if prefix.fit_data is not prefix.data:
        raise Declined
    data, indices = prefix.data, np.array(list(unit.members))
    job = job_for(unit.path, model, unit.members.values(), data)
    outcomes = []
    needs = request.needs._replace(each_fit=True) if follows_y else request.needs
    for positions, result in unit.path.describe(job, needs):
        if isinstance(result, FitSummary):
            outcomes.append(Outcome(indices[positions], result))
            continue
        with declining_on(ValueError):  # predictions that have no likelihood
            described = after_steps(prefix.steps, complete(result, job.model, data))
            report = Report(described, job.model)
            outcomes.append(outcome_without_fit(indices[positions], report, request))
        if unit.path.checks_sample and data.sample_weight is None:
            outcomes[-1].of_sample = _sample_log_likelihood(report)
    joined = outcomes[0] if len(outcomes) == 1 else merge(outcomes)
    steps = [fitted.step for fitted in prefix.steps]
    joined.models = {
        index: assembled(unit.pipeline, steps, job.fits[unit.path.parameter, value])
        for index, value in zip(unit.members, job.values, strict=True)
        if (unit.path.parameter, value) in job.fits
    }
    return replace(
        joined, fit_time=(perf_counter() - start) / len(indices), is_shared=True
    )


def _sample_log_likelihood(report: Report) -> float:
    """As a real fit would have it on those rows alone, with any link fitted to them."""
    rows = sampled_rows(len(report.target.y))
    target, fitted = report.target.take(rows), report.described.prediction[rows]
    if report.predictions.refits_give_scores:
        fitted = linked(np.log(fitted), target)
    return report.family.profile(target, fitted).log_likelihood


def _fit_one(unit: Unit, cache: PrefixCache, request: Request) -> Outcome:
    (index,), model = unit.members, unit.first_model()
    start, fitted_at = perf_counter(), None
    try:
        if not request.likelihood_optional:
            check_supported(model, cache.data)
        prefix = cache.fit(unit)
        steps = [fitted.step for fitted in prefix.steps]
        whole = assembled(unit.pipeline, steps, fit(model, prefix.fit_data))
        fitted_at = perf_counter()
        outcome = outcome_of(index, whole, cache.data, request, prefix)
    except Exception as error:  # reported as a failed fit, as in GridSearchCV
        if request.raise_errors or isinstance(error, _END_THE_SEARCH):
            raise
        outcome = Outcome(np.array([index]), unscored("failed", failure_reason(error)))
        # A traceback would keep the failed fit's arrays alive.
        outcome.errors[index] = error.with_traceback(None)
    end = perf_counter()
    outcome.fit_time, outcome.score_time = (
        (fitted_at or end) - start,
        end - (fitted_at or end),
    )
    return outcome


def outcome_of(
    index: int,
    fitted: Any,
    data: Data,
    request: Request,
    prefix: FittedPrefix | None = None,
    stand_in: Any = None,
) -> Outcome:
    """Summarise and score a fitted model. `prefix` holds its earlier steps, if at hand.

    A `stand_in` is summarised in its place.
    """
    model, last_data, steps = fitted, data, []
    if prefix and prefix.steps and data.settings.df != "perturbation":
        model, last_data, steps = fitted[-1], prefix.data, prefix.steps
    outcome = Outcome(np.array([index]), unscored("ok", ""), models={index: fitted})
    try:
        described = describe(model if stand_in is None else stand_in, last_data)
        report = Report(after_steps(steps, described), model)
        outcome.fits = report.summary(request.needs)
    except ValueError:
        if not request.likelihood_optional:
            raise
    else:
        outcome.estimates = closed_estimates(report, request)
    for name, scorer in request.scorers.items():
        X = guarded(fitted, data.X)
        outcome.scores |= call_scorer(name, scorer, fitted, X, data.y)
    if request.scores_full_fit:
        responses = Responses.of_fit(
            model, last_data.X, request.resampling.target, last_data.params
        )
        outcome.train_scores = train_scores(responses, request, fitted, data.X)
    return outcome


def outcome_without_fit(indices: Array, report: Report, request: Request) -> Outcome:
    """The outcome of one candidate that shared work has described."""
    outcome = Outcome(indices, report.summary(request.needs))
    outcome.estimates = closed_estimates(report, request)
    if request.scores_full_fit:
        fitted = report.described.prediction
        responses = Responses.of_predictions(report.model, fitted, report.target)
        outcome.train_scores = train_scores(responses, request)
    return outcome
