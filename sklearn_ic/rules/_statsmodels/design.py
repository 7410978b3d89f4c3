"""The rows and the design that a statsmodels model holds."""

from typing import Any

import numpy as np

from ..._fit.sample import Sample, index_of
from ..._linalg import Array


def rank(design: Array | None) -> int:
    """The rank, whatever the units of the columns."""
    if design is None or not design.size:
        return 0
    design = np.asarray(design, dtype=float).reshape(len(design), -1)
    norms = np.linalg.norm(design, axis=0)
    return int(np.linalg.matrix_rank(design / np.where(norms > 0, norms, 1)))


def n_aliased(design: Array | None) -> int:
    """The columns that are combinations of the others."""
    return 0 if design is None else design.size // len(design) - rank(design)


def n_coefficients(result: Any, counts: Array) -> int:
    """The rank over the rows that count, less the constraints of ``fit_constrained``."""
    return rank(result.model.exog[counts > 0]) - getattr(result, "k_constr", 0)


def sample_of(model: Any, y: Array, counts: Array | None = None) -> Sample:
    """The rows that are left after the model has dropped those with missing values."""
    data, n_rows = model.data, len(y)
    index = index_of(data.orig_exog, data.orig_endog)
    if index is None and len(dropped := getattr(data, "missing_row_idx", ())):
        index = np.delete(np.arange(n_rows + len(dropped)), dropped)
    columns = data.orig_exog
    if columns is not None:
        columns = np.asarray(columns, dtype=float).reshape(n_rows, -1)
    counts = np.ones(n_rows) if counts is None else counts
    return Sample(np.asarray(y, dtype=float), counts, index, columns)
