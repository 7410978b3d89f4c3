"""The terms that a subset search chooses among: a table's columns, or a formula's terms."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._fit.columns import distinct_names, read_table
from .._fit.data import Data
from .._fit.parameters import deep_params
from .._fit.wrappers import innermost
from .._formula.design import formula_of, learn_coding, special_columns
from .._formula.submodels import Submodels
from .._linalg import Array
from .._selection.exploration import Task
from ..formula import FormulaRegressor
from .coding import encoder_for, subtable
from .formula_scorers import formula_scorer
from .restriction import refers_to_columns
from .scorers import PlainScorer, RestrictingScorer
from .shared_scorers import scorer_for


class Offer(ABC):
    """A subset is a mask over `names`."""

    names: list[str]
    #: Those of the columns of X.
    input_names: list[str]
    #: The rows, with the columns that subsets are taken from.
    data: Data

    @abstractmethod
    def needs(self) -> Array:
        """``needs[i, j]``: term i enters only with term j."""

    @abstractmethod
    def name_of(self, term: Any) -> str:
        """The usual spelling of a term that the user has written."""

    @abstractmethod
    def scorer(self) -> PlainScorer: ...

    @abstractmethod
    def support(self, mask: Array) -> Array:
        """Mark the columns of X that a subset's model reads."""

    @abstractmethod
    def all_columns(self) -> list[str]:
        """The names of the coded columns of all the terms."""

    def model(self, mask: Array, fitted: Any) -> Any:
        """What predicts from the user's X, given what the scorer has fitted."""
        return fitted

    def coded_names(self, mask: Array) -> list[str] | None:
        """Those of the columns that the scorer's fit gets, if they are not the user's."""
        return None


class ColumnOffer(Offer):
    """Terms that a `TermEncoder` builds."""

    def __init__(self, estimator: Any, terms: Any, task: Task) -> None:
        self.estimator, self.task = estimator, task
        self.encoder = encoder_for(estimator, terms, task.data)
        self.names, self.input_names = list(self.encoder.terms_), self.encoder.names_

    @cached_property
    def data(self) -> Data:  # type: ignore[override]
        return self.task.data.changed(X=self.encoder.transform(self.task.data.X))

    def all_columns(self) -> list[str]:
        return list(self.encoder.get_feature_names_out())

    def _encoder_of(self, mask: Array) -> Any:
        return self.encoder._only(list(compress(self.names, mask)))

    def needs(self) -> Array:
        return self.encoder._needs()

    def name_of(self, term: Any) -> str:
        return self.encoder._label(self.encoder._product(term))

    def scorer(self) -> PlainScorer:
        encoder, data, given = self.encoder, self.data, self.task.data
        arguments = (self.estimator, data, encoder._positions(), self.task)
        if encoder.passthrough is None and not refers_to_columns(self.estimator):
            return scorer_for(*arguments)
        return RestrictingScorer(subtable(encoder, data.X, given), *arguments)

    def support(self, mask: Array) -> Array:
        return np.isin(
            np.arange(len(self.input_names)), self._encoder_of(mask).inputs()
        )

    def model(self, mask: Array, fitted: Any) -> Pipeline:
        return Pipeline([("terms", self._encoder_of(mask)), ("model", fitted)])

    def coded_names(self, mask: Array) -> list[str]:
        return (
            list(self._encoder_of(mask).get_feature_names_out()) if mask.any() else []
        )


class FormulaOffer(Offer):
    """The terms of a `FormulaRegressor`, which may be inside the estimator."""

    def __init__(self, estimator: Any, regressor: FormulaRegressor, task: Task) -> None:
        self.estimator, self.regressor, self.task = estimator, regressor, task
        self.input_names = distinct_names(read_table(task.data.X))
        self.submodels = Submodels(formula_of(regressor, self.input_names))
        self.names = self.submodels.names
        self.data = task.data

    def all_columns(self) -> list[str]:
        if hasattr(self.estimator, "steps"):
            return []
        return learn_coding(self.regressor, self.data.X)[0]["columns"]

    def needs(self) -> Array:
        return self.submodels.needs()

    def name_of(self, term: Any) -> str:
        return self.submodels.name_of(str(term))

    def scorer(self) -> PlainScorer:
        paths = (
            k for k, v in deep_params(self.estimator).items() if v is self.regressor
        )
        parameter = next((f"{path}__formula" for path in paths), "formula")
        return formula_scorer(self.estimator, self.submodels, parameter, self.task)

    def support(self, mask: Array) -> Array:
        names = self.input_names
        if hasattr(self.estimator, "steps"):  # its earlier steps read every column
            return np.ones(len(names), bool)
        used = self.submodels.inputs(mask, names) + special_columns(
            self.regressor, names
        )
        return np.array([name in used for name in names])


def offer_of(estimator: Any, terms: Any, task: Task) -> Offer:
    inner, *others = innermost(estimator)
    # With no formula, a pipeline's last step takes whichever columns reach it.
    if (
        others
        or not isinstance(inner, FormulaRegressor)
        or (inner.formula is None and hasattr(estimator, "steps"))
    ):
        return ColumnOffer(estimator, terms, task)
    if terms is not None:
        raise ValueError("The formula lists the terms on offer; leave out terms=.")
    return FormulaOffer(estimator, inner, task)
