"""A fitted model that is linear in its columns, behind any pipeline or target transform."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._fit.data import Data
from .._fit.fitting import guarded
from .._fit.glm import is_penalised
from .._fit.losses import default_family
from .._fit.pipelines import fitted_steps, is_plain_pipeline, is_sampler
from .._fit.registry import class_name
from .._fit.target_transform import apply
from .._fit.wrappers import is_active
from .._formula.design import Rows
from .._linalg import Array, Column, Matrix
from ..families import Family
from .uncertainty import Uncertainty
from .variances import MAX_COVARIANCE


class FinalFit(NamedTuple):
    """A candidate as the user gets it, less any step in front that codes its terms."""

    model: Any
    data: Data
    #: Those of the columns of ``data.X``, if they are not the user's.
    names: list[str] | None = None
    #: The user's y, if ``data.y`` is not.
    y: Any = None
    #: Whether any scaler in front is the search's, which the user did not ask for.
    has_own_scaler: bool = False
    #: Where they are at hand: what a pipeline's last step got, and a formula's coded rows.
    last_inputs: Data | None = None
    rows: Rows | None = None


class Predictor(NamedTuple):
    """The linear predictor of some rows. The mean of y is ``factor * g^-1(eta)``."""

    eta: Array
    variance: Array
    factor: Column = 1.0
    theta: float = np.inf
    zero_share: float = 0.0


class Layers(NamedTuple):
    """A fitted model, taken apart."""

    #: The transformers of X and of y, from the outermost, and the last estimator.
    steps: list[Any]
    transformers: list[Any]
    model: Any

    @classmethod
    def of(cls, fitted: Any) -> Layers:
        steps, transformers = [], []
        while True:
            if hasattr(fitted, "steps"):
                *earlier, fitted = (step for _, step in fitted.steps)
                steps += [s for s in earlier if is_active(s) and not is_sampler(s)]
            elif class_name(fitted) == "TransformedTargetRegressor":
                transformers.append(fitted.transformer_)
                fitted = fitted.regressor_
            else:
                return cls(steps, transformers, fitted)


def _last_data(fitted: Any, data: Data) -> Data | None:
    """What the last estimator was fitted to; None if a sampler has changed the rows."""
    if hasattr(fitted, "steps"):
        if not is_plain_pipeline(fitted):
            return None
        return _last_data(fitted[-1], fitted_steps(fitted, data)[1])
    if class_name(fitted) == "TransformedTargetRegressor":
        image = apply([fitted.transformer_.transform], data.values)
        return _last_data(fitted.regressor_, data.changed(y=image))
    return data


class LinearModel(ABC):
    """Arrays over coefficients have the shape (outputs, 1 + p), with the intercept first."""

    #: The name of the link, or of the class if it has scores on no such scale.
    link: str
    has_intercept: bool

    def __init__(self, fitted: Any, known: Uncertainty) -> None:
        self.known = known
        self.steps, self.transformers, self.model = Layers.of(fitted)

    @property
    def family(self) -> Family:
        return default_family(self.model)

    @property
    @abstractmethod
    def estimates(self) -> Array: ...

    @property
    @abstractmethod
    def is_present(self) -> Array:
        """False for the coefficients that the model holds at zero."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the p columns."""

    @property
    def keys(self) -> Sequence[Hashable]:
        """Equal for the columns of two models that are the same."""
        return self.names

    @property
    def outputs(self) -> list[Any]:
        """A label for each row of the estimates, if there are several."""
        size = len(self.estimates)
        classes = getattr(self.model, "classes_", self.known.get("output_names", ()))
        return (
            [] if size == 1 else list(classes if len(classes) == size else range(size))
        )

    @abstractmethod
    def columns(self, X: Any) -> Matrix:
        """The p columns of some rows."""

    @abstractmethod
    def predictor(self, X: Any) -> Predictor:
        """This needs the covariance."""

    @abstractmethod
    def _uncertainty(
        self, fit: FinalFit, c_hat: float | None, is_member: bool
    ) -> Uncertainty:
        """`fit` has the data of the last estimator."""

    def remarks(self) -> Iterator[str]:
        """Sentences on the model's other parameters."""
        return iter(())

    def learn(self, fit: FinalFit, c_hat: float | None, is_member: bool) -> None:
        """Complete `known` from the training data.

        A large penalised model is spared the cost of its variances, unless it `is_member` of
        an average.
        """
        self.known["is_penalised"] = is_penalised(self.model, fit.data)
        is_large = np.count_nonzero(self.estimates[0, 1:]) > MAX_COVARIANCE
        if is_large and self.known["is_penalised"] and not is_member:
            return
        if fit.last_inputs:
            last = _last_data(fit.model[-1], fit.last_inputs)
        else:
            last = _last_data(fit.model, fit.data)
        if last:
            self.known.update(
                self._uncertainty(fit._replace(data=last), c_hat, is_member)
            )

    def _inputs(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(guarded(step, X))
        return X

    def _variance(self, rows: Array) -> Array:
        return np.sum((rows @ self.known["root"]) ** 2, axis=1)
