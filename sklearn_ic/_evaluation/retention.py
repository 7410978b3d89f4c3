"""Which fitted models are kept, so that the winner need not be fitted again."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from .._fit.registry import class_name
from .outcome import Outcome, Request, merge

#: A race may choose any candidate, so all models are kept up to these limits.
_MAX_MODELS, _MAX_BYTES = 10, 100_000_000
#: Of a tree's node, without its values.
_NODE_BYTES = 64


def array_bytes(value: Any, depth: int = 8) -> int:
    """About the size of the arrays and trees in a fitted model."""
    if class_name(value) == "Tree":
        return value.node_count * _NODE_BYTES + value.value.nbytes
    if sparse.issparse(value):
        return 12 * value.nnz
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.nbytes
    if isinstance(value, list | tuple | np.ndarray):
        parts = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        # A long list is of like members, so some stand for all.
        step = len(parts) // 8 + 1
        return depth and step * sum(array_bytes(p, depth - 1) for p in parts[::step])
    if hasattr(value, "fit") and hasattr(value, "__dict__"):
        return depth and sum(array_bytes(p, depth - 1) for p in vars(value).values())
    return 0


def keeping_leaders(
    outcomes: Iterable[Outcome], request: Request, progress: Callable[[Outcome], None]
) -> list[Outcome]:
    """Collect the outcomes. Past the limits, let go of the models that are not leading."""
    parts: list[Outcome] = []
    holders: list[Outcome] = []
    n_models = n_bytes = 0
    for outcome in outcomes:
        progress(outcome)
        parts.append(outcome)
        if not outcome.models or request.leaders is None:
            continue
        holders.append(outcome)
        n_models += len(outcome.models)
        n_bytes += sum(map(array_bytes, outcome.models.values()))
        if n_models > _MAX_MODELS or n_bytes > _MAX_BYTES:
            leaders = set(request.leaders(merge(holders)))
            for holder in holders:
                holder.models = {i: m for i, m in holder.models.items() if i in leaders}
            holders, n_models = [holder for holder in holders if holder.models], 0
            n_bytes = sum(array_bytes(m) for h in holders for m in h.models.values())
    return parts
