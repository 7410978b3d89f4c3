"""Call a prediction method so that it gives the model that was fitted.

``predict(X)`` does not if the fit had an offset, nor ``predict_proba(X)`` if a booster
returns raw scores from it.
"""

from collections.abc import Mapping
from inspect import signature
from typing import Any

from ..exceptions import UnsupportedEstimatorError
from .fitting import guarded
from .registry import entry_of, inherited_entry
from .wrappers import innermost

#: The arguments of ``fit``, with those that have a value a row cut to the rows of X.
FitParams = Mapping[str, Any]


def respond(model: Any, method: str, X: Any, params: FitParams) -> Any:
    """The result of a prediction method, with any offset among the fit parameters."""
    if (quick := entry_of(model).quick_methods.get(method)) and hasattr(model, method):
        return quick(model, X)
    has_options = any(not name.endswith("sample_weight") for name in params)
    if not has_options and not any(map(gives_raw_scores, innermost(model))):
        return getattr(model, method)(guarded(model, X))
    if own_way := inherited_entry(model).respond:
        return own_way(model, method, X, params)
    offsets = offsets_among(params, model, method)
    if lost := inner_offsets(params, model, method) - offsets.keys():
        raise UnsupportedEstimatorError(
            f"{type(model).__name__} cannot pass {min(lost)} on when it predicts, so its "
            "predictions would lack the offset. Search the inner model itself. For an "
            "exposure, fit the rate y / exposure with sample_weight=exposure."
        )
    return getattr(model, method)(guarded(model, X), **offsets)


def gives_raw_scores(model: Any) -> bool:
    return inherited_entry(model).gives_raw_scores(model)


def offsets_among(params: FitParams, model: Any, method: str) -> dict[str, Any]:
    """The fit parameters that the class calls offsets, or that `method` names too."""
    names = {*inherited_entry(model).offsets}
    if params and hasattr(model, method):
        names |= signature(getattr(model, method)).parameters.keys() - {"sample_weight"}
    return {n: value for n, value in params.items() if n in names and value is not None}


def inner_offsets(params: FitParams, model: Any, method: str) -> set[str]:
    """The fit parameters, with any step's prefix, that are offsets of an innermost model."""
    return {
        path
        for path, value in params.items()
        for leaf in innermost(model)
        if offsets_among({path.rpartition("__")[2]: value}, leaf, method)
    }
