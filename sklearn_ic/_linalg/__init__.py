"""Designs, hat matrices and decompositions. This layer knows arrays only."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
#: A dense array or a SciPy sparse matrix.
type Matrix = Any
#: One value for one fit, or an array with one value for each of many fits.
type Column = Any
