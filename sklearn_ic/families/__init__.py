"""Likelihood families. Pass one, or its name, as `family`.

In the formulas y is the target and mu the prediction, both of shape (n,) or
(n, outputs), and phi is the dispersion. A row with precision weight w has the
dispersion ``phi / w``.
"""

from numbers import Real
from typing import Any

from .._likelihood.target import Target
from ._base import COUNTS as COUNTS
from ._base import DENSITY as DENSITY
from ._base import Family, Profile, UserFamily
from ._continuous import AsymmetricLaplace, BestOf, Gaussian, Huber, Tweedie
from ._continuous import ExponentialFamily as ExponentialFamily
from ._counts import Bernoulli, Binomial, NegativeBinomial, ZeroInflated
from ._counts import CountFamily as CountFamily
from ._labels import Categorical

__all__ = [
    "AsymmetricLaplace", "Bernoulli", "BestOf", "Binomial", "Categorical", "Family",
    "Gaussian", "Huber", "NegativeBinomial", "Profile", "Target", "Tweedie", "UserFamily",
    "ZeroInflated", "get_family",
]  # fmt: skip

# A stored search names each class by its module, which must be this public one.
for _name in set(__all__) - {"Target", "get_family"}:
    globals()[_name].__module__ = __name__

_NAMED: dict[str, Family] = {
    "gaussian": Gaussian(),
    "normal": Gaussian(),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    "inverse_gaussian": Tweedie(3),
    "laplace": AsymmetricLaplace(),
    "huber": Huber(),
    "categorical": Categorical(),
    "binomial": Categorical(),
    "bernoulli": Categorical(),
    "multinomial": Categorical(),
}


def get_family(family: Any) -> Family:
    """Resolve a name, a Tweedie power or a function to a family."""
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family.lower() in _NAMED:
        return _NAMED[family.lower()]
    if isinstance(family, Real) and (family == 0 or float(family) >= 1):
        return Tweedie(float(family)) if family else Gaussian()
    if callable(family):
        return UserFamily(family)
    raise ValueError(
        f"family must be 'auto', one of {sorted(_NAMED)}, a Family, a Tweedie power of "
        f"0 or at least 1, or a callable (y, prediction); got {family!r}."
    )
