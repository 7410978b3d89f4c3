"""Partial least squares, whose components have seen y and cost more than one each."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import always, rule_for
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.spectrum import TINY_RIDGE, Spectrum, decompose


def _axes(X: Array, is_scaled: bool) -> Spectrum:
    if is_scaled:
        spread = X.std(axis=0)
        X = X / np.where(spread > 0, spread, 1)
    return decompose(Design(X, np.ones(len(X)), intercept=True), TINY_RIDGE)


@rule_for(
    "PLSRegression",
    holds_rows=always(False),
    df_source="the divergence of the Krylov projection; for several outputs, the held-out gap",
)
def describe_components(model: Any, data: Data, size: int | None = None) -> Description:
    """Kraemer and Sugiyama (2011), JASA 106, 697-705, in the principal axes of X.

    With `size`, it describes the fit of only the first so many components.
    """
    if data.values.ndim == 2:
        return Description()
    spectrum = data.once(("axes", model.scale), lambda: _axes(data.dense, model.scale))
    scores = model.x_scores_[:, :size]
    lengths, singular = np.linalg.norm(scores, axis=0), np.sqrt(spectrum.values)
    found = lengths > 1e-10 * lengths.max()
    components = spectrum.project(scores[:, found] / lengths[found]) / singular[:, None]
    y = spectrum.project(data.values - data.values.mean()) / singular
    fitted = components @ (components.T @ y)
    shrinkage = np.divide(
        fitted, y, out=np.zeros_like(y), where=np.abs(y) > 1e-12 * abs(y).max()
    )
    df = 2 * found.sum() + shrinkage @ (1 - 2 * np.sum(components**2, axis=1))
    return Description(df=1 + max(df, found.sum()), capacity=model.n_features_in_ + 1)
