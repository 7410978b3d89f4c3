"""Which rule serves which estimator class."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

Rule = Callable[[Any, Any], Any]
_R = TypeVar("_R", bound=Rule)


class BuiltIn(NamedTuple):
    """A rule of the package, with its row of the documentation's table."""

    rule: Rule
    how: str
    exactness: str
    #: A wrapper passes `df` and `family` on to the estimator inside it.
    wraps: bool


#: Keyed by class name, so that importing the package imports no estimator.
BUILT_IN: dict[str, BuiltIn] = {}
USER_RULES: dict[type, Rule] = {}


def rule_for(
    *names: str, how: str, exactness: str = "exact", wraps: bool = False
) -> Callable[[_R], _R]:
    """Make a function the rule of the scikit-learn classes with these names."""

    def add(rule: _R) -> _R:
        BUILT_IN.update(dict.fromkeys(names, BuiltIn(rule, how, exactness, wraps)))
        return rule

    return add


def sklearn_name(estimator: object) -> str:
    """The class's name if scikit-learn defines it, else the empty string."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else ""


def find_rule(estimator: object, user_rules: Mapping[type, Rule]) -> BuiltIn | None:
    """Look up the exact type: a subclass may be another model altogether."""
    if type(estimator) in user_rules:
        return BuiltIn(user_rules[type(estimator)], "", "", wraps=False)
    return BUILT_IN.get(sklearn_name(estimator))


def register(*estimator_classes: type) -> Callable[[_R], _R]:
    """Teach the package the degrees of freedom of further estimators.

    The decorated function is called as ``rule(fitted, data)``, where `data` is a
    :class:`~sklearn_ic.rules.Data`. It returns the degrees of freedom of the
    predictions as a number (any dispersion is added for it), a
    :class:`~sklearn_ic.rules.Description`, or a :class:`~sklearn_ic.rules.Density`.

    Parameters
    ----------
    *estimator_classes : type
        The classes that the rule serves. Their subclasses are not included.

    Returns
    -------
    callable
        The decorator.

    Examples
    --------
    >>> from sklearn.linear_model import Lasso
    >>> class MyLasso(Lasso):
    ...     pass
    >>> @register(MyLasso)
    ... def count_active(fitted, data):
    ...     return (fitted.coef_ != 0).sum() + fitted.fit_intercept
    """
    if not estimator_classes or not all(isinstance(c, type) for c in estimator_classes):
        raise TypeError(
            "register takes estimator classes, as in @register(MyEstimator)."
        )

    def add(rule: _R) -> _R:
        USER_RULES.update(dict.fromkeys(estimator_classes, rule))
        return rule

    return add
