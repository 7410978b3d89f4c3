"""What a path is given, what it yields, and how it is found."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config

from ..._fit.data import Data
from ..._fit.description import Description
from ..._fit.fitting import check_parameters, configured, fit
from ..._fit.parameters import assign
from ..._fit.registry import class_name
from ..._fit.report import Needs
from ..._fit.summary import FitSummary
from ..._likelihood.target import Target
from ..._linalg import Array
from ..._metrics import Responses


class Declined(Exception):
    """The path cannot give what the plain loop would."""


@contextmanager
def declining_on(*errors: type[Exception]) -> Iterator[None]:
    """Leave an error of the estimator or the data for the plain loop to report."""
    try:
        yield
    except errors as error:
        raise Declined from error


class Origin(NamedTuple):
    """The data of all the rows, with those that a refit is fitted on and predicts."""

    data: Data
    train: Array
    predicted: Array


class Job(NamedTuple):
    """An unfitted model, and the values of the one parameter that varies."""

    model: Any
    values: list[Any]
    data: Data
    #: The path's real fits to `data` that differ from `model` in one parameter alone.
    fits: dict[tuple[str, Any], Any]
    #: Set in a refit whose inputs are just some rows of those of the full fit.
    origin: Origin | None = None

    def fit(self, data: Data | None = None, **changes: Any) -> Any:
        """Really fit the model, with some parameters changed."""
        with declining_on(Exception):
            model = fit(configured(self.model, changes), data or self.data)
        if data is None and len(changes) == 1:
            self.fits[changes.popitem()] = model
        return model

    def at(self, **changes: Any) -> Any:
        """The unfitted model with some parameters changed, to be read and not fitted."""
        return assign(copy(self.model), changes)

    def check(self) -> None:
        """For a path that fits no estimator: decline what ``fit`` would refuse."""
        with declining_on(TypeError, ValueError):
            _ = self.data.matrix
            if not get_config()["skip_parameter_validation"]:
                check_parameters(self.model)


#: Positions in ``Job.values``, with one description or a summary of them all.
Described = tuple[Sequence[int], Description | FitSummary]


class Path:
    """A subclass implements `predict` or `respond`, `describe`, or both."""

    parameter: str
    #: Whether the largest model contains the others, so that they cost almost nothing.
    is_nested = False
    #: Whether it is a linear smoother, whose values all cost about as much as one.
    is_smoother = False
    #: Whether a classifier's labels are the classes of its largest fitted values.
    gives_labels = True
    takes_weights = True
    #: Fewer values than this are fitted one by one.
    min_length = 2
    #: Whether the winner is checked on some rows only, since predicting is the main cost.
    checks_sample = False

    def accepts(self, value: Any) -> bool:
        return isinstance(value, float | Real) and 0 < float(value) < np.inf

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        """Each value's output for the rows X, with the columns of `target`."""
        raise Declined

    def respond(
        self, job: Job, X: Any, target: Target
    ) -> list[tuple[Array, Responses]]:
        """The same, each with what a scorer is to be given."""
        return [
            (output, Responses.of_predictions(job.model, output, target))
            for output in self.predict(job, X, target)
        ]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        """Describe each value's fit, or summarise many at once if `needs` allows."""
        outputs = self.predict(job, job.data.X, job.data.target(job.model))
        for position, output in enumerate(outputs):
            yield [position], Description(prediction=output)


class SizePath(Path):
    """A path over a number of members, rounds or neighbours."""

    is_nested = True

    def __init__(self, parameter: str) -> None:
        self.parameter = parameter

    def accepts(self, value: Any) -> bool:
        return isinstance(value, Integral) and int(value) > 0


#: By the name of the estimator's exact class, as in the registry of rules.
PATHS: dict[str, list[Path]] = {}


def serve(path: Path, *names: str) -> None:
    for name in names:
        PATHS.setdefault(name, []).append(path)


def find_path(model: Any, members: Collection[Mapping[str, Any]]) -> Path | None:
    """The estimator's first path along a parameter that some of these candidates set."""
    for path in PATHS.get(class_name(model), ()):
        if any(path.parameter in params for params in members):
            return path
    return None


def job_for(
    path: Path, model: Any, members: Iterable[Mapping[str, Any]], data: Data
) -> Job:
    if data.params.keys() - ({"sample_weight"} if path.takes_weights else set()):
        raise Declined
    with declining_on(TypeError, ValueError):
        if data.y is not None:
            data.target(model)
    return Job(model, [params[path.parameter] for params in members], data, {})
