"""Bagged ensembles, whose out-of-bag predictions need no refit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._maths import Array
from .._maths.description import Description
from .._maths.target import Target, along_rows
from ._data import Data
from ._registry import rule_for, sklearn_name

FORESTS = (
    "RandomForestRegressor",
    "RandomForestClassifier",
    "ExtraTreesRegressor",
    "ExtraTreesClassifier",
)


def _member_prediction(member: Any, X: Any, target: Target) -> Array:
    """Members are fitted on class numbers, and may not have met every class."""
    if not target.classes:
        return np.reshape(member.predict(X), target.y.shape)
    if not hasattr(member, "predict_proba"):
        return np.eye(target.y.shape[1])[member.predict(X).astype(int)]
    p = member.predict_proba(X)
    if isinstance(p, list):
        return np.hstack(p)
    full = np.zeros(target.y.shape)
    full[:, member.classes_.astype(int)] = p
    return full


def growing_bags(model: Any, data: Data, sizes: Iterable[int]) -> Iterator[Description]:
    """Describe the ensemble's first members, for each of some rising sizes."""
    target, sizes = data.target(model), set(sizes)
    dtype = np.float32 if sklearn_name(model) in FORESTS else None
    X = check_array(data.X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False)
    if sparse.issparse(X):
        X = sparse.csr_matrix(X)
    total, outside = np.zeros((2, *target.y.shape))
    n_outside = np.zeros(data.n_rows)
    columns = getattr(model, "estimators_features_", repeat(None))
    members = zip(model.estimators_, model.estimators_samples_, columns, strict=False)
    for size, (member, bag, used) in enumerate(members, start=1):
        prediction = _member_prediction(
            member, X if used is None else X[:, used], target
        )
        left_out = np.bincount(bag, minlength=data.n_rows) == 0
        total += prediction
        outside[left_out] += prediction[left_out]
        n_outside += left_out
        if size in sizes:
            # The overall mean serves rows that were in every bag, and keeps a few
            # unanimous votes from claiming certainty.
            prior = along_rows(
                np.where(n_outside > 0, 0.5 * bool(target.classes), 1), outside
            )
            holdout = (outside + prior * target.mean) / (
                along_rows(n_outside, outside) + prior
            )
            yield Description(prediction=total / size, holdout=holdout.copy)


def has_bags(model: Any) -> bool:
    if model.bootstrap:
        return True
    share = model.max_samples
    return sklearn_name(model) not in FORESTS and share is not None and share != 1.0


@rule_for(
    *FORESTS,
    "BaggingRegressor",
    "BaggingClassifier",
    how="the gap to the out-of-bag predictions; perturbation if there are none",
    exactness="estimated",
)
def _bagged(model: Any, data: Data) -> Description:
    if not has_bags(model):
        return Description()
    return next(growing_bags(model, data, [len(model.estimators_)]))
