"""Parts that were fitted beforehand, so that no refit can keep a row from them."""

from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from ..exceptions import UnsupportedEstimatorError
from .data import Data
from .parameters import deep_params
from .registry import inherited_entry
from .wrappers import innermost


def frozen_parts(model: Any) -> dict[str, Any]:
    """The estimator in each FrozenEstimator, by its parameter's name; "" for the whole."""
    parts = {"": model} | (deep_params(model) if hasattr(model, "get_params") else {})
    return {
        name: part.estimator
        for name, part in parts.items()
        if isinstance(part, FrozenEstimator)
    }


def unfrozen(model: Any) -> Any:
    """An unfitted copy, in which nothing is frozen."""
    parts = {name: clone(part) for name, part in frozen_parts(model).items()}
    return parts[""] if "" in parts else clone(model).set_params(**parts)


def refuse_frozen_predictor(model: Any, data: Data) -> None:
    """A pipeline's earlier steps are left to `FittedStep`, which has their inputs."""
    if hasattr(model, "steps") and not isinstance(model, FrozenEstimator):
        return refuse_frozen_predictor(model.steps[-1][1], data)
    for name, part in frozen_parts(model).items():
        if not name or is_classifier(part) or is_regressor(part):
            raise frozen_error(f"The frozen {type(part).__name__}")
    starts = {inherited_entry(leaf).starts_from for leaf in innermost(model)}
    for name, value in data.params.items():
        if value is not None and name.rpartition("__")[2] in starts:
            raise frozen_error(f"The model given as {name}")


def frozen_error(subject: str) -> UnsupportedEstimatorError:
    return UnsupportedEstimatorError(
        f"{subject} cannot be refitted without some rows, so its degrees of freedom and "
        "held-out loss are unknown. Let it be fitted with the rest. If it was fitted on "
        "other rows, rank by a metric, such as scoring='neg_log_loss'."
    )
