"""The fitted attributes that an average has if its members are linear."""

from typing import Any

import numpy as np

from .._inference.averaging import AlignedCoefficients
from .._inference.members import is_linear, with_uncertainty
from .._inference.uncertainty import Uncertainty
from .._inference.units import reconcile
from .._linalg import Array
from .exploration import EstimatorExploration


def linear_attributes(
    explored: EstimatorExploration, indices: Array, weights: Array, c_hat: float | None
) -> dict[str, Any]:
    """`c_hat` is as for `dispersion_of`."""
    models = []
    for fit in map(explored.final_fit, indices):  # one subset's columns at a time
        if not is_linear(fit):
            return {
                "uncertainties_": [Uncertainty() for _ in indices],
                "why_no_coef_": "Not all of its members are linear models.",
            }
        models.append(with_uncertainty(fit, c_hat, is_member=True))
    fitted: dict[str, Any] = {"uncertainties_": [model.known for model in models]}
    by_weight = np.argsort(-weights, kind="stable")
    if obstacle := reconcile(
        [models[m] for m in by_weight],
        lambda position: explored.final_fit(indices[by_weight[position]]),
        explored.has_one_transform(indices),
    ):
        reason = f"The members' coefficients cannot be averaged: {obstacle}."
        return fitted | {"why_no_coef_": reason}
    offered = explored.offered_columns()
    has_those = set(offered).issuperset(name for m in models for name in m.names)
    aligned = AlignedCoefficients(models, offered if has_those else ())
    fitted["coef_names_"] = aligned.names
    if not fit.has_own_scaler and any("rescaling" in m.known for m in models):
        reason = (
            "The members scale their columns differently; coefficients() undoes that."
        )
        return fitted | {"why_no_coef_": reason}
    full, conditional = (aligned.averaged(weights, form) for form in (False, True))
    rows: Any = 0 if np.ndim(models[0].model.coef_) == 1 else slice(None)
    return fitted | {
        "why_no_coef_": "",
        "coef_": full.estimate[rows, 1:],
        "coef_se_": full.std_error[rows, 1:],
        "intercept_": full.estimate[rows, 0],
        "intercept_se_": full.std_error[rows, 0],
        "conditional_coef_": conditional.estimate[rows, 1:],
        "conditional_coef_se_": conditional.std_error[rows, 1:],
    }
