"""k-means, read as a mixture of round Gaussians with one variance."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Density
from .._fit.fitting import guarded
from .._fit.registry import rule_for
from .._fit.status import COLLAPSED
from .._likelihood.gaussians import log_normal
from .._likelihood.target import VARIANCE_FLOOR
from ._mixture import mixture_density


@rule_for(
    "KMeans",
    "MiniBatchKMeans",
    "BisectingKMeans",
    df_source="the centres, the mixing proportions and one variance",
    sees_y=False,
)
def _k_means(model: Any, data: Data) -> Density:
    counts, n = data.rows.counts, data.rows.n_obs
    squares = np.asarray(model.transform(guarded(model, data.X)), dtype=float) ** 2
    k, p = model.cluster_centers_.shape
    shares = np.bincount(squares.argmin(axis=1), counts, minlength=k) / n
    variance = counts @ squares.min(axis=1) / (n * p)
    floor = VARIANCE_FLOOR * squares.mean() + 1e-280
    held = max(variance, floor)
    joint = log_normal(squares / held, p * np.log(held), p) + np.log(shares + 1e-300)
    described = mixture_density(joint, k * p + k, np.full((1, p), variance), data)
    if variance <= floor:
        described.flag = COLLAPSED
    return described
