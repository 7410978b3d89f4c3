"""Put the columns of one name on one scale, in all the models that have them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._fit.columns import ColumnError, is_frame, read_columns
from .._fit.pipelines import same_values
from .._fit.target_transform import apply
from .._linalg import Array
from .linear import FinalFit, LinearModel
from .variances import MAX_COEFFICIENTS

#: Columns are compared on this many rows, evenly spaced.
_N_ROWS = 64


class _Version(NamedTuple):
    """A column in the model of this number, on the sampled rows."""

    number: int
    position: int
    values: Array


def sampled(fit: FinalFit) -> FinalFit:
    """With only the rows on which columns are compared."""
    rows = np.unique(np.linspace(0, fit.data.n_rows - 1, _N_ROWS).astype(int))
    return fit._replace(data=fit.data.take(rows), last_inputs=None, rows=None)


def _by_name(model: LinearModel, fit: FinalFit) -> dict[Hashable, Array]:
    columns = model.columns(fit.data.X)
    columns = columns.toarray() if sparse.issparse(columns) else columns
    return dict(zip(model.keys, np.asarray(columns, float).T, strict=False))


def _inputs_by_name(fit: FinalFit) -> dict[Hashable, Array]:
    """The numeric columns before any step."""
    X, found = fit.data.X, dict[Hashable, Array]()
    X = X if is_frame(X) else X.toarray() if sparse.issparse(X) else np.asarray(X)
    for j, column in enumerate(read_columns(X) if len(X.shape) == 2 else ()):
        with suppress(ColumnError):
            found[fit.names[j] if fit.names else column.name] = column.numbers()
    return found


def _line(x: Array | None, z: Array) -> tuple[float, float] | None:
    """The slope and the shift for which ``z = slope * x + shift``, if there are such."""
    if x is None or x.shape != z.shape or np.isnan(x).any():
        return None
    if np.array_equal(x, z):
        return 1.0, 0.0
    centred = x - x.mean()
    slope = centred @ (z - z.mean()) / (centred @ centred or np.inf)
    is_line = slope and np.abs(z - z.mean() - slope * centred).max() <= 1e-5 * np.ptp(z)
    return (slope, z.mean() - slope * x.mean()) if is_line else None


def _rescale(model: LinearModel, position: int, line: tuple[float, float]) -> None:
    unchanged = np.outer([1.0, 0.0], np.ones(len(model.names)))
    model.known.setdefault("rescaling", unchanged)[:, position] = line


def reconcile(
    models: Sequence[LinearModel], fits: Sequence[FinalFit], is_one_transform: bool
) -> str:
    """Return why the coefficients cannot be averaged, or else the empty string.

    A column that the models scale differently gets the unit that it has in X, or else
    that of the first model. With `is_one_transform` the columns are known to be alike.
    The fits are `sampled`.
    """
    if len({(m.link, len(m.estimates)) for m in models}) > 1:
        links = sorted({model.link for model in models})
        return f"they are on different scales ({', '.join(links)}), or of different outputs"
    if any(model.transformers for model in models):
        y = fits[0].data.values
        images = [apply([t.transform for t in m.transformers], y) for m in models]
        if not all(np.allclose(image, images[0], atol=0) for image in images):
            return "they are of different transforms of y"
    if any(len(set(model.keys)) < len(model.keys) for model in models):
        return "one of them has several columns of one name"
    pairs = zip(models, fits, strict=True)
    if is_one_transform or all(fit.has_own_scaler or not m.steps for m, fit in pairs):
        return ""
    if max(len(model.keys) for model in models) > MAX_COEFFICIENTS:
        return f"their earlier steps differ, and give over {MAX_COEFFICIENTS:,} columns"
    return _rescale_unlike_columns(models, fits)


def _rescale_unlike_columns(
    models: Sequence[LinearModel], fits: Sequence[FinalFit]
) -> str:
    owners: dict[Hashable, list[_Version]] = defaultdict(list)
    for number, (model, fit) in enumerate(zip(models, fits, strict=True)):
        for position, (key, column) in enumerate(_by_name(model, fit).items()):
            owners[key].append(_Version(number, position, column))
    inputs_by_name = cache(lambda number: _inputs_by_name(fits[number]))
    for key, versions in owners.items():
        leading = versions[0].values
        if all(same_values(other.values, leading) for other in versions):
            continue
        raw = inputs_by_name(versions[0].number).get(key)
        reference = raw if _line(raw, leading) else leading
        for number, position, values in versions:
            model = models[number]
            if (line := _line(reference, values)) is None:
                return f"the column {model.names[position]!r} is not the same in all of them"
            _rescale(model, position, line)
    return ""
