"""Whether a closed form costs less than the refits that it saves.

The answer follows from the shape of the data alone, so it is the same in every run. Costs
are counted in the floating-point operations of a dense matrix product.
"""

from typing import Any

from scipy import sparse

from .._linalg import Matrix
from .._linalg.design import Design
from .._linalg.hat import Hat, estimated_hat, is_too_large, linear_hat
from .data import Data
from .registry import class_name

#: Two refits of an iterative solver take about as long as this many operations for each
#: entry of X and each score, and this many besides for checking their input.
_REFITS_PER_ENTRY, _REFITS_OVERHEAD = 1000, 1e8
#: An entry of a sparse matrix takes about as long as this many of a dense one.
_SPARSE_ENTRY = 5


def _entries(X: Matrix) -> float:
    return _SPARSE_ENTRY * X.nnz if sparse.issparse(X) else X.size


def prefers_refits(model: Any, data: Data, operations: float, n_scores: int) -> bool:
    """Whether a closed form of so many operations would be the slower way.

    A criterion that was asked for by name gets its df from the formula at any cost. So
    does a ``*CV`` class, each of whose refits is a whole search.
    """
    if data.settings.ranks_by_df or class_name(model).endswith("CV"):
        return False
    entries = _entries(data.matrix) * n_scores
    return operations > _REFITS_OVERHEAD + _REFITS_PER_ENTRY * entries


def hat_operations(design: Design) -> float:
    """For m = min(n, p): the m by m Gram matrix, its inverse root, and the leverages."""
    m = min(design.X.shape)
    return (1 if design.is_wide else 3) * _entries(design.X) * m + 2.0 * m**3


def affordable_hat(
    model: Any,
    data: Data,
    design: Design,
    ridge: float,
    is_least_squares: bool,
    n_scores: int = 1,
) -> Hat:
    """The hat matrix of one score of a fit, or only a rough trace of it."""
    if is_least_squares and not design.is_sparse:  # the fit costs as much
        return linear_hat(design, ridge)
    operations = n_scores * hat_operations(design)
    is_rough = prefers_refits(model, data, operations, n_scores)
    if is_rough or is_too_large(design.X):
        return estimated_hat(design, ridge, data.settings.seed, is_rough)
    return linear_hat(design, ridge)
