"""Searches over an estimator's parameters."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import check_scalar

from ._evaluation import Evaluation, RefitHistory
from ._fit.data import Data
from ._fit.fitting import configured
from ._fit.registry import entry_of
from ._inference.linear import FinalFit
from ._linalg import Array
from ._selection.base import MAX_CANDIDATES, BaseICSearch
from ._selection.delegation import Delegating
from ._selection.exploration import EstimatorExploration, Exploration, Task
from ._selection.holdouts import completed
from ._selection.inputs import check_data
from ._selection.nesting import flag_local_optima


class _GridExploration(EstimatorExploration):
    def __init__(
        self, estimator: Any, candidates: list[dict[str, Any]], task: Task
    ) -> None:
        self.candidates, self.data, self.request = candidates, task.data, task.request
        self.evaluation = Evaluation(
            estimator, candidates, task.data, task.request, task.workers
        )
        task.progress.begin(len(candidates), candidates)
        outcome = self.evaluation.fit_all(task.progress)
        self.history = RefitHistory(
            self.evaluation,
            outcome.fits,
            self.request.resampling,
            task.progress.refitting,
        )
        self.outcome = completed(outcome, self.history, task.scoring, self.request)
        flag_local_optima(estimator, candidates, self.outcome.fits)

    def model(self, index: int) -> Any:
        if index not in self.outcome.models:
            self.outcome.models[index] = self.evaluation.fit(index)
        return self.outcome.models[index]

    def scored_fit(self, index: int) -> tuple[Any, Data]:
        return self.model(index), self.data

    def history_of(self, indices: Array) -> tuple[RefitHistory, Array]:
        return self.history, indices

    @cached_property
    def _shares_all_steps(self) -> bool:
        return self.has_one_transform(np.arange(len(self.candidates)))

    def final_fit(self, index: int) -> FinalFit:
        fit = super().final_fit(index)
        if not (self._shares_all_steps and entry_of(fit.model[-1]).link):
            return fit
        # The search has kept the one output of those steps, and its Gram matrix.
        return fit._replace(last_inputs=self.evaluation.last_inputs(index))

    def has_one_transform(self, indices: Array) -> bool:
        steps = getattr(self.evaluation.estimator, "steps", None)
        names = {name for index in indices for name in self.candidates[index]}
        return bool(
            steps and all(name.startswith(f"{steps[-1][0]}__") for name in names)
        )


def _varies_poisson_splits(candidates: list[dict[str, Any]]) -> bool:
    """Whether a tree's "poisson" criterion is tried beside another.

    Their likelihoods cannot be compared. Either way the tree estimates the centre of y,
    so the normal likelihood serves both.
    """
    names = {
        name for params in candidates for name in params if name.endswith("criterion")
    }
    return any(
        len({params.get(name) == "poisson" for params in candidates}) > 1
        for name in names
    )


class _ParameterSearch(Delegating, BaseICSearch):
    def _candidates(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit each candidate on all the rows, and rank them.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame
            The inputs, which reach the estimator as they are.
        y : array-like, optional
            The target; None for a density.
        **params
            Passed to the estimator's ``fit``, by name or by metadata routing. The
            likelihood uses the sample weights that the last step receives. ``groups``
            goes to the splitter; without one, whole groups are left out.

        Returns
        -------
        self
        """
        self._search(X, y, params)
        return self

    def _explore(self, task: Task) -> Exploration:
        candidates, data = self._candidates(), task.data
        if not candidates:
            raise ValueError("No fits were performed: there are no candidates.")
        # A grid may replace the last step, and with it the kind of model.
        swaps = (
            hasattr(self.estimator, "steps")
            and self.estimator.steps[-1][0] in candidates[0]
        )
        first = configured(self.estimator, candidates[0]) if swaps else self.estimator
        settings = replace(data.settings, ranks_by_df=bool(task.scoring.on_all_rows))
        if settings.family == "auto" and _varies_poisson_splits(candidates):
            settings = replace(settings, family="gaussian")
        data = replace(data, settings=settings)
        task = replace(task, data=data)
        check_data(first, data)
        return _GridExploration(self.estimator, candidates, task.on(first, data))


class ICSearchCV(_ParameterSearch):
    """Search a grid of parameters, ranking by an information criterion.

    It takes the place of :class:`~sklearn.model_selection.GridSearchCV`, but fits
    each candidate on all the rows. A criterion such as ``AIC = -2 LL + 2 k`` prices
    overfitting through the effective degrees of freedom k. The default ranks by the
    likelihood of held-out rows: in closed form where the model has one, and otherwise
    from refits, which go only to the candidates that could still win.

    Parameters
    ----------
    estimator : estimator
        A predictor, a density or a pipeline that ends in one. It is not changed.
    param_grid : dict or list of dict
        Parameter names with their values: at most 1,000,000 candidates.
    scoring : str, Criterion, callable, list or dict, default="auto"
        A name from :mod:`sklearn_ic.criteria` in any letter case, a criterion
        object, a scikit-learn metric's name or scorer, a callable
        ``scorer(estimator, X, y)`` for which greater is better, or several of these.
        Metrics are measured on held-out rows, as are callables if `cv` or ``groups``
        is given. ``"auto"`` is "aicc_loo" if all candidates are linear smoothers,
        "cautious_loo" if all are logistic or Poisson, "bic" if all are parametric
        densities, "aicc" if all are a :class:`FormulaRegressor` ("qaicc" if these are all
        of Poisson or binomial counts), and otherwise "loo". ``"vote"`` is the majority
        of AIC, BIC and HQIC.
    cv : int, splitter or iterable of splits, optional
        None, an integer or a splitter that shuffles single rows says that the rows
        are exchangeable: closed forms leave out each row, and refits that share of
        the rows, by default a fifth. Any other splits are followed exactly. Then
        ``"auto"`` is "loo", and other criteria are refused.
    return_train_score : bool, default=False
        Whether ``cv_results_`` also scores the training rows: those of each given
        split, or else all the rows.
    family : str, float or callable, default="auto"
        The likelihood: "gaussian", "poisson", "gamma", "inverse_gaussian",
        "laplace", "huber", "categorical", a Tweedie power, an object from
        :mod:`sklearn_ic.families`, or a callable ``(y, prediction)`` that returns each
        row's log-likelihood. By default it follows each estimator's loss.
    df : str, float or callable, default="auto"
        k, dispersion included, as a number or a callable ``(estimator, X, y)``;
        "perturbation" for Ye's estimate from 100 refits; or "nonzero" to count
        coefficients. By default each estimator's own formula gives it, or else the
        gap between the held-out and the training loss.
    weight_type : {"auto", "frequency", "precision"}, default="auto"
        Whether a sample weight counts repeated rows or divides the dispersion.
        ``"auto"`` reads whole numbers as frequencies where the rows could be repeats:
        small counts, or a table of discrete values.
    share_work : bool, default=True
        Whether candidates may share decompositions and earlier pipeline steps.
    n_jobs : int, optional
        The number of joblib workers.
    refit : bool, str or callable, default=True
        Whether to keep the best model. With several scorers, the name of the one
        that decides or ``"vote"``; or a callable from ``cv_results_`` to an index.
    verbose : int, default=0
        1 prints progress and the time left; 2 also prints each candidate.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues ahead.
    error_score : float or "raise", default=nan
        The score shown for a failed fit. Such a fit is never chosen.
    random_state : int, RandomState or None, default=0
        Seeds the rows that refits leave out, and the fits of any estimator whose own
        `random_state` is None.

    Attributes
    ----------
    cv_results_ : dict
        GridSearchCV's columns. A criterion's score is its negative, and a metric's
        ``std_test_`` is its standard error. Beside them stand
        ``aic``, ``aicc``, ``bic``, ``hqic``, any other
        criterion in use, ``log_likelihood``, ``df``, ``df_method``, ``n_obs``,
        ``holdout_method``, ``n_refits``, ``status`` and ``reason``; and the deciding
        criterion's ``rank``, ``delta`` and ``weight``. A deciding metric has no
        weights, and adds ``delta_se``, the standard error of ``delta``.
    best_estimator_ : estimator
        The winner, fitted on all the rows.
    best_index_, best_params_, best_score_
        Its row, its parameters, and its metric or minus its criterion.
    criterion_ : str
        The column of the deciding criterion or metric, in which an error is positive.
    metric_key_ : str or None
        If a held-out metric decides, its key, as in ``mean_test_<key>``.
    holdout_unit_ : {"rows", "groups", "splits"}
        What was held out: exchangeable rows, whole groups, or the given splits.
    winners_ : dict
        The best row under each of "aic", "bic" and "hqic".
    c_hat_ : float or None
        The overdispersion that the deciding criterion used; None if it used none.
    remarks_ : list of str
        The notes of ``summary()`` on how the likelihood was formed.
    weight_type_ : str
        How the sample weights were read.
    scorer_, multimetric_, n_splits_, refit_time_
        As in GridSearchCV.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 7.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ICSearchCV(Ridge(), {"alpha": [0.1, 1, 10]}).fit(X, y).best_params_
    {'alpha': 0.1}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = "auto",
        cv: Any = None,
        return_train_score: bool = False,
        family: Any = "auto",
        df: Any = "auto",
        weight_type: str = "auto",
        share_work: bool = True,
        n_jobs: int | None = None,
        refit: Any = True,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _candidates(self) -> list[dict[str, Any]]:
        grid = ParameterGrid(self.param_grid)
        parts = (
            [self.param_grid]
            if isinstance(self.param_grid, Mapping)
            else self.param_grid
        )
        size = sum(prod(map(len, part.values())) for part in parts)
        if size > MAX_CANDIDATES:
            raise ValueError(
                f"The grid has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
                "Use RandomizedICSearchCV to try a sample of them."
            )
        return list(iter(grid))


class RandomizedICSearchCV(_ParameterSearch):
    """Search a random sample of parameters, ranking by an information criterion.

    It takes the place of :class:`~sklearn.model_selection.RandomizedSearchCV`, and
    has the attributes of :class:`ICSearchCV`.

    Parameters
    ----------
    estimator : estimator
        A predictor, a density or a pipeline that ends in one.
    param_distributions : dict or list of dict
        Parameter names with lists of values, or distributions that have ``rvs``.
    n_iter : int, default=10
        The number of candidates, at most 1,000,000.
    scoring, cv, return_train_score, family, df, weight_type, share_work, n_jobs
        As for :class:`ICSearchCV`.
    refit, verbose, pre_dispatch, error_score
        As for :class:`ICSearchCV`.
    random_state : int, RandomState or None, default=0
        Seeds the choice of candidates, and all that it seeds in :class:`ICSearchCV`.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = "auto",
        cv: Any = None,
        return_train_score: bool = False,
        family: Any = "auto",
        df: Any = "auto",
        weight_type: str = "auto",
        share_work: bool = True,
        n_jobs: int | None = None,
        refit: Any = True,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _candidates(self) -> list[dict[str, Any]]:
        check_scalar(self.n_iter, "n_iter", Integral, min_val=1, max_val=MAX_CANDIDATES)
        sampler = ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
        return list(iter(sampler))
