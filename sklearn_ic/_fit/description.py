"""What a rule says of a fitted estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._linalg import Array
from .._linalg.left_out import Split
from .status import OK, Flag


class TargetTransform(NamedTuple):
    """A fitted map t, of which the model predicts ``t(y)``."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    #: ``ln |t'(y)|`` of each training row, shape (n,).
    log_slopes: Array


@dataclass
class Description:
    """The degrees of freedom of a fitted predictor. Rules return one.

    Every field is optional; what is left out is worked out from the estimator.

    Attributes
    ----------
    df : float
        The effective degrees of freedom of the predictions, intercept included
        and dispersion left out. By default they are read from the gap between the
        held-out and the training loss.
    family : str, float, callable or Family
        As the `family` of a search.
    prediction : ndarray
        On the training rows: means, shaped as y, or probabilities, (n, classes).
    leverage : callable
        Returns each row's leverage per unit of sample weight, shape (n,). The
        held-out predictions then follow from the family's ``holdout_step``.
    holdout : callable
        Returns each row's prediction from a fit that did not see it, or None if
        that cannot be trusted for this fit. With neither this nor `leverage`, the
        estimator is refitted.
    extra_df : float
        Further fitted parameters, such as those of a link or a kernel.
    capacity : float
        The most degrees of freedom that the model could reach at any setting. AIC
        and its relatives set aside a model that is near to interpolating.
    df_method : {"exact", "estimated", "given"}
        How `df` was found.
    flag : tuple of str
        A status and its reason.
    statistics : dict
        Functions that give further statistics by name, such as ``"marginal"``.
    holdout_method : {"exact", "one_step", "out_of_bag"}
        What `leverage` or `holdout` gives.
    log_likelihood : float
        The total that the model states itself. By default the family gives it.
    min_df : float
        Where `df` is left out, a count that it cannot be below.
    n_offered, n_chosen : int
        For EBIC: how many columns the model chose among, and how many it kept.
    """

    df: Any = None
    family: Any = None
    prediction: Any = None
    leverage: Callable[[], Array] | None = None
    holdout: Callable[[], Array | None] | None = None
    extra_df: float = 0.0
    capacity: float = 0.0
    df_method: str = "exact"
    flag: Flag = OK
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    holdout_method: str = "exact"
    log_likelihood: float | None = None
    min_df: float = 0.0
    n_offered: int = 0
    n_chosen: int = 0
    # The package sets these: the target that `prediction` is of, the transform that
    # gave it, and the name of any transform that has no Jacobian.
    target: Any = None
    transform: TargetTransform | None = None
    lost_scale: str = ""
    #: The name of the criterion that "auto" means, if it does not follow from the rest.
    default_criterion: str = ""
    #: For a ridge or least squares: the joined predictions of some splits' test rows.
    on_splits: Callable[[Sequence[Split]], Array | None] | None = None
    #: For a linear classifier: `holdout` with the intercept held at its fitted value.
    holdout_for_ranking: Callable[[], Array] | None = None


@dataclass
class Density:
    """A fitted density of X. Rules for estimators without a target return one.

    Attributes
    ----------
    log_density : ndarray
        The log density of each training row, shape (n,).
    df : float
        The number of free parameters. By default, the log-likelihood that is
        lost on held-out rows.
    holdout : ndarray
        Each row's log density under a fit that did not see it. By default the
        estimator is refitted when this is needed.
    flag : tuple of str
        A status and its reason.
    statistics : dict
        Functions that give further statistics by name, such as ``"entropy"``.
    holdout_method : {"exact", "one_step"}
        What `holdout` is.
    log_likelihood : float
        The total that the model states itself, for rows that are not independent.
        `log_density` may then be left out.
    n_obs : float
        n, to go with `log_likelihood`. By default the rows of X are counted. A model
        whose rule states it can be scored without X.
    """

    log_density: Array | None = None
    df: float | None = None
    holdout: Array | None = None
    flag: Flag = OK
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    holdout_method: str = "exact"
    log_likelihood: float | None = None
    n_obs: float | None = None
