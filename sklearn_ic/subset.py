"""The search for the best subset of terms."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import TransformerTags, check_scalar
from sklearn.utils.validation import check_is_fitted

from ._fit.columns import (
    as_array,
    in_order,
    is_frame,
    select,
    table_like,
)
from ._fit.data import Data
from ._linalg import Array
from ._selection.base import BaseICSearch
from ._selection.delegation import Delegating
from ._selection.exploration import Exploration, Task
from ._selection.inputs import check_data
from ._subsets.coding import takes_nan
from ._subsets.default import subset_default
from ._subsets.exploration import SubsetExploration
from ._subsets.offers import Offer, offer_of
from ._subsets.space import Space
from ._subsets.strategies import STRATEGIES
from .criteria import Criterion

#: A greedy step scores one subset a term, and keeps one byte a term for each.
MAX_TERMS = 5000


class ICSubsetSearch(SelectorMixin, Delegating, BaseICSearch):
    """Choose a model's terms by an information criterion.

    It predicts with the chosen model, and as a feature selector it keeps the
    columns that the chosen terms use. By default a linear model is judged by
    ``-2 LL + (2 k + S) n / (n - k - 1)``, which is AICc with the search term
    ``S = 2 ln C(p, min(s, ceil(p / 2)))`` for s of p terms. That allows for
    overdispersed counts and for sampling weights. Other models are judged by their
    held-out deviance plus S.

    Parameters
    ----------
    estimator : estimator
        A regressor or classifier. One that encodes or imputes for itself gets the
        subset's own columns, and its references to columns are cut down to them. Of a
        :class:`FormulaRegressor`, the candidates are the submodels of its formula, in
        which an interaction enters only with the formula's terms within it.
    terms : list or dict, optional
        The terms on offer, at most 5,000. By default each column that the estimator
        reads is one. A text or categorical column enters whole, coded against its
        first level unless the estimator takes it as it is. A term is a column's name
        or position, a power ``"a^2"``, an interaction ``"a:b"``, or a list of these
        that enter together. A dict gives the terms names. A power or interaction
        enters only with its parts, which are added if missing. The columns of an
        array are named ``x0``, ``x1`` and so on.
    keep : list, default=()
        The terms that every candidate has.
    max_terms : int, optional
        The most terms in a candidate, those in `keep` included.
    strategy : str, default="auto"
        "exhaustive" lists every subset. "branch_and_bound" finds the best
        least-squares subset without doing so. "forward" and "backward" take the
        best single step until none helps; "stepwise" steps both ways, from both
        ends. "auto" is the first of "exhaustive", "branch_and_bound" and
        "stepwise" that is affordable.
    scoring : str, Criterion, callable, list or dict, default="auto"
        As for :class:`ICSearchCV`, but "auto" is "extended_aicc" for linear models, GLMs
        and discriminant analysis, and "extended_loo" for other models and dependent rows.
    cv, return_train_score, family, df, weight_type, share_work, n_jobs
        As for :class:`ICSearchCV`.
    refit, verbose, pre_dispatch, error_score, random_state
        As for :class:`ICSearchCV`.

    Attributes
    ----------
    best_terms_ : list of str
        The chosen terms.
    best_estimator_ : estimator
        A pipeline of a :class:`~sklearn_ic.terms.TermEncoder` and the fitted estimator;
        or the :class:`FormulaRegressor` with the chosen formula.
    term_weights_ : dict
        Each term's summed weight over the subsets in ``cv_results_``.
    is_optimal_ : bool
        Whether the choice is proven best by the deciding criterion. It is not if a
        subset was skipped, failed to fit, or left a race of refits early.
    input_names_ : list of str
        The names by which terms refer to the input columns.
    strategy_ : str
        The strategy that was used.
    paths_ : dict
        The rows that a greedy search passed through, from "empty" and from "full".
    cv_results_ : dict
        As for :class:`ICSearchCV`, with each subset under ``"terms"``. The other
        attributes of that class are set too.

    References
    ----------
    Hurvich and Tsai (1989), Biometrika 76, 297-307.
    Chen and Chen (2008), Biometrika 95, 759-771.
    Furnival and Wilson (1974), Technometrics 16, 499-511.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ICSubsetSearch(LinearRegression(), scoring="bic").fit(X, y).best_terms_
    ['sex', 'bmi', 'bp', 's3', 's5']
    """

    terms: Any
    keep: Any
    max_terms: int | None
    strategy: str
    support_: Array
    #: Searches that were stored by earlier releases have none.
    input_names_: list[str] | None = None

    def __init__(
        self,
        estimator: Any,
        *,
        terms: Any = None,
        keep: Any = (),
        max_terms: int | None = None,
        strategy: str = "auto",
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

    def _default_criterion(self, data: Data) -> Criterion:
        return subset_default(self.estimator, data)

    def fit(self, X: Any, y: Any, **params: Any) -> ICSubsetSearch:
        """Search the subsets of terms.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame
            The inputs. The columns that terms use may have missing values only if the
            estimator takes them.
        y : array-like
            The target.
        **params
            Passed to the estimator's ``fit``, such as `sample_weight`. ``groups`` is
            as for :class:`ICSearchCV`.

        Returns
        -------
        self
        """
        self._search(X, y, params)
        return self

    def _explore(self, task: Task) -> Exploration:
        if self.strategy not in STRATEGIES:
            raise ValueError(
                f"strategy must be one of {STRATEGIES}; got {self.strategy!r}."
            )
        if not (is_regressor(self.estimator) or is_classifier(self.estimator)):
            raise TypeError(
                "ICSubsetSearch needs a regressor or a classifier: the densities of "
                "different columns cannot be compared."
            )
        check_data(self.estimator, task.data)
        offer = offer_of(self.estimator, self.terms, task)
        strategy = self.strategy
        if (
            self.share_work
            and not task.request.share_work
            and strategy == "branch_and_bound"
        ):
            # A real fit disagreed with the factorisation that it needs.
            strategy = "auto"
        return SubsetExploration(
            self.estimator, offer, self._space(offer), strategy, task
        )

    def _space(self, offer: Offer) -> Space:
        names = offer.names
        if not 0 < len(names) <= MAX_TERMS:
            raise ValueError(
                f"There are {len(names):,} terms; a subset search takes from 1 to "
                f"{MAX_TERMS:,}. For more, search a lasso with ICSearchCV."
            )
        needs, kept = offer.needs(), np.zeros(len(names), bool)
        for term in [self.keep] if isinstance(self.keep, str) else self.keep:
            name = str(term) if str(term) in names else offer.name_of(term)
            if name not in names:
                raise ValueError(
                    f"keep names {term!r}, which is not one of the terms {names[:20]}."
                )
            kept |= needs[names.index(name)]
        if self.max_terms is None:
            return Space(needs, kept, len(names))
        check_scalar(self.max_terms, "max_terms", Integral, min_val=0)
        if self.max_terms < kept.sum():
            raise ValueError(
                f"max_terms is {self.max_terms}, but keep forces {kept.sum()} terms in."
            )
        return Space(needs, kept, int(self.max_terms))

    def transform(self, X: Any) -> Any:
        """Return the input columns that the chosen terms use, as they are."""
        check_is_fitted(self)
        if not is_frame(X):
            return super().transform(X)
        # scikit-learn converts the whole frame, dropped columns included. So it gets
        # zeros, to check the names and to show what `set_output` asks for.
        head = X.head(1)
        zeros = table_like(head, list(X.columns), [np.zeros(len(head))] * X.shape[1])
        keeps_frame = type(super().transform(zeros)) is type(X)
        X = in_order(X, self.input_names_) if self.input_names_ else X
        chosen = select(X, self.get_support(indices=True))
        return chosen if keeps_frame else as_array(chosen)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = takes_nan(self.estimator)
        return tags
