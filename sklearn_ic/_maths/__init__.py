"""Likelihoods, traces and fit summaries. This layer knows arrays, not estimators."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A dense array or a SciPy sparse matrix.
Matrix: TypeAlias = Any
#: One number for one fit, or an array with one number for each of many fits.
Column: TypeAlias = Any
