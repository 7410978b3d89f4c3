"""The diagnostic of held-out predictions that are computed from leverages h."""

import numpy as np

from .._linalg import Array
from .._linalg.rowwise import row_maxima

#: Above this, ``residual / (1 - h)`` is a ratio of rounding errors.
MAX_EXACT_LEVERAGE = 1 - 1e-9
#: Above this, a row decides a coefficient nearly alone, and one Newton step does not
#: reach the fit without it.
MAX_ONE_STEP_LEVERAGE = 0.7
#: So few rows above that limit cannot move the total, and are held at the limit.
MAX_SHARE_ABOVE = 0.005


def checked_leverage(leverage: Array, is_exact: bool) -> Array | None:
    """The leverages to take the step with, or None if the model must be refitted."""
    if is_exact:
        return leverage if leverage.max() <= MAX_EXACT_LEVERAGE else None
    is_above = row_maxima(leverage.reshape(len(leverage), -1)) > MAX_ONE_STEP_LEVERAGE
    if is_above.mean() > MAX_SHARE_ABOVE:
        return None
    return np.minimum(leverage, MAX_ONE_STEP_LEVERAGE)
