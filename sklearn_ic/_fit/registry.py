"""All that is known of an estimator's class: its rule, its family and its penalty."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._linalg import Column
from ..families import Family

#: Takes a fitted estimator and its `Data`.
Rule = Callable[[Any, Any], Any]


class Penalty(NamedTuple):
    """A linear model minimises ``sum weight * deviance + ridge |coef|^2``, and more."""

    #: One number, or one for each output.
    ridge: Column = 0.0
    #: Whether an L1 term or a constraint can hold coefficients at zero.
    is_sparse: bool = False
    #: Whether the intercept is penalised too, or the objective differs otherwise.
    is_irregular: bool = False


class Nesting(NamedTuple):
    """How one setting of a maximum-likelihood model contains another."""

    parameters: tuple[str, ...]
    #: Whether the second model is a special case of the first; they differ only in these.
    contains: Callable[[Any, Any], bool]


class Entry(NamedTuple):
    """What is known of one class. The defaults describe an unknown estimator."""

    rule: Rule | None = None
    #: For the manual's table: where df and the held-out predictions come from.
    df_source: str = ""
    holdout_source: str = "refit"
    #: For a rule that reads what a fit stored of its rows: from a fitted model and a `Data`
    #: to whether they are sure to be those rows, in that order.
    holds_rows: Callable[[Any, Any], bool] | None = None
    #: From the estimator to its family; by default, from the name of its loss.
    family: Callable[[Any], Family] | None = None
    #: From a model of successes and X to each row's number of trials, if it names them.
    trials: Callable[[Any, Any], Any] | None = None
    #: Fits a model to the first `Data`, with what it learns of X alone taken from the
    #: second, of which the first is a part.
    fit_part: Callable[[Any, Any, Any], None] | None = None
    #: From a linear model and its `Data` to its penalty.
    penalty: Callable[[Any, Any], Penalty] | None = None
    #: From a GLM to "identity", "log" or "logit".
    link: Callable[[Any], str] | None = None
    #: From a wrapper to the estimators whose loss it has; the fitted ones if it is fitted.
    inner: Callable[[Any], list[Any]] | None = None
    #: From a fitted model to the fitted transformers of y that its loss is measured after.
    target_transformers: Callable[[Any], list[Any]] | None = None
    #: The fit parameters that are offsets, besides any that ``predict`` takes too.
    offsets: tuple[str, ...] = ()
    #: The fit parameter that takes a fitted model to go on from.
    starts_from: str = ""
    #: Whether ``predict_proba`` returns scores that are not yet probabilities.
    gives_raw_scores: Callable[[Any], bool] = lambda classifier: False
    #: ``(model, method, X, fit parameters)`` to what the method should have returned,
    #: where there is an offset or there are raw scores.
    respond: Callable[[Any, str, Any, Mapping[str, Any]], Any] | None = None
    #: By the name of a prediction method: from a fitted model and X to that method's
    #: result, where the estimator's own way would take longer than its fit.
    quick_methods: Mapping[str, Callable[[Any, Any], Any]] = {}
    #: Whether a classifier's probabilities are fitted by likelihood.
    fits_probabilities: Callable[[Any], bool] = lambda classifier: False
    #: From a fitted density and X to each row's log density, if not ``score_samples``.
    log_density: Callable[[Any, Any], Any] | None = None
    nesting: Nesting | None = None
    #: Whether reaching `max_iter` is intended, not a failure to converge.
    max_iter_is_size: bool = False
    #: Whether ``random_state=None`` already gives the same fit each time.
    is_seeded: bool = False
    #: Whether a transformer uses y; by default, if it can also predict or select.
    sees_y: bool | None = None
    #: Whether a transformer learns nothing, and maps each row by itself.
    is_rowwise: bool = False
    #: From a container of transformers to those inside it.
    parts: Callable[[Any], list[Any]] | None = None


#: Keyed by `class_name`, so that importing the package imports no estimator.
BUILT_IN: dict[str, Entry] = {}
USER_RULES: dict[type, Rule] = {}


def class_name(estimator: object) -> str:
    """The exact class, as "Ridge" for scikit-learn's and as "package.Class" otherwise.

    A subclass may be another model altogether, so it inherits no formula.
    """
    return _name_of(type(estimator))


def _name_of(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "sklearn" else f"{package}.{kind.__name__}"


def is_from_sklearn(estimator: object) -> bool:
    return "." not in class_name(estimator)


def always(value: Any) -> Callable[..., Any]:
    """For an entry's field that does not depend on the estimator's settings."""
    return lambda *_: value


def declare(*names: str, **fields: Any) -> None:
    """Set fields in the entries of these classes."""
    for name in names:
        BUILT_IN[name] = BUILT_IN.get(name, _UNKNOWN)._replace(**fields)


def rule_for[R: Rule](*names: str, **fields: Any) -> Callable[[R], R]:
    """Make a function the rule of these classes."""

    def add(rule: R) -> R:
        declare(*names, rule=rule, **fields)
        return rule

    return add


_UNKNOWN = Entry()


def entry_of(estimator: object) -> Entry:
    return BUILT_IN.get(class_name(estimator), _UNKNOWN)


def inherited_entry(estimator: object) -> Entry:
    """The entry of the nearest known ancestor, for the loss, offsets and inner models."""
    entries = (BUILT_IN.get(_name_of(kind)) for kind in type(estimator).__mro__)
    return next(filter(None, entries), _UNKNOWN)


def rule_of(estimator: object, user_rules: Mapping[type, Rule]) -> Rule | None:
    return user_rules.get(type(estimator)) or entry_of(estimator).rule


def register[R: Rule](*estimator_classes: type) -> Callable[[R], R]:
    """Teach the package the degrees of freedom of further estimators.

    The decorated function is called as ``rule(fitted, data)``, where `data` is a
    :class:`~sklearn_ic.rules.Data`. It returns the degrees of freedom of the
    predictions as a number (any dispersion is added for it), a
    :class:`~sklearn_ic.rules.Description`, or a :class:`~sklearn_ic.rules.Density`.

    The class need not be an estimator. For :func:`information_criteria` and
    :func:`compare_models`, any object can state its own fit, as
    ``Density(log_likelihood=, df=, n_obs=)``. X and y are then optional, and
    ``data.X`` is None without them.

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

    def add(rule: R) -> R:
        USER_RULES.update(dict.fromkeys(estimator_classes, rule))
        return rule

    return add
