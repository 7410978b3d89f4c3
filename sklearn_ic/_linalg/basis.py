"""Orthonormal columns that span any subset of a design, from one factorisation."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import Array
from .design import Design
from .hat import with_constant
from .least_squares import NEGLIGIBLE, unit_scales


class Basis(NamedTuple):
    """r columns A with ``A'WA = sum(w) I``, which span p columns and any intercept."""

    #: Shape (n, r), with any constant column last.
    columns: Array
    #: From coefficients of A to the intercept and those of the p columns: (1 + p, r).
    to_coefficients: Array
    #: Marks each of the p columns that earlier ones explain. Its coefficient is zero.
    is_aliased: Array


class Bases:
    """Gives the `Basis` of any of a design's columns."""

    def __init__(self, design: Design) -> None:
        self.design, triangle = design, design.triangle()
        self.scales = unit_scales(design, triangle)
        self.triangle = triangle * self.scales

    @cached_property
    def _centred(self) -> Array:
        return self.design.centred()

    def inverse_root(self, columns: Array) -> tuple[Array, Array]:
        """T for which ``T T'`` is a generalised inverse of ``X'WX``; and the aliased."""
        triangle, is_kept = (
            _triangle(self.triangle[:, columns]),
            np.ones(len(columns), bool),
        )
        if np.sum(np.abs(triangle.diagonal()) > NEGLIGIBLE) < len(columns):
            is_kept = _is_independent(triangle)
            triangle = _triangle(triangle[:, is_kept])
        root = np.zeros((len(columns), len(triangle.T)))
        root[is_kept] = np.linalg.inv(triangle)
        return root * self.scales[columns, None], ~is_kept

    def of(self, columns: Array) -> Basis:
        design, (root, is_aliased) = self.design, self.inverse_root(columns)
        root *= np.sqrt(design.total)
        spanning = self._centred[:, columns] @ root
        to_coefficients = np.vstack([-design.mean[columns] @ root, root])
        if design.intercept:
            spanning, to_coefficients = (
                with_constant(spanning),
                with_constant(to_coefficients, 0),
            )
            to_coefficients[0, -1] = 1
        return Basis(spanning, to_coefficients, is_aliased)


def _triangle(columns: Array) -> Array:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _is_independent(columns: Array) -> Array:
    """Mark the unit columns that add rank to those before them, as R's ``lm`` does."""
    n, p = columns.shape
    is_kept, axes = np.zeros(p, bool), np.empty((0, n))
    for j, rest in enumerate(columns.T):
        for _ in range(2):  # the second pass removes the round-off of the first
            rest = rest - (axes @ rest) @ axes
        if (length := np.linalg.norm(rest)) > NEGLIGIBLE:
            is_kept[j], axes = True, np.vstack([axes, rest / length])
    return is_kept
