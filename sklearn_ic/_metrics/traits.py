"""Recognise a scorer by the values that it gives to random predictions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from .._likelihood.calibration import softmax
from .._likelihood.target import Target
from .._linalg import Array
from .influence import Formula, Sample, formulas
from .responses import Responses


class Traits(NamedTuple):
    #: Whether it can be given means or probabilities in place of a fitted model.
    takes_predictions: bool = False
    #: Whether it reads the scale of a classifier's scores, which probabilities lack.
    reads_scale: bool = False
    #: Whether it reads only labels or the order of the probabilities, as AUC does.
    is_ordinal: bool = False
    #: The formula that gives its value times `sign`, if one does.
    formula: Formula | None = None
    sign: float = 1.0


def random_responses(target: Target, rows: Array, seed: int = 0) -> Responses:
    """Random predictions of these rows, with some skill."""
    y, rng = target.y[rows], np.random.default_rng(seed)
    if not target.classes:
        means = y + rng.uniform(0.1, 0.9, y.shape) * (rng.permutation(y) - y)
        means *= rng.uniform(0.9, 1.1, y.shape)
        return Responses.of_predictions(LinearRegression(), means, target)
    scores = y + rng.normal(size=y.shape) + np.linspace(0, 1, y.shape[1])
    return Responses.of_predictions(
        LogisticRegression(), softmax(scores, target), target
    )


def recognised(
    value_of: Callable[[Responses, Array], float], target: Target, weights: Array
) -> Traits:
    """`value_of` applies the scorer to the answers for some rows, or gives NaN."""
    rows = _trial_rows(target)
    random, called = random_responses(target, rows), set()

    def noting(method: str) -> Array:
        called.add(method)
        return random.respond(method)

    responses = Responses(random.model, noting, getattr(random, "classes_", None))
    value = value_of(responses, rows)
    if not np.isfinite(value):
        return Traits()

    def keeps_value(method: str, change: Callable[[Array], Array]) -> bool:
        if method not in called:
            return True

        def respond(name: str) -> Array:
            values = responses.respond(name)
            return change(values) if name == method else values

        changed = value_of(Responses(responses.model, respond, target.classes[0]), rows)
        return bool(np.isclose(changed, value, rtol=1e-10, atol=0))

    traits, reads_scores = Traits(takes_predictions=True), False
    if target.classes:
        reads_scores = not keeps_value("decision_function", np.negative)
        traits = traits._replace(
            reads_scale=not keeps_value("decision_function", _rescaled),
            is_ordinal=keeps_value("predict_proba", lambda p: (p + 1 / p.shape[1]) / 2),
        )
    # Two trials, since two metrics of labels can agree once by chance.
    trials = [responses, random_responses(target, rows, seed=1)]
    values = np.array([value, value_of(trials[1], rows)])
    y, positions = target.y[rows].reshape(len(rows), -1), np.arange(len(rows))
    for formula in formulas(target, reads_scores) if values.all() else ():
        with np.errstate(all="ignore"):
            known = [formula(Sample(y, weights[rows], t, positions))[0] for t in trials]
        sign = np.sign(value * known[0])
        if sign and np.allclose(known, sign * values, rtol=1e-10, atol=0):
            return traits._replace(formula=formula, sign=sign)
    return traits


def _rescaled(scores: Array) -> Array:
    """Class scores on another scale, and with another origin in each row."""
    return 2 * scores - (scores.mean(axis=1, keepdims=True) if scores.ndim > 1 else 0)


def _trial_rows(target: Target) -> Array:
    """Some hundreds of rows, with every class often, and unequally so."""
    rng, used = np.random.default_rng(0), target.counts > 0
    if not target.classes:
        return rng.choice(np.flatnonzero(used), 200)
    members = (np.flatnonzero(used & (column > 0)) for column in target.y.T)
    size = max(150 // target.y.shape[1], 5)
    return np.concatenate(
        [
            rng.choice(rows, size * (1 + number % 2))
            for number, rows in enumerate(members)
            if len(rows)
        ]
    )
