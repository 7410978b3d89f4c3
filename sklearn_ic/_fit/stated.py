"""Models that cannot be refitted here, and so state their own likelihood.

They are statsmodels results, and registered objects that are not estimators.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._likelihood.target import Target
from .._linalg import Array, Column
from ..exceptions import UnsupportedEstimatorError
from ..families import Categorical, Family, get_family
from .data import Data, indicators
from .describe import check_total, refuse_family, with_users_df
from .description import Density, Description
from .likelihood import LogDensity
from .registry import class_name
from .sample import Sample


@dataclass(frozen=True)
class OwnLikelihood(Family):
    """Names a distribution whose total log-likelihood the model states."""

    of: str
    name: str
    dispersions: int = 0

    def kind(self, target: Target) -> str:
        return self.of

    def label(self, target: Target) -> str:
        return self.name

    def n_dispersions(self, target: Target) -> int:
        return self.dispersions

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        raise UnsupportedEstimatorError("Only the total log-likelihood is known.")


class FixedEffects(NamedTuple):
    """What a restricted likelihood takes from its design X, in any order of the rows."""

    #: Of least squares; equal for designs that span the same space.
    residual_squares: float
    #: ``ln |X'X|``, which changes with the units and the contrasts.
    log_determinant: float


class StatedFit(NamedTuple):
    """A complete description, with what decides which others it can be compared to."""

    described: Description
    #: None if the model does not show its observations.
    sample: Sample | None = None
    #: The lag of each difference that was taken, as (1, 12).
    differences: tuple[int, ...] = ()
    #: Set if the likelihood is restricted (REML).
    fixed_effects: FixedEffects | None = None


#: By the package of a result's class: from the result to what it states.
READERS: dict[str, Callable[[Any], StatedFit]] = {}


def _reader_of(model: Any) -> Callable[[Any], StatedFit] | None:
    return READERS.get(class_name(model).partition(".")[0])


def holds_its_data(model: Any, data: Data) -> bool:
    """Whether the model is a result that is read without X, y or a rule of the user's."""
    return type(model) not in data.settings.user_rules and bool(_reader_of(model))


def states_own_fit(model: Any, data: Data) -> bool:
    if type(model) not in data.settings.user_rules:
        return holds_its_data(model, data)
    has_role = hasattr(model, "__sklearn_tags__") or hasattr(model, "_estimator_type")
    is_estimator = has_role and hasattr(model, "fit") and hasattr(model, "get_params")
    return data.X is None or not is_estimator


def stated_fit(model: Any, data: Data) -> StatedFit:
    """Read a result, or apply a registered rule; then apply the user's `df`."""
    settings, reader = data.settings, _reader_of(model)
    if settings.df in ("perturbation", "nonzero"):
        raise UnsupportedEstimatorError(
            f"df={settings.df!r} needs a scikit-learn estimator. Give k as a number."
        )
    if reader is None or not holds_its_data(model, data):
        stated = StatedFit(_by_rule(model, data))
    elif settings.family != "auto" or data.params:
        raise UnsupportedEstimatorError(
            "It holds its own family, offsets and weights, so "
            f"{'fit_params' if data.params else 'family'} cannot apply. Leave that out."
        )
    else:
        stated = reader(model)
    return stated._replace(described=with_users_df(stated.described, model, data))


def _by_rule(model: Any, data: Data) -> Description:
    try:
        said = data.settings.user_rules[type(model)](model, data)
    except (TypeError, ValueError, AttributeError) as error:
        if data.X is not None:
            raise
        raise UnsupportedEstimatorError(
            f"Its rule was given no X, and raised {type(error).__name__}. If the rule "
            "reads the rows, pass the X and y that the model was fitted on."
        ) from error
    if not isinstance(said, Density | Description) or said.df is None:
        raise UnsupportedEstimatorError(
            "It cannot be refitted without X and scikit-learn's interface, so its rule "
            "must state the likelihood, as in Density(log_likelihood=, df=, n_obs=)."
        )
    if isinstance(said, Density):
        return _of_density(said, model, data)
    return _of_target(said, data)


def _with_rows(data: Data) -> Data:
    """Without X, the rows are counted in y."""
    return data if data.X is not None else data.changed(X=data.y)


def _of_density(density: Density, model: Any, data: Data) -> Description:
    refuse_family(model, data)
    check_total(density)
    rows, data = density.log_density, _with_rows(data)
    if density.n_obs is not None:
        target = Target.read(np.ones(1), np.array([density.n_obs], float), "frequency")
    elif data.X is not None:
        target = data.rows
    elif rows is not None:
        target = data.changed(X=rows).rows
    else:
        raise UnsupportedEstimatorError(
            "Its rule does not state n. Pass X, or return Density(..., n_obs=)."
        )
    if rows is None and density.log_likelihood is None:
        raise UnsupportedEstimatorError(
            "Its rule states neither log_likelihood nor log_density."
        )
    return Description(
        density.df,
        LogDensity(),
        None if rows is None else np.asarray(rows, dtype=float),
        flag=density.flag,
        statistics=density.statistics,
        log_likelihood=density.log_likelihood,
        target=target,
    )


def _of_target(described: Description, data: Data) -> Description:
    chosen = data.settings.family
    chosen = described.family if chosen == "auto" else chosen
    is_known = described.prediction is not None or described.log_likelihood is not None
    if data.y is None or chosen is None or not is_known:
        raise UnsupportedEstimatorError(
            "Its rule describes a model of y, which needs y, a family, and either "
            "log_likelihood or prediction."
        )
    family, data = get_family(chosen), _with_rows(data)
    if isinstance(family, Categorical):
        classes = tuple(map(np.unique, data.labels.T))
        y = indicators(data.labels, classes)
        target = Target.read(y, data.weights, data.weight_type, classes)
    else:
        target = Target.read(data.values, data.weights, data.weight_type)
    mu = described.prediction
    mu = (
        np.full(target.y.shape, np.nan)
        if mu is None
        else np.reshape(mu, target.y.shape)
    )
    return replace(described, family=family, target=target, prediction=mu)
