"""Everything that differs between the supported versions of scikit-learn."""

from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray

VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])

if VERSION >= (1, 9):
    from sklearn.callback import CallbackSupportMixin, with_callbacks
else:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """Before 1.9 there are no callbacks."""

    def with_callbacks(method: Any) -> Any:
        return method


def callback_context(estimator: Any, n_tasks: int | None) -> Any:
    """The root of the callbacks' task tree, or None if there is nobody to tell."""
    if not getattr(estimator, "_skl_callbacks", None):
        return None
    return estimator._init_callback_context(max_subtasks=n_tasks)


def router_owner(estimator: Any) -> Any:
    return estimator if VERSION >= (1, 8) else type(estimator).__name__


def logistic_alpha(model: Any) -> NDArray[np.float64]:
    """A logistic regression's penalty strength, 1 / C. Old CV fits have one for each class."""
    if hasattr(model, "alpha_"):
        return np.ravel(model.alpha_)
    C = model.C_ if hasattr(model, "C_") else model.C
    return np.ravel(model.alpha) if isinstance(C, str) else 1 / np.ravel(C)


def logistic_l1_ratio(model: Any) -> float | None:
    """The share of L1 in a logistic regression's penalty, or None if it has none."""
    penalty = getattr(model, "penalty", "deprecated")
    if penalty is None or not logistic_alpha(model).any():
        return None
    if penalty in ("l1", "l2"):
        return float(penalty == "l1")
    ratio = model.l1_ratio_ if hasattr(model, "l1_ratio_") else model.l1_ratio
    return float(np.ravel(ratio)[0] or 0)


def logistic_is_one_vs_rest(model: Any) -> bool:
    return model.solver == "liblinear" or getattr(model, "multi_class", None) == "ovr"


def logistic_is_multinomial(model: Any) -> bool:
    """Whether even two classes are fitted as a multinomial, with scores -s and s."""
    return getattr(model, "multi_class", None) == "multinomial"


def liblinear_constant(model: Any) -> float:
    """The value of the column that stands for liblinear's intercept."""
    return 1.0 if model.intercept_scaling == "deprecated" else model.intercept_scaling


def glm_l1_ratio(model: Any) -> float:
    """The share of L1 in a Poisson, gamma or Tweedie penalty. Before 1.10 there is none."""
    return getattr(model, "l1_ratio", 0.0)


def solver_of(model: Any) -> str:
    """The solver of a fitted linear model, with "auto" resolved."""
    return getattr(model, "solver_", getattr(model, "solver", ""))


def has_categorical_splits(forest: Any) -> bool:
    return getattr(forest, "is_categorical_", None) is not None


def cuts_rank_early(least_squares: Any) -> bool:
    """Whether LinearRegression drops singular values below 1e-6 of the largest."""
    return VERSION >= (1, 9) and least_squares.tol == 1e-6


def balances_by_weight(model: Any) -> bool:
    """Whether ``class_weight="balanced"`` counts sample weights rather than rows."""
    return VERSION >= (1, 7) and type(model).__name__.startswith(
        ("Logistic", "LinearSVC")
    )
