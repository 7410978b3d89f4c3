"""What one ARIMA model is."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

#: The time of a fit grows as the square of the highest lag.
MAX_LAG = 800
#: The finite differences of a fit grow as the square of the number of coefficients.
MAX_COEFFICIENTS = 40


class Specification(NamedTuple):
    """ARIMA(p, d, q)(P, D, Q), of y or of its logarithm."""

    p: int = 0
    d: int = 0
    q: int = 0
    P: int = 0
    D: int = 0
    Q: int = 0
    #: A mean if nothing is differenced, and a drift after one difference.
    has_constant: bool = False
    is_log: bool = False

    @classmethod
    def read(cls, order: Any, seasonal_order: Any, is_log: bool) -> Specification:
        """As in R's ``arima``, there is a mean only if nothing is differenced."""
        for triple in (order, seasonal_order):
            if np.shape(np.array(triple, object)) != (3,) or not all(
                isinstance(count, Integral) and int(count) >= 0 for count in triple
            ):
                raise ValueError(
                    "An order is three integers of at least 0, (p, d, q) or (P, D, Q), and "
                    f"the period goes in period=; got {triple!r}."
                )
        p, d, q, P, D, Q = map(int, (*order, *seasonal_order))
        return cls(p, d, q, P, D, Q, d + D == 0, is_log)

    @property
    def order(self) -> tuple[int, int, int]:
        return self.p, self.d, self.q

    @property
    def seasonal_order(self) -> tuple[int, int, int]:
        return self.P, self.D, self.Q

    @property
    def differences(self) -> tuple[int, int]:
        return self.d, self.D

    @property
    def n_differences(self) -> int:
        return self.d + self.D

    @property
    def counts(self) -> tuple[int, int, int, int]:
        """The ARMA coefficients of each kind, in the order of a `Layout`."""
        return self.p, self.q, self.P, self.Q

    @property
    def constant(self) -> str | None:
        if not self.has_constant:
            return None
        return "drift" if self.n_differences else "mean"

    @property
    def parameters(self) -> dict[str, Any]:
        """As the estimator takes them."""
        return {
            "order": self.order,
            "seasonal_order": self.seasonal_order,
            "constant": self.constant,
            "transform": "log" if self.is_log else None,
        }

    @property
    def coefficient_names(self) -> list[str]:
        """R's, up to those of the exogenous columns."""
        kinds = zip(("ar", "ma", "sar", "sma"), self.counts, strict=True)
        names = [f"{kind}{lag + 1}" for kind, count in kinds for lag in range(count)]
        return names + ([self.constant] if self.constant else [])

    def label(self, period: int) -> str:
        seasonal = f"{self.seasonal_order}[{period}]" * any(self.seasonal_order)
        return f"ARIMA{self.order}{seasonal}".replace(" ", "")

    def description(self, period: int) -> str:
        constant = f" with {self.constant}" * self.has_constant
        return self.label(period) + " of log y" * self.is_log + constant

    def n_first_rows(self, period: int) -> int:
        """The degree of ``phi delta``: a forecast needs this many earlier values."""
        return self.p + self.d + period * (self.P + self.D)

    def is_within_limits(self, period: int) -> bool:
        highest = max(self.n_first_rows(period), self.q + period * self.Q)
        return highest <= MAX_LAG and sum(self.counts) <= MAX_COEFFICIENTS
