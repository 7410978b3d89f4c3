"""Score subsets of terms: by one factorisation, by warm starts, or fit by fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from .._evaluation import Outcome, Request
from .._evaluation.outcome import merge
from .._evaluation.paths.protocol import Job, linear_member, member
from .._evaluation.unit import fit_plainly
from .._maths import Array
from .._maths.description import Description, assemble
from .._maths.families import Gaussian
from .._maths.least_squares import SubsetFits, columns_of
from .._maths.newton import fit_glm
from .._maths.summary import FitSummary
from .._selection.base import MOST_CANDIDATES
from ..rules._coefficients import as_glm
from ..rules._data import Data
from ..rules._explain import explain
from ..rules._registry import sklearn_name

Evaluate = Callable[[Any, list[dict[str, Any]], Data], Outcome]


def take_columns(X: Array, columns: Array) -> Array:
    """Estimators need a column, so the empty subset gets one of zeros."""
    return X[:, columns] if len(columns) else np.zeros((len(X), 1))


def _last_step(build: Callable[[], Any]) -> Any:
    return build()[-1]


class PlainScorer:
    """Fits the estimator to each subset. The others must give its results."""

    #: The most subsets that are worth trying one and all.
    affordable = 512
    #: The most that may be asked for, and how many to score between progress reports.
    most, batch = 2**17, 2**17

    def __init__(
        self,
        estimator: Any,
        data: Data,
        terms: Sequence[Array],
        request: Request,
        evaluate: Evaluate,
    ) -> None:
        self.estimator, self.data, self.terms = estimator, data, terms
        self.request, self.evaluate = request, evaluate

    def columns(self, mask: Array) -> Array:
        return columns_of(self.terms, mask)

    def job(self) -> Job:
        return Job(clone(self.estimator), [], self.data, self.request)

    def subset(self, mask: Array) -> Data:
        return self.data.changed(X=take_columns(self.data.X, self.columns(mask)))

    def unfitted(self, mask: Array) -> Any:
        model = clone(self.estimator)
        if mask.any():
            return model
        if getattr(model, "solver", None) == "newton-cholesky":
            return model.set_params(solver="lbfgs")  # a column of zeros is singular
        if hasattr(model, "fit_intercept") or self.data.params.keys() - {
            "sample_weight"
        }:
            return model
        if is_classifier(model):
            return DummyClassifier()
        return DummyRegressor() if self.data.family(model) == Gaussian() else model

    def fit(self, mask: Array) -> Any:
        data = self.subset(mask)
        return fit_plainly(self.unfitted(mask), data.X, data.y, data.params)

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        """Score subsets; `centre` is one that all are a single step from."""
        empty = self.unfitted(np.zeros(1, bool))
        candidates = [
            {
                "columns__kw_args": {"columns": self.columns(mask)},
                **({} if mask.any() else {"model": empty}),
            }
            for mask in masks
        ]
        pipeline = Pipeline(
            [
                (
                    "columns",
                    FunctionTransformer(take_columns).set_output(transform="default"),
                ),
                ("model", self.estimator),
            ]
        )
        params = self.data.params
        if not get_config()["enable_metadata_routing"]:
            params = {f"model__{name}": value for name, value in params.items()}
        outcome = self.evaluate(pipeline, candidates, self.data.changed(params=params))
        outcome.builders = {
            i: partial(_last_step, build) for i, build in outcome.builders.items()
        }
        return outcome


class LeastSquaresScorer(PlainScorer):
    """Updates one factorisation, and fits no estimator."""

    affordable = 2**15
    most = batch = MOST_CANDIDATES

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.target, intercept = (
            self.data.target(self.estimator),
            self.estimator.fit_intercept,
        )
        self.centre = self.target.mean * intercept
        self.fits = SubsetFits(
            self.data.design(intercept), self.target.y - self.centre, self.terms
        )

    @cached_property
    def shell(self) -> Any:
        return self.job().shell()

    def summarise(self, squares: Array, rank: Array) -> FitSummary:
        target = self.target
        deviance = np.einsum("ijj->i", squares)
        return assemble(
            Gaussian.from_squares(target, deviance if target.y.ndim == 1 else squares),
            (rank + float(self.estimator.fit_intercept)) * target.n_outputs,
            Gaussian(),
            target,
            {"deviance": deviance},
            Description(),
        )

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        start = perf_counter()
        found = (
            self.fits.squares(masks)
            if centre is None
            else self.fits.one_step(centre, masks)
        )
        fits = self.summarise(*found)
        times = {"fit_time": (perf_counter() - start) / len(masks), "score_time": 0.0}
        return Outcome(np.arange(len(masks)), fits, times)

    def fit(self, mask: Array) -> Any:
        if not mask.any():
            return super().fit(mask)
        (coef, rank), columns = self.fits.coefficients(mask), self.columns(mask)
        singular = np.linalg.svd(
            self.fits.x[columns].T
            / np.where(scale := self.fits.scale[columns], scale, 1),
            compute_uv=False,
        )
        intercept = self.centre - self.fits.mean[columns] @ coef
        return _resized(self.shell, coef.T, intercept, rank_=rank, singular_=singular)


def _resized(shell: Any, coef: Array, intercept: Any, **attributes: Any) -> Any:
    width = coef.shape[-1]
    shell = member(
        shell, coef_=np.empty((*shell.coef_.shape[:-1], width)), n_features_in_=width
    )
    return linear_member(shell, coef, intercept, **attributes)


class WarmGLMScorer(PlainScorer):
    """Takes Newton steps from the previous subset's fit, to the estimator's optimum."""

    batch = 256

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.affordable = int(np.clip(2e7 / self.data.n_rows, 512, 4096))
        glm = as_glm(self.estimator, self.data)
        assert glm is not None
        self.glm = glm
        rows = [glm.y.argmin(), glm.y.argmax()]
        self.shell = self.job().shell(rows, solver="lbfgs", tol=1e30)

    def _fit(self, data: Data, start: Array | None) -> tuple[Any, Array]:
        coef, intercept, eta, n_iter = fit_glm(
            data.X, self.glm, self.estimator.fit_intercept, start
        )
        steps = np.full_like(self.shell.n_iter_, n_iter)[()]
        return _resized(self.shell, coef, intercept, n_iter_=steps), eta

    def fit(self, mask: Array) -> Any:
        return self._fit(self.subset(mask), None)[0]

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        outcomes, eta = (
            [],
            None if centre is None else self._fit(self.subset(centre), None)[1],
        )
        for index, mask in enumerate(masks):
            start, data = perf_counter(), self.subset(mask)
            model, latest = self._fit(data, eta)
            eta = latest if centre is None else eta
            times = {"fit_time": perf_counter() - start, "score_time": 0.0}
            fit = explain(model, data).summarise(self.request.needs)
            outcomes.append(Outcome(np.array([index]), fit, times))
        return merge(outcomes)


def scorer_for(
    estimator: Any,
    data: Data,
    terms: Sequence[Array],
    request: Request,
    evaluate: Evaluate,
) -> PlainScorer:
    """The quickest scorer that suits the estimator and the criteria."""
    arguments, settings = (estimator, data, terms, request, evaluate), data.settings
    if (
        not request.share_work
        or request.scorers
        or (settings.df, settings.family) != ("auto", "auto")
        or type(estimator) in settings.user_rules
        or data.params.keys() - {"sample_weight"}
        or getattr(estimator, "positive", False)
    ):
        return PlainScorer(*arguments)
    if sklearn_name(estimator) == "LinearRegression" and set(request.needs) <= {
        "deviance"
    }:
        return LeastSquaresScorer(*arguments)
    glm = as_glm(estimator, data)
    # A low max_iter stops the estimator short of the optimum, perhaps on purpose.
    if (
        glm
        and glm.link != "identity"
        and glm.is_whole_story
        and estimator.max_iter >= 100
    ):
        return WarmGLMScorer(*arguments)
    return PlainScorer(*arguments)
