"""Boosting: one long run holds every shorter one, for each perturbed target too."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from ..._maths.description import Description
from ...rules._explain import complete
from ...rules._perturbation import perturbation_for, refit
from ...rules._predictions import shaped
from .protocol import Declined, Job, Shared, is_size, member, path_for

#: Yields what a method of a fitted model returns at each size, in rising order.
Stages = Callable[[Any, str], Iterator[Any]]


def grow_once(
    job: Job, largest: Any, stages: Stages, build: Callable[[int], Any]
) -> Iterator[Shared]:
    """Estimate each size's df from the stages of the largest model's refits."""
    data = job.data
    target = data.target(largest)
    method = "predict_proba" if target.classes else "predict"
    perturbation = perturbation_for(largest, data, target)
    refits = (refit(largest, data.X, draw.y, data) for draw in perturbation.draws)
    runs = [stages(model, method) for model in (largest, *refits)]
    for size, *outputs in zip(sorted(set(job.values)), *runs, strict=True):
        fitted, *refitted = (shaped(output, target) for output in outputs)
        df = max(perturbation.df(fitted, refitted), 0.0)
        described = Description(
            df, prediction=fitted, capacity=np.inf, df_method="estimated"
        )
        for position in job.positions(size):
            yield [position], complete(described, largest, data), build


def _staged(job: Job) -> Stages:
    sizes = set(job.values)

    def stages(model: Any, method: str) -> Iterator[Any]:
        # A run that stopped early, on a perfect fit, is the same at any larger size.
        run, output = (
            chain(getattr(model, f"staged_{method}")(job.data.X), repeat(None)),
            None,
        )
        for size, stage in zip(range(1, max(sizes) + 1), run, strict=False):
            output = output if stage is None else stage
            if size in sizes:
                yield output

    return stages


@path_for(
    "GradientBoostingRegressor",
    "GradientBoostingClassifier",
    "AdaBoostRegressor",
    "AdaBoostClassifier",
    parameter="n_estimators",
    accepts=is_size,
)
def _boosting(job: Job) -> Iterator[Shared]:
    if getattr(job.model, "n_iter_no_change", None):
        raise Declined
    largest = job.fit(n_estimators=max(job.values))
    per_stage = (
        "estimators_",
        "estimator_weights_",
        "estimator_errors_",
        "train_score_",
        "oob_improvement_",
        "oob_scores_",
    )

    def build(size: int) -> Any:
        own = {
            name: getattr(largest, name)[:size].copy()
            for name in per_stage
            if hasattr(largest, name)
        }
        if hasattr(largest, "n_estimators_"):
            own["n_estimators_"] = size
        if "oob_scores_" in own:
            own["oob_score_"] = own["oob_scores_"][-1]
        return member(largest, n_estimators=size, **own)

    return grow_once(job, largest, _staged(job), build)


@path_for(
    "HistGradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    parameter="max_iter",
    accepts=is_size,
)
def _histogram_boosting(job: Job) -> Iterator[Shared]:
    model, n_rows = job.model, job.data.n_rows
    stops_early = (
        n_rows > 10_000 if model.early_stopping == "auto" else model.early_stopping
    )
    # The winner is refitted, which gives the same model only without free randomness.
    is_random = model.random_state is None and (
        model.max_features < 1 or n_rows > 200_000
    )
    if stops_early or is_random:
        raise Declined
    largest = job.fit(max_iter=max(job.values))
    return grow_once(job, largest, _staged(job), lambda size: job.fit(max_iter=size))


@path_for(
    "lightgbm.LGBMRegressor",
    "lightgbm.LGBMClassifier",
    "xgboost.XGBRegressor",
    "xgboost.XGBClassifier",
    parameter="n_estimators",
    accepts=is_size,
)
def _foreign_boosting(job: Job) -> Iterator[Shared]:
    params = job.model.get_params()
    rewrites_trees = {
        params.get(name) for name in ("boosting_type", "boosting", "booster")
    } - {None, "gbdt", "gbtree"}
    if rewrites_trees or any(
        value
        for name, value in params.items()
        if name.startswith(("early_stop", "callbacks"))
    ):
        raise Declined
    is_lightgbm = type(job.model).__name__.startswith("LGBM")

    def stages(model: Any, method: str) -> Iterator[Any]:
        for size in sorted(set(job.values)):
            limit = (
                {"num_iteration": size}
                if is_lightgbm
                else {"iteration_range": (0, int(size))}
            )
            yield getattr(model, method)(job.data.X, **limit)

    largest = job.fit(n_estimators=max(job.values))
    return grow_once(job, largest, stages, lambda size: job.fit(n_estimators=size))
