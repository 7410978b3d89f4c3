"""When BLAS runs on one thread."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from math import prod
from typing import Any

from scipy import sparse
from threadpoolctl import ThreadpoolController

from .registry import entry_of


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """NumPy and SciPy each bring a BLAS. A solver alternates between them, and on small
    products their idle threads cost more than the work."""
    return _thread_pools().limit(limits=1, user_api="blas")


def blas_threads(model: Any, X: Any) -> AbstractContextManager[Any]:
    """One thread makes a small linear model, or a wrapper of one, several times as fast."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    is_small = sparse.issparse(X) or prod(getattr(X, "shape", ())) < 2_000_000
    parts = [
        p for p in getattr(last, "__dict__", {}).values() if hasattr(p, "predict")
    ] or [last]
    if is_small and all(entry_of(part).penalty for part in parts):
        return one_blas_thread()
    return nullcontext()
