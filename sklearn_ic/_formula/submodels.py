"""The terms of a formula, as a subset search chooses among them."""

from itertools import combinations, compress

import numpy as np

from .._linalg import Array
from .design import Coding
from .terms import Formula, Term, inputs_of, is_intercept, label_of, parse, text_of


def _factor_set(term: Term) -> frozenset[str]:
    return frozenset(f.expr for f in term.factors if f.eval_method.value != "literal")


class Submodels:
    """A submodel is a mask over the terms. Any intercept is in all of them."""

    def __init__(self, formula: Formula) -> None:
        self.terms = [term for term in formula if not is_intercept(term)]
        self.has_intercept = len(self.terms) < len(formula)
        self.names = list(map(label_of, self.terms))
        self._texts = list(map(text_of, self.terms))
        self._factors = list(map(_factor_set, self.terms))

    def needs(self) -> Array:
        """Marginality: an interaction enters only with the formula's terms within it."""
        return np.array(
            [[part <= whole for part in self._factors] for whole in self._factors]
        )

    def name_of(self, text: str) -> str:
        """The name of the term that `text` is, in any spelling; or else `text`."""
        given = [_factor_set(term) for term in parse(text) if not is_intercept(term)]
        is_known = len(given) == 1 and given[0] in self._factors
        return self.names[self._factors.index(given[0])] if is_known else text

    def formula(self, mask: Array) -> str:
        texts = ["0"] * (not self.has_intercept) + list(compress(self._texts, mask))
        return " + ".join(texts) or "1"

    def inputs(self, mask: Array, names: list[str]) -> list[str]:
        return inputs_of(compress(self.terms, mask), names)

    def positions(self, coding: Coding) -> list[Array]:
        """Each term's columns in the design of the whole formula."""
        indices = coding["terms"].term_indices
        return [
            np.array(indices[term], int) - self.has_intercept for term in self.terms
        ]

    def cut(self, coding: Coding, mask: Array, columns: Array) -> Coding:
        """A submodel's part of the whole formula's coding, if terms `keep_their_columns`."""
        spec, left_out, part = (
            coding["terms"],
            set(compress(self.terms, ~mask)),
            coding.copy(),
        )
        part["terms"] = spec.subset(
            [term for term in spec.formula if term not in left_out]
        )
        part["columns"] = [coding["columns"][j] for j in columns]
        return part

    def keep_their_columns(self, coding: Coding) -> bool:
        """Whether each term is coded in every submodel as it is in the whole formula.

        A term spans itself less any of its categorical factors. Two terms that span the
        same such margin code it once between them, unless it is a term of its own.
        """
        categorical = {factor.expr for factor in coding["terms"].factor_contrasts}
        own = {*self._factors, *[frozenset[str]()] * self.has_intercept}
        margins = [
            factors - set(dropped)
            for factors in self._factors
            for size in range(len(factors) + 1)
            for dropped in combinations(factors & categorical, size)
        ]
        implied = [margin for margin in margins if margin not in own]
        return len(set(implied)) == len(implied)
