"""Read the `cv` and `groups` arguments."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import check_scalar

from .._fit.columns import number_labels
from .._fit.data import Data
from .._fit.registry import class_name, is_from_sklearn
from .._fit.resampling import CVScheme
from .._linalg import Array
from .._linalg.left_out import Split
from ..exceptions import SelectionWarning
from .inputs import has_missing
from .scoring import Scoring

MAX_SPLITS = 100_000
_UNSTRATIFIED = ("KFold", "RepeatedKFold", "ShuffleSplit")
_STRATIFIED = ("StratifiedKFold", "RepeatedStratifiedKFold", "StratifiedShuffleSplit")
_EXHAUSTIVE = ("LeaveOneOut", "LeavePOut")


def splitter_for_routing(cv: Any) -> Any:
    """What requests metadata for `cv`. With no splitter, whole groups are left out."""
    return model_selection.GroupKFold() if _is_a_count(cv) else cv


def _is_a_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def read_cv(
    cv: Any, params: Mapping[str, Any], estimator: Any, data: Data, scoring: Scoring
) -> CVScheme:
    """`params` are the arguments of the splitter's ``split``, such as the groups."""
    groups = params.get("groups")
    scheme = CVScheme(
        seed=data.settings.seed, shows_splits=cv is not None or bool(scoring.metrics)
    )
    if groups is not None:
        scheme = replace(scheme, unit="groups", groups=_numbered(groups, data.n_rows))
    if _is_a_count(cv):
        return _with_folds(scheme, cv, data)
    splitter = model_selection.check_cv(cv)
    name = class_name(splitter)
    shuffles = name in (*_UNSTRATIFIED, *_STRATIFIED, *_EXHAUSTIVE) and getattr(
        splitter, "shuffle", True
    )
    if name == "LeaveOneOut" and groups is None:  # listing its training rows takes n^2
        rows = np.arange(data.n_rows)[:, None]
        splits = [Split(data.n_rows, row) for row in rows]
        return replace(_with_folds(scheme, 2, data), splits=splits, shows_splits=False)
    if is_from_sklearn(splitter):
        _check_count(splitter.get_n_splits(data.X, data.y, **params))
    with warnings.catch_warnings():  # such groups are refused below, if it matters
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        splits = _splits(splitter.split(data.X, data.y, **params), data.n_rows)
    if scheme.groups is not None and is_from_sklearn(splitter):
        _check_groups_are_whole(splits, scheme.groups)
    scheme = replace(scheme, splits=splits, unit="splits")
    # A single split is a validation set, whoever drew it.
    if not shuffles or len(splits) == 1 or groups is not None:
        return scheme
    scheme = replace(scheme, unit="rows", shows_splits=name not in _EXHAUSTIVE)
    if name in _UNSTRATIFIED and is_classifier(estimator):
        return replace(scheme, splits=_stratified(splitter, splits, data))
    return scheme


def _numbered(groups: Any, n_rows: int) -> Array:
    labels = np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must have one label for each of the {n_rows} rows; got the shape "
            f"{labels.shape}."
        )
    if has_missing(labels):
        raise ValueError("groups holds missing labels. Give every row a group.")
    return number_labels(labels.flat)[1]


def _with_folds(scheme: CVScheme, cv: Any, data: Data) -> CVScheme:
    if cv is not None:
        scheme = replace(
            scheme, n_folds=int(check_scalar(cv, "cv", Integral, min_val=2))
        )
    if cv is None and scheme.groups is None:
        return scheme
    size = data.n_rows if scheme.groups is None else scheme.groups.max(initial=-1) + 1
    if size < (cv or 2):
        raise ValueError(
            f"Cannot make {cv or 2} splits of {size} {scheme.unit}: each needs at least "
            "one to leave out."
        )
    return scheme


def _splits(pairs: Any, n_rows: int) -> list[Split]:
    rows, has_overlap = np.arange(n_rows), False
    splits: list[Split] = []
    for pair in islice(pairs, MAX_SPLITS + 1):
        try:
            train, test = (rows[_as_index(part)] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"Each split of cv must be a pair (train, test) of positions among the "
                f"{n_rows} rows: {error}"
            ) from None
        if not (train.ndim == test.ndim == 1 and len(train) and len(test)):
            raise ValueError(
                f"Split {len(splits)} of cv has no training or no test rows."
            )
        split = Split(n_rows, test)
        is_rest = len(train) + len(test) == n_rows and np.array_equal(
            train, split.train
        )
        has_overlap |= not is_rest and bool(np.isin(test, train).any())
        splits.append(split if is_rest else Split(n_rows, test, train))
    if not splits:
        raise ValueError("No fits were performed: cv gave no splits. Was it used up?")
    _check_count(len(splits))
    if has_overlap:
        warnings.warn(
            "A split of cv tests on rows that it also trains on, which rewards overfitting.",
            SelectionWarning,
            stacklevel=7,
        )
    return splits


def _check_count(n_splits: int) -> None:
    if n_splits > MAX_SPLITS:
        raise ValueError(f"cv gives more than the limit of {MAX_SPLITS:,} splits.")


def _as_index(part: Any) -> Any:
    if isinstance(part, slice):
        return part
    return np.asarray(part) if len(part) else np.zeros(0, int)


def _check_groups_are_whole(splits: list[Split], groups: Array) -> None:
    if any(np.isin(groups[split.test], groups[split.train]).any() for split in splits):
        raise ValueError(
            "cv ignores groups: one of its splits has rows of one group on both sides. "
            "Pass an integer or a group splitter such as GroupKFold, or leave out groups."
        )


def _stratified(splitter: Any, splits: list[Split], data: Data) -> list[Split]:
    """The same number and size of splits, by class, if the classes are large enough."""
    if data.y is None or data.labels.shape[1] > 1 or has_missing(data.labels):
        return splits
    labels, sizes = np.unique(data.labels, return_inverse=True, return_counts=True)[1:]
    n_train, n_test = len(splits[0].train), len(splits[0].test)
    if sizes.min() * min(n_train, n_test) < data.n_rows:
        return splits
    seed = splitter.random_state
    if class_name(splitter) == "ShuffleSplit":
        twin = model_selection.StratifiedShuffleSplit(
            len(splits), train_size=n_train, test_size=n_test, random_state=seed
        )
    else:
        n_repeats = getattr(splitter, "n_repeats", 1)
        twin = model_selection.RepeatedStratifiedKFold(
            n_splits=len(splits) // n_repeats, n_repeats=n_repeats, random_state=seed
        )
    return _splits(twin.split(data.X, labels.ravel()), data.n_rows)
