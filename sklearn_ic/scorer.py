"""The criteria of one fitted model, as a record or through a scorer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._evaluation import Outcome
from ._fit.common_loss import race_families
from ._fit.data import Data, Settings
from ._fit.resampling import Resampling
from ._fit.status import MAX_DF_PER_ROW, Tier, statuses
from ._fit.summary import take
from ._fit.wrappers import innermost
from ._selection.cv import read_cv
from ._selection.entries import entry_name, read_one
from ._selection.exploration import EstimatorExploration
from ._selection.fitted import FittedModels, unwrapped
from ._selection.scoring import Scoring
from ._selection.stated import StatedModels, lacks_refits
from .criteria import CLASSICAL, Criterion
from .criteria._relative import check_can_score_one_model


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
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    family: Any = "auto",
    df: Any = "auto",
    weight_type: str = "auto",
) -> InformationCriteria:
    """Compute the log-likelihood, df, AIC, AICc, BIC and HQIC of a fitted model.

    The conventions are R's: the log-likelihood keeps its constants, and k counts
    each estimated variance. ``AIC = -2 LL + 2 k`` and ``BIC = -2 LL + k ln n``.
    Where no formula gives k, it comes from copies of the model: one fitted to these
    rows, and five without some of them.

    Parameters
    ----------
    fitted : object
        A fitted estimator or pipeline, a statsmodels result, or an object whose class
        has a rule from :func:`register`. It is not changed.
    X, y : array-like, optional
        The rows that it was fitted on. Leave out `y` for a density. A statsmodels
        result needs neither, and is checked against any that is given.
    sample_weight : array-like, optional
        The weights that its last step was fitted with.
    fit_params : dict, optional
        Any further arguments that its ``fit`` was given, such as an offset.
    family, df, weight_type : default="auto"
        As for :class:`ICSearchCV`. Of the arguments after `y`, a statsmodels result
        takes only `df`, as a number or a callable.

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
    data = Data(
        X, y, fit_params or {}, Settings(family, df, weight_type), sample_weight
    )
    models = StatedModels if lacks_refits([fitted], data) else FittedModels
    fits = models([fitted], [data], Scoring.read("aic", True)).outcome().fits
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
    """A scorer that returns minus a criterion. :func:`make_ic_scorer` makes one.

    A fitted search's ``scorer_`` is one too. Given the winner, the training rows and
    any `sample_weight`, `groups` and other `fit_params`, it returns ``best_score_``.
    """

    criterion: Criterion | str
    family: Any = "auto"
    df: Any = "auto"
    weight_type: str = "auto"
    random_state: int = 0
    #: How the search held out rows, and how many refits judged its winner.
    cv: Any = None
    needs_groups: bool = False
    n_refits: int = 0
    #: The terms that a subset search chose among; None for any other search.
    offered_terms: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return entry_name(self.criterion)

    @property
    def bare_criterion(self) -> Criterion | str | None:
        """The criterion, if a search can use it in place of calling this scorer."""
        return self.criterion if self == ICScorer(self.criterion) else None

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        fit_params: Mapping[str, Any] | None = None,
    ) -> float:
        if isinstance(self.criterion, Criterion):
            check_can_score_one_model(self.criterion)
        if self.needs_groups and groups is None:
            raise ValueError(
                "This scorer comes from a search that held out whole groups; pass groups=."
            )
        settings = Settings(self.family, self.df, self.weight_type, self.random_state)
        data = Data(X, y, fit_params or {}, settings, sample_weight)
        model, scoring = unwrapped(estimator), Scoring.read(self.criterion, True)
        if lacks_refits([model], data):
            has_cv = self.cv is not None or groups is not None
            stated = StatedModels([model], [data], scoring, asks_for_splits=has_cv)
            return _score(stated.scoring, stated.outcome())
        size: dict[str, Any] = {}
        if self.offered_terms is not None:
            # A subset search codes its terms once, and scores the model that follows.
            coder = getattr(model, "named_steps", {}).get("terms", innermost(model)[0])
            if hasattr(coder, "terms_"):
                if hasattr(coder, "transform"):
                    model, data = model[-1], data.changed(X=model[:-1].transform(X))
                size["n_offered"] = np.array([len(self.offered_terms)])
                size["n_chosen"] = np.array(
                    [len({*coder.terms_} & {*self.offered_terms})]
                )
        scheme = read_cv(self.cv, {"groups": groups}, model, data, scoring)
        resampling = Resampling(scheme, model, data)
        scoring = scoring.with_default(None, resampling.is_exchangeable)
        request = scoring.request(resampling, {}, False, raise_errors=True)
        outcome = FittedModels([model], [data], scoring, request).outcome(self.n_refits)
        outcome.fits = replace(outcome.fits, **size)
        return _score(scoring, outcome)


def _score(scoring: Scoring, outcome: Outcome) -> float:
    _, ranking = scoring.rank(outcome)["score"]
    return -float(ranking.values[0]) if ranking.tier[0] == Tier.ELIGIBLE else -np.inf


def scorer_of_search(
    criterion: Criterion, explored: EstimatorExploration, best: int, cv: Any
) -> ICScorer:
    """The scorer that gives row `best` of a search its value under this criterion."""
    fits, settings = explored.outcome.fits, explored.data.settings
    is_refitted = fits.holdout_method[best] == "refit"
    family, own = settings.family, fits.predictions[best]
    if criterion.uses_holdout and is_refitted and own is not None:
        # A race judges all its entrants by one loss, which need not be the winner's own.
        rivals = filter(None, fits.predictions[fits.n_refits > 0])
        common = race_families([own, *rivals])[0]
        family = family if common == own.family else common
    return ICScorer(
        criterion.given(criterion.shared_columns(fits)),
        family,
        settings.df,
        settings.weight_type,
        settings.seed,
        cv,
        explored.request.resampling.scheme.groups is not None,
        int(fits.n_refits[best] * is_refitted),
        explored.offered_terms,
    )


def with_stored_constants(scorer: Any, results: Mapping[str, Any]) -> Any:
    """Up to stored format 3, a search kept Cp's variance and c-hat only in its table."""
    if isinstance(scorer, dict):
        return {key: with_stored_constants(one, results) for key, one in scorer.items()}
    if not (isinstance(scorer, ICScorer) and isinstance(scorer.criterion, Criterion)):
        return scorer
    first_row = {name: column[0] for name, column in results.items()}
    return replace(scorer, criterion=scorer.criterion.given(first_row))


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
        The criterion, whose negative is the score. "cp", "qaic" and "qaicc" take a
        constant from the largest candidate, so by name they work only as the `scoring`
        of this package's searches. Elsewhere give the constant, as in
        ``criteria.Cp(variance=2.5)``.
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
