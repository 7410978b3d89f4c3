"""Average the coefficients of linear models by name. One model is an average of one."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._linalg import Array
from .linear import LinearModel
from .quantiles import t_quantile
from .uncertainty import interval_df


class Averaged(NamedTuple):
    """Arrays of shape (outputs, 1 + p), with the intercept first."""

    estimate: Array
    std_error: Array
    #: Half the width of the confidence interval.
    margin: Array
    #: The summed weight of the models that have each coefficient.
    importance: Array


def _in_reported_units(model: LinearModel) -> tuple[Array, Array]:
    """The estimates and their variances."""
    known, estimates = model.known, model.estimates.copy()
    unknown = np.full(estimates.shape, np.nan)
    variances = known.get("variances", unknown)[:, : estimates.shape[1]].copy()
    if "rescaling" in known:
        slopes, shifts = known["rescaling"]
        if shifts.any() and "root" in known:
            row = np.append(1, shifts[known.get("columns", slice(None))])
            variances[:, 0] = np.sum((row @ known["root"][: len(row)]) ** 2)
        elif shifts.any():
            variances[:, 0] = np.nan
        estimates[:, 0] += estimates[:, 1:] @ shifts
        estimates[:, 1:] *= slopes
        variances[:, 1:] *= slopes**2
    return estimates, variances


class AlignedCoefficients:
    """The models' coefficients in arrays of shape (models, outputs, 1 + p)."""

    def __init__(
        self, models: Sequence[LinearModel], order: Sequence[str] = ()
    ) -> None:
        """The columns in `order` come first, whether or not any model has them."""
        names: dict[Hashable, str] = {}
        for model in models:
            for key, name in zip(_distinct(model.keys), model.names, strict=True):
                names.setdefault(key, name)
        key_of = {name: key for key, name in names.items()}
        names = {key_of.get(name, name): name for name in order} | names
        self.names, place = list(names.values()), {k: j for j, k in enumerate(names, 1)}
        shape = len(models), len(models[0].estimates), 1 + len(names)
        self.estimates, self.variances, self.is_present = np.zeros((3, *shape))
        for m, model in enumerate(models):
            used = [0, *(place[key] for key in _distinct(model.keys))]
            self.estimates[m][:, used], self.variances[m][:, used] = _in_reported_units(
                model
            )
            self.is_present[m][:, used] = model.is_present
        # MuMIn takes t for every member of an average, whatever its family.
        self.residual_df = np.array(
            [m.known.get("residual_df", np.inf) for m in models]
            if len(models) > 1
            else [interval_df(models[0].known)]
        )

    def averaged(
        self, weights: Array, conditional: bool, level: float = 0.95
    ) -> Averaged:
        """``b = sum w b_m``, with the squared error ``sum w (var_m + (b_m - b)^2)``.

        For the interval, each var_m is multiplied by ``(t / z)^2`` with the model's own t
        quantile, and z times the root is the margin, as in MuMIn.
        """
        weights, q = weights[:, None, None], (1 + level) / 2
        importance = np.sum(weights * self.is_present, axis=0)
        if conditional:
            weights = (
                weights * self.is_present / np.where(importance, importance, np.nan)
            )
        estimate = np.sum(weights * self.estimates, axis=0)

        def root_mean_square(variances: Array) -> Array:
            squares = variances + (self.estimates - estimate) ** 2
            return np.sqrt(np.sum(weights * np.where(weights == 0, 0, squares), axis=0))

        widening = (t_quantile(self.residual_df, q) / ndtri(q))[:, None, None] ** 2
        margin = ndtri(q) * root_mean_square(widening * self.variances)
        return Averaged(estimate, root_mean_square(self.variances), margin, importance)


def _distinct(keys: Sequence[Hashable]) -> Sequence[Hashable]:
    """One model's columns stay apart, even if some have one name."""
    return keys if len(set(keys)) == len(keys) else list(enumerate(keys))
