"""Terms of a model: columns, factors, powers, interactions and groups of these."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import reduce
from itertools import product
from math import prod
from numbers import Integral
from typing import Any
from urllib.parse import quote

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._fit.columns import (
    Column,
    check_size,
    distinct_names,
    in_order,
    is_frame,
    read_columns,
    read_table,
    refuse_missing,
    table_like,
)
from ._linalg import Array
from ._subsets.restriction import NO_ORIGIN

#: A product of input columns, as sorted (column, power) pairs.
Product = tuple[tuple[int, int], ...]


class TermEncoder(TransformerMixin, BaseEstimator):
    """Build the numeric columns of a model's terms.

    A text or categorical column becomes indicators of all its levels but the first.
    :class:`~sklearn_ic.ICSubsetSearch` puts one in front of the model it chooses.

    Parameters
    ----------
    terms : list or dict, optional
        As for :class:`~sklearn_ic.ICSubsetSearch`. By default, one for each column.
    passthrough : list of str, optional
        The columns to pass on as they are, for an estimator that encodes or imputes
        for itself. If it is given, even empty, a data frame stays a data frame.
    allow_nan : bool, default=False
        Whether missing values are passed on, as NaN in each column made from them.

    Attributes
    ----------
    terms_ : dict
        Each term's name, with its products of (column, power) pairs.
    offered_ : list of int
        The input columns of all the terms that a search was offered.
    levels_ : dict
        The levels of each coded categorical column, by position.
    """

    #: Tells the pipeline rule that this step needs no test for following y.
    ignores_y = True

    # For encoders that were stored before there were these parameters.
    passthrough: Sequence[str] | None = None
    allow_nan = False

    def __init__(
        self,
        terms: Any = None,
        *,
        passthrough: Sequence[str] | None = None,
        allow_nan: bool = False,
    ) -> None:
        self.terms, self.passthrough, self.allow_nan = terms, passthrough, allow_nan

    def fit(self, X: Any, y: Any = None) -> TermEncoder:
        """Read the terms, and the levels of the categorical columns."""
        table = read_table(X)
        validate_data(self, X, skip_check_array=True)
        columns = read_columns(table)
        self.names_ = distinct_names(table)
        self.terms_ = self._parse()
        self.offered_ = self.inputs()
        self._refuse_missing(columns, self.offered_)
        coded = [powers for powers in self._products() if not self._is_passed(powers)]
        self.levels_: dict[int, list[Any]] = {}
        for j, power in sorted({pair for powers in coded for pair in powers}):
            if columns[j].is_factor:
                if power > 1:
                    raise ValueError(
                        f"The categorical column {self.names_[j]!r} has no powers."
                    )
                columns[j].refuse_identifier()
                self.levels_[j] = columns[j].levels
        check_size(len(table), sum(map(self._width, coded)))
        return self

    def transform(self, X: Any) -> Any:
        """Return the terms' columns; with no terms, one column of zeros."""
        check_is_fitted(self)
        table = read_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        table = in_order(table, self.names_)
        columns, products = read_columns(table), self._products()
        # scikit-learn's checks want an array to be finite even where it is not used.
        self._refuse_missing(columns, self.inputs() if is_frame(X) else self.offered_)
        if not products:
            return np.zeros((len(table), 1))
        if self.passthrough is not None:
            parts = [
                part for powers in products for part in self._parts(powers, columns)
            ]
            return table_like(table, list(self.get_feature_names_out()), parts)
        ends = np.cumsum([self._width(powers) for powers in products])
        design = np.empty((ends[-1], len(table)))
        for rows, powers in zip(np.split(design, ends[:-1]), products, strict=True):
            rows[:] = self._parts(powers, columns)
        return design.T

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return names such as ``wt``, ``wt^2``, ``race[white]`` and ``wt:hp``.

        With `passthrough` the last two are ``race=white`` and ``wt*hp``, since
        LightGBM and XGBoost refuse brackets and colons.
        """
        is_plain = self.passthrough is not None

        def of_level(name: str, level: Any) -> str:
            if not is_plain:
                return f"{name}[{level}]"
            return f"{name}={quote(str(level), safe=' ()')}"

        def labels(powers: Product) -> Iterator[list[str]]:
            for j, power in powers:
                if j in self.levels_ and not self._is_passed(powers):
                    yield [of_level(self.names_[j], v) for v in self._coded_levels(j)]
                else:
                    yield [self._label(((j, power),))]

        names = [
            ("*" if is_plain else ":").join(parts)
            for powers in self._products()
            for parts in product(*labels(powers))
        ]
        return np.array(names or ["(none)"], dtype=object)

    def inputs(self) -> list[int]:
        """Return the positions of the input columns that the terms use."""
        return sorted({j for powers in self._products() for j, _ in powers})

    def _positions(self) -> list[Array]:
        """The output columns of each term."""
        products = self._products()
        ends = np.cumsum([self._width(powers) for powers in products])
        blocks = np.split(np.arange(ends[-1]), ends[:-1])
        of_product, in_turn = dict(zip(products, blocks, strict=True)), iter(blocks)
        return [
            np.concatenate(
                [
                    next(in_turn) if self.passthrough is None else of_product[p]
                    for p in term
                ]
            )
            for term in self.terms_.values()
        ]

    def _origins(self) -> list[int]:
        """The input that each output column stands for: in a product, its first number."""

        def origin(powers: Product) -> int:
            numeric = (
                j for j, _ in powers if len(powers) == 1 or j not in self.levels_
            )
            return next(numeric, NO_ORIGIN)

        return [origin(p) for p in self._products() for _ in range(self._width(p))]

    def _needs(self) -> Array:
        """Which terms each term enters only with, itself included."""
        needs = np.eye(len(self.terms_), dtype=bool)
        owned = [
            (t, powers)
            for t, products in enumerate(self.terms_.values())
            for powers in products
        ]
        for term, whole in owned:
            if sum(power for _, power in whole) > 1:
                powers = dict(whole)
                for other, part in owned:
                    needs[term, other] |= all(
                        power <= powers.get(j, 0) for j, power in part
                    )
        while needs.sum() > len(needs) and not np.array_equal(
            wider := needs @ needs, needs
        ):
            needs = wider
        return needs

    def _only(self, names: Sequence[str]) -> TermEncoder:
        """This fitted encoder, cut down to some of its terms."""
        part = copy(self)
        part.terms_ = {name: self.terms_[name] for name in names}
        part.terms = {
            name: [self._label(powers) for powers in part.terms_[name]]
            for name in names
        }
        part.levels_ = {j: self.levels_[j] for j in part.inputs() if j in self.levels_}
        return part

    def _products(self) -> list[Product]:
        """The products in the order of output. A frame has each only once."""
        listed = [powers for products in self.terms_.values() for powers in products]
        return listed if self.passthrough is None else list(dict.fromkeys(listed))

    def _is_passed(self, powers: Product) -> bool:
        (j, power), *others = powers
        return power == 1 and not others and self.names_[j] in (self.passthrough or ())

    def _label(self, powers: Product) -> str:
        return ":".join(
            self.names_[j] + f"^{power}" * (power > 1) for j, power in powers
        )

    def _coded_levels(self, j: int) -> list[Any]:
        return self.levels_[j][1:] or self.levels_[j]

    def _width(self, powers: Product) -> int:
        if self._is_passed(powers):
            return 1
        return prod(len(self._coded_levels(j)) for j, _ in powers if j in self.levels_)

    def _refuse_missing(self, columns: list[Column], positions: list[int]) -> None:
        if not self.allow_nan:
            refuse_missing([columns[j] for j in positions])
            for j in positions:
                columns[j].refuse_infinity(columns[j].values)

    def _parts(self, powers: Product, columns: list[Column]) -> Any:
        """The output columns of one product: floats of shape (width, n), or the input."""
        if self._is_passed(powers):
            return [columns[powers[0][0]].source]

        def coded(j: int, power: int) -> Array:
            if j not in self.levels_:
                return columns[j].numbers()[None] ** power
            return columns[j].indicators(self.levels_[j])[-len(self._coded_levels(j)) :]

        def multiply(a: Array, b: Array) -> Array:
            return (a[:, None] * b).reshape(-1, a.shape[1])

        return reduce(multiply, (coded(*pair) for pair in powers))

    def _parse(self) -> dict[str, list[Product]]:
        if self.terms is None:
            return {name: [((j, 1),)] for j, name in enumerate(self.names_)}
        if isinstance(self.terms, str):
            raise TypeError(
                f"terms must be a list or a dict; did you mean [{self.terms!r}]?"
            )
        terms: dict[str, list[Product]] = {}
        named = (
            self.terms.items()
            if isinstance(self.terms, Mapping)
            else ((None, term) for term in self.terms)
        )
        for name, members in named:
            products = [
                self._product(m)
                for m in (members if isinstance(members, list | tuple) else [members])
            ]
            if not products:
                raise ValueError(f"The term {name!r} has no columns.")
            terms[
                "+".join(map(self._label, products)) if name is None else str(name)
            ] = products
        listed = {powers for products in terms.values() for powers in products}
        parts: set[Product] = {((j, 1),) for powers in listed for j, _ in powers}
        parts -= listed
        return {self._label(part): [part] for part in sorted(parts)} | terms

    def _product(self, member: Any) -> Product:
        if str(member) in self.names_:
            return ((self.names_.index(str(member)), 1),)
        if isinstance(member, Integral) and 0 <= int(member) < len(self.names_):
            return ((int(member), 1),)
        powers: dict[int, int] = {}
        for factor in str(member).split(":"):
            name, _, power = (text.strip() for text in factor.partition("^"))
            if name not in self.names_ or not (power or "1").isdigit() or power == "0":
                raise ValueError(
                    f"Cannot read the term {member!r}. Write a column, a power 'a^2' or "
                    f"an interaction 'a:b', from the columns {self.names_[:20]}."
                )
            j = self.names_.index(name)
            powers[j] = powers.get(j, 0) + int(power or 1)
        return tuple(sorted(powers.items()))
