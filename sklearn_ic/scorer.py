"""The criteria of one fitted model, as a record or through a scorer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._fit.data import Data, Settings
from ._fit.status import MAX_DF_PER_ROW, Tier, statuses
from ._fit.summary import take
from ._selection.entries import read_one
from ._selection.fitted import FittedModels
from ._selection.scoring import Scoring
from .criteria import CLASSICAL, Criterion


@dataclass(frozen=True)
class InformationCriteria:
    """The classical criteria of one fitted model. Lower is better.

    Attributes
    ----------
    log_likelihood, df, n_obs : float
        LL, k and n of the formulas.
    aic, aicc, bic, hqic : float
        See :mod:`sklearn_ic.criteria`.
    status, reason : str
        ``"ok"`` or a word for what is wrong with the fit, and a sentence on it.
    df_method : {"exact", "estimated", "given"}
        How `df` was found.
    weight_type : {"frequency", "precision"}
        How the sample weights were read.
    """

    log_likelihood: float
    df: float
    n_obs: float
    aic: float
    aicc: float
    bic: float
    hqic: float
    status: str
    reason: str
    df_method: str
    weight_type: str


def information_criteria(
    fitted: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    family: Any = "auto",
    df: Any = "auto",
    weight_type: str = "auto",
) -> InformationCriteria:
    """Compute the log-likelihood, df, AIC, AICc, BIC and HQIC of a fitted model.

    The conventions are R's: the log-likelihood keeps its constants, and k counts
    each estimated variance. ``AIC = -2 LL + 2 k`` and ``BIC = -2 LL + k ln n``.
    Where no formula gives k, a copy of the model is refitted five times.

    Parameters
    ----------
    fitted : estimator
        A fitted estimator or pipeline. It is not changed.
    X, y : array-like
        The rows that it was fitted on. Leave out `y` for a density.
    sample_weight : array-like, optional
        The weights that its last step was fitted with.
    family, df, weight_type : default="auto"
        As for :class:`ICSearchCV`.

    Returns
    -------
    InformationCriteria

    References
    ----------
    Burnham and Anderson (2002), Model Selection and Multimodel Inference.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[1], [2], [3], [4], [5]], [1.2, 1.9, 3.4, 3.9, 5.8]
    >>> information_criteria(LinearRegression().fit(X, y), X, y).df
    3.0
    """
    data = Data(X, y, {}, Settings(family, df, weight_type), sample_weight)
    fits = FittedModels([fitted], [data], Scoring.read("aic", True)).outcome().fits
    fit, ((status,), (reason,)) = take(fits, 0), statuses(fits, MAX_DF_PER_ROW)
    numbers = fit.log_likelihood, fit.df, fit.n_obs, *(c(fit) for c in CLASSICAL)
    log_likelihood, df, n_obs, aic, aicc, bic, hqic = map(float, numbers)
    return InformationCriteria(
        log_likelihood,
        df,
        n_obs,
        aic,
        aicc,
        bic,
        hqic,
        status,
        reason,
        fit.df_method,
        fit.weight_type,
    )


@dataclass(frozen=True)
class ICScorer:
    """A scorer that returns minus a criterion. :func:`make_ic_scorer` makes one."""

    criterion: Criterion | str
    family: Any = "auto"
    df: Any = "auto"
    weight_type: str = "auto"
    random_state: int = 0

    @property
    def name(self) -> str:
        return (
            self.criterion if isinstance(self.criterion, str) else self.criterion.name
        )

    @property
    def bare_criterion(self) -> Criterion | str | None:
        """The criterion, if a search can use it in place of calling this scorer."""
        return self.criterion if self == ICScorer(self.criterion) else None

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None
    ) -> float:
        settings = Settings(self.family, self.df, self.weight_type, self.random_state)
        scoring = Scoring.read(self.criterion, True)
        data = Data(X, y, {}, settings, sample_weight)
        _, ranking = scoring.rank(FittedModels([estimator], [data], scoring).outcome())[
            "score"
        ]
        return (
            -float(ranking.values[0]) if ranking.tier[0] == Tier.ELIGIBLE else -np.inf
        )


def make_ic_scorer(
    criterion: Any = "auto",
    *,
    family: Any = "auto",
    df: Any = "auto",
    weight_type: str = "auto",
) -> ICScorer:
    """Make a scorer, ``scorer(estimator, X, y)``, for which greater is better.

    Call it on the rows that the estimator was fitted on. A criterion already
    prices overfitting, so it has no meaning on held-out rows.

    Parameters
    ----------
    criterion : str or Criterion, default="auto"
        The criterion, whose negative is the score.
    family, df, weight_type : default="auto"
        As for :class:`ICSearchCV`.

    Returns
    -------
    ICScorer
        It gives -inf for a fit that its criterion sets aside.
    """
    given, criterion = criterion, read_one(criterion)
    if not isinstance(criterion, Criterion | str):
        raise TypeError(
            f"criterion must be the name of a criterion, or a Criterion; got {given!r}."
        )
    Settings(family, df, weight_type)
    return ICScorer(criterion, family, df, weight_type)
