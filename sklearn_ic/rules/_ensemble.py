"""Bagged ensembles, whose out-of-bag predictions need no refit."""

from collections.abc import Collection, Iterator
from copy import copy
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._compat import has_categorical_splits
from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import class_name, rule_for
from .._likelihood.target import Target, along_rows
from .._linalg import Array, Matrix

FORESTS = (
    "RandomForestRegressor",
    "RandomForestClassifier",
    "ExtraTreesRegressor",
    "ExtraTreesClassifier",
)
#: Out-of-bag predictions are trusted if every row has one, and if the rows that fewer
#: than this many members left out carry at most this share of the weight.
MIN_MEMBERS, MAX_THIN_SHARE = 5, 0.01


def _member_inputs(model: Any, X: Any) -> Matrix:
    dtype = np.float32 if class_name(model) in FORESTS else None
    X = check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False)
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def _leaf_values(forest: Any, X: Any, target: Target) -> Iterator[Array]:
    """The trees' predictions, where only the forest can code the categories of X."""
    for member, leaves in zip(forest.estimators_, forest.apply(X).T, strict=True):
        # Of shape (n, outputs, the most classes that an output has).
        values = member.tree_.value[leaves]
        sizes = list(map(len, target.classes)) or [1] * target.n_outputs
        columns = np.hstack([values[:, k, :size] for k, size in enumerate(sizes)])
        yield columns.reshape(-1, *target.y.shape[1:])


def member_predictions(model: Any, X: Any, target: Target) -> Iterator[Array]:
    """Each member's means or class probabilities for the rows X."""
    if has_categorical_splits(model):
        yield from _leaf_values(model, X, target)
        return
    X = _member_inputs(model, X)
    shape = (X.shape[0], *target.y.shape[1:])
    columns = getattr(model, "estimators_features_", repeat(None))
    # A forest's trees have been given X as they need it, and checking takes longer.
    options = {"check_input": False} if class_name(model) in FORESTS else {}
    for member, used in zip(model.estimators_, columns, strict=False):
        inputs = X if used is None else X[:, used]
        if not target.classes:
            yield np.reshape(member.predict(inputs, **options), shape)
        elif not hasattr(member, "predict_proba"):
            yield np.eye(shape[1])[member.predict(inputs).astype(int)]
        elif isinstance(p := member.predict_proba(inputs, **options), list):
            yield np.hstack(p)
        elif p.shape == shape:
            yield p
        else:  # members are fitted on class numbers, and may not have met every class
            full = np.zeros(shape)
            full[:, member.classes_.astype(int)] = p
            yield full


def growing_bags(
    model: Any, data: Data, sizes: Collection[int]
) -> Iterator[Description]:
    """Describe the ensemble's first members, for each of some sizes in rising order."""
    target = data.target(model)
    total, outside = np.zeros((2, *target.y.shape))
    n_outside, used = np.zeros(data.n_rows), data.weights > 0
    members = member_predictions(model, data.X, target)
    for size, (prediction, bag) in enumerate(
        zip(members, model.estimators_samples_, strict=True), start=1
    ):
        left_out = np.bincount(bag, minlength=data.n_rows) == 0
        total += prediction
        outside += prediction * along_rows(left_out, prediction)
        n_outside += left_out
        if size not in sizes:
            continue
        described = Description(prediction=total / size, holdout_method="out_of_bag")
        thin_share = np.average(n_outside < MIN_MEMBERS, weights=data.weights)
        if n_outside[used].min() > 0 and thin_share <= MAX_THIN_SHARE:
            holdout = outside / along_rows(np.maximum(n_outside, 1), outside)
            described.holdout = holdout.copy
        yield described


def _holds_rows(model: Any, data: Data) -> bool:
    """Whether the bags of a forest's first trees fill their leaves as in the fit."""
    if class_name(model) not in FORESTS:
        return False
    bags = model.estimators_samples_
    if max(bag.max() for bag in bags) >= data.n_rows:
        return False
    first = copy(model)
    first.estimators_ = model.estimators_[:5]
    leaves = first.apply(data.X).T
    for member, reached, bag in zip(first.estimators_, leaves, bags, strict=False):
        rows, tree = np.unique(bag), member.tree_
        in_bag = reached[rows[data.weights[rows] > 0]]
        is_leaf = tree.children_left < 0
        sizes = np.bincount(in_bag, minlength=tree.node_count)
        if not np.array_equal(sizes[is_leaf], tree.n_node_samples[is_leaf]):
            return False
    return len(bags[0]) == data.n_rows or model.max_samples is not None


@rule_for(
    *FORESTS,
    "BaggingRegressor",
    "BaggingClassifier",
    df_source="the held-out gap",
    holdout_source="out of bag",
    holds_rows=_holds_rows,
)
def _bagged(model: Any, data: Data) -> Description:
    size = len(model.estimators_)
    has_bags = model.bootstrap or class_name(model) not in FORESTS
    # After a warm start, bagging remembers only the latest members' rows.
    if not has_bags or (model.warm_start and len(model.estimators_samples_) != size):
        return Description()
    return next(growing_bags(model, data, [size]))
