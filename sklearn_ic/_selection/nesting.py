"""Find the fits that a smaller model, which they contain, shows to be poor optima."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._evaluation.plan import Params, params_key
from .._fit.fitting import configured
from .._fit.registry import Nesting, entry_of
from .._fit.summary import FitSummary
from .._fit.wrappers import innermost

#: A smaller shortfall of the log-likelihood does not show in a table.
_MIN_SHORTFALL = 0.01


def flag_local_optima(
    estimator: Any, candidates: Sequence[Params], fits: FitSummary
) -> None:
    """Give the status "local_optimum" to densities that fit worse than a special case."""
    is_sound = np.isin(fits.status, ("ok", "unconverged")) & (fits.n_free == 0)
    groups: dict[tuple[Nesting, Hashable], dict[int, Any]] = defaultdict(dict)
    for index in np.flatnonzero(is_sound & fits.is_scored).tolist():
        model = innermost(configured(estimator, candidates[index]))[0]
        if nesting := entry_of(model).nesting:
            others = {
                name: value
                for name, value in candidates[index].items()
                if name.rpartition("__")[2] not in nesting.parameters
            }
            groups[nesting, params_key(others)][index] = model
    likelihood = fits.log_likelihood
    for (nesting, _), models in groups.items():
        for index, model in models.items():
            special = [
                i for i, other in models.items() if nesting.contains(model, other)
            ]
            shortfall = likelihood[special].max() - likelihood[index]
            if shortfall > _MIN_SHORTFALL and fits.status[index] == "ok":
                fits.status[index] = "local_optimum"
                fits.reason[index] = (
                    f"Its log-likelihood is {shortfall:.2f} below that of a smaller model "
                    "that it contains, so it is not at its maximum, and other candidates "
                    "may not be either. Put a StandardScaler first, and raise n_init."
                )
