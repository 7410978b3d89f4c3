"""Put the columns of one name on one scale, in all the models that have them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from .._fit.columns import ColumnError, is_frame, read_columns
from .._fit.target_transform import apply
from .._linalg import Array, Matrix
from .._linalg.design import Design
from .linear import FinalFit, LinearModel


def _signatures(columns: Matrix) -> Array:
    """Each column's mean, then its covariances with four fixed random ones: (p, 5).

    The covariances of two columns are proportional only if one is linear in the other.
    """
    n = columns.shape[0]
    design = Design(columns.astype(float), np.ones(n), intercept=True)
    covariances = design.transposed_times(np.random.default_rng(0).normal(size=(n, 4)))
    covariances[np.abs(covariances).max(axis=1) <= 1e-11 * n * np.abs(design.mean)] = 0
    return np.column_stack([design.mean, covariances / np.sqrt(n)])


def _of_inputs(fit: FinalFit) -> dict[Hashable, Array]:
    """The signatures of the numeric columns before any step, by name."""
    X, found = fit.data.X, dict[Hashable, Array]()
    is_table = is_frame(X) or (isinstance(X, np.ndarray) and X.ndim == 2)
    for j, column in enumerate(read_columns(X) if is_table else ()):
        with suppress(ColumnError):
            name = fit.names[j] if fit.names else column.name
            (found[name],) = _signatures(column.numbers()[:, None])
    return found


def _line(x: Array | None, z: Array) -> tuple[float, float] | None:
    """From two signatures, the slope and shift of ``z = slope * x + shift``, if it holds."""
    if x is None:
        return None
    slope = x[1:] @ z[1:] / (x[1:] @ x[1:]) if x[1:].any() else 1.0
    holds = np.abs(z[1:] - slope * x[1:]).max() <= 1e-5 * np.abs(z[1:]).max()
    return (slope, z[0] - slope * x[0]) if holds and slope else None


def reconcile(
    models: Sequence[LinearModel],
    fit_of: Callable[[int], FinalFit],
    is_one_transform: bool,
) -> str:
    """Return why the coefficients cannot be averaged, or else the empty string.

    A column that the models scale differently gets the unit that it has in X, or else
    that of the first model. With `is_one_transform` the columns are known to be alike.
    `fit_of` gives the fit of the model at a position.
    """
    first = fit_of(0)
    if len({(m.link, len(m.estimates)) for m in models}) > 1:
        links = sorted({model.link for model in models})
        return f"they are on different scales ({', '.join(links)}), or of different outputs"
    if any(model.transformers for model in models):
        y = first.data.values
        images = (apply([t.transform for t in m.transformers], y) for m in models)
        leading = next(images)
        if not all(np.allclose(image, leading, atol=0) for image in images):
            return "they are of different transforms of y"
    if any(len(set(model.keys)) < len(model.keys) for model in models):
        return "one of them has several columns of one name"
    if is_one_transform or first.has_own_scaler or not any(m.steps for m in models):
        return ""
    return _rescale_unlike_columns(models, fit_of)


def _rescale_unlike_columns(
    models: Sequence[LinearModel], fit_of: Callable[[int], FinalFit]
) -> str:
    # For each column: the number of each model that has it, its position and its signature.
    versions: dict[Hashable, list[tuple[int, int, Array]]] = defaultdict(list)
    for number, model in enumerate(models):
        signatures = _signatures(model.columns(fit_of(number).data.X))
        for position, key in enumerate(model.keys):
            versions[key].append((number, position, signatures[position]))
    of_inputs = cache(lambda number: _of_inputs(fit_of(number)))
    for key, ((first, _, leading), *others) in versions.items():
        tolerance = 1e-6 * np.abs(leading[1:]).max() + 1e-12 * abs(leading[0])
        if all(np.abs(other - leading).max() <= tolerance for _, _, other in others):
            continue
        raw = of_inputs(first).get(key)
        reference = raw if _line(raw, leading) else leading
        for number, position, signature in versions[key]:
            model = models[number]
            if (line := _line(reference, signature)) is None:
                return f"the column {model.names[position]!r} is not the same in all of them"
            if "rescaling" not in model.known:
                model.known["rescaling"] = np.outer(
                    [1.0, 0.0], np.ones(len(model.names))
                )
            model.known["rescaling"][:, position] = line
    return ""
