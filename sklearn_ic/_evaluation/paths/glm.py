"""Logistic regression and GLMs under a ridge: Newton's method, from one value to the next.

The estimator's own solver can stop far from the optimum, the more so the weaker the
penalty. So values are really fitted, from the weakest penalty up, until one such fit is at
the optimum. The stronger penalties then take the optimum.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._compat import logistic_is_one_vs_rest
from ..._fit.cost import hat_operations, prefers_refits
from ..._fit.data import Data
from ..._fit.describe import describe
from ..._fit.description import Description
from ..._fit.glm import GLM, Coefficients, as_glm
from ..._fit.newton import Multinomial, Newton
from ..._fit.report import Needs
from ..._fit.status import OK
from ...families import Gaussian
from ...rules._hat_trace import penalty_of
from ...rules._linear_model import describe_glm
from ...rules._logistic import describe_logistic, has_multinomial_hat
from ...rules._one_vs_rest import class_weights
from .protocol import Declined, Described, Job, Path, declining_on, serve

#: A fit is at the optimum if its linear predictor is within this share of that one's spread.
_AT_OPTIMUM = 0.02


def _loss(model: Any, data: Data) -> GLM | Multinomial:
    target, design = data.target(model), data.design(model.fit_intercept)
    if design.is_wide or design.is_sparse or target.n_outputs > 1:
        raise Declined
    if target.n_free > 1:
        size = design.n_columns * target.y.shape[1]
        if logistic_is_one_vs_rest(model) or not has_multinomial_hat(model, data, size):
            raise Declined
        return Multinomial(target, data.weights * class_weights(model, data))
    if prefers_refits(model, data, hat_operations(design), 1):
        raise Declined
    if target.classes:
        weights = data.weights * class_weights(model, data)
        return GLM(target.y[:, 1], weights, "logit", None)
    glm = as_glm(model, data)
    if glm is None or glm.family is None:
        raise Declined
    # A Newton step could leave the range of the mean.
    if glm.link == "identity" and glm.family != Gaussian():
        raise Declined
    return glm


class NewtonPath(Path):
    #: With fewer values, the two real fits and the long steps leave no gain.
    min_length = 6

    def __init__(
        self, parameter: str, rule: Callable[[Any, Data, Coefficients], Description]
    ) -> None:
        self.parameter, self.rule = parameter, rule

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        job.check()
        data, models = job.data, [job.at(**{self.parameter: v}) for v in job.values]
        penalties = [penalty_of(model, data) for model in models]
        ridges = [float(np.ravel(penalty.ridge)[0]) for penalty in penalties]
        if penalties[0].is_sparse or penalties[0].is_irregular or not min(ridges):
            raise Declined
        loss, order = _loss(job.model, data), np.argsort(ridges, kind="stable").tolist()
        optima: dict[int, Coefficients] = {}
        is_reached = False
        for position in order:
            if is_reached:
                yield [position], self.rule(models[position], data, optima[position])
                continue
            real = job.fit(**{self.parameter: job.values[position]})
            with declining_on(ValueError):
                described = describe(real, data)
            if described.flag == OK and not optima:
                newton = Newton(data.dense, loss, job.model.fit_intercept)
                # The steps are surest from the strongest penalty down.
                rest = order[order.index(position) :]
                optima = {at: newton.solve(ridges[at]) for at in reversed(rest)}
            is_reached = described.flag == OK and _is_at(real, optima[position], data)
            yield [position], described


def _is_at(model: Any, optimum: Coefficients, data: Data) -> bool:
    real, best = (
        fit.linear_predictor(data).reshape(data.n_rows, -1)
        for fit in (Coefficients.of(model), optimum)
    )
    return bool(np.std(real - best) <= _AT_OPTIMUM * np.std(best - best.mean(axis=0)))


serve(NewtonPath("alpha", describe_logistic), "LogisticRegression")
serve(NewtonPath("C", describe_logistic), "LogisticRegression")
serve(
    NewtonPath("alpha", describe_glm),
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
)
