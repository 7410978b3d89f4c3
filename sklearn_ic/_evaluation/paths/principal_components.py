"""PCA: one decomposition serves every number of components, in any step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import clone

from ...rules._data import Data, guarded
from ...rules._explain import explain
from ...rules._registry import sklearn_name
from .protocol import Declined, Job, Shared, is_size, member, path_for

_PER_COMPONENT = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
)


def can_truncate(step: Any, data: Data) -> bool:
    """Whether this PCA would compute all its components and keep the first few."""
    if (
        sklearn_name(step) != "PCA"
        or not is_size(step.n_components)
        or sparse.issparse(data.X)
    ):
        return False
    n, p = np.shape(data.X)
    is_exact = step.svd_solver in ("full", "covariance_eigh") or (
        step.svd_solver == "auto"
        and (
            (p <= 1000 and n >= 10 * p)
            or max(n, p) <= 500
            or step.n_components >= 0.8 * min(n, p)
        )
    )
    return is_exact and step.n_components <= min(n, p)


def fit_all_components(step: Any, data: Data) -> Any:
    whole = clone(step).set_params(n_components=None)
    return data.once(
        ("all components", joblib.hash(whole)),
        lambda: whole.fit(guarded(whole, data.X)),
    )


def truncated(whole: Any, size: int) -> Any:
    rest = whole.explained_variance_[size:]
    return member(
        whole,
        n_components=size,
        n_components_=size,
        noise_variance_=rest.mean() if len(rest) else 0.0,
        **{name: getattr(whole, name)[:size].copy() for name in _PER_COMPONENT},
    )


@path_for("PCA", parameter="n_components", accepts=is_size, takes_weights=False)
def _principal_components(job: Job) -> Iterator[Shared]:
    if not all(
        can_truncate(member(job.model, n_components=size), job.data)
        for size in job.values
    ):
        raise Declined
    whole = fit_all_components(job.model, job.data)

    def build(size: int) -> Any:
        return truncated(whole, size)

    for position, size in enumerate(job.values):
        yield [position], explain(build(size), job.data), build
