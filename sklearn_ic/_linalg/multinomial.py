"""The information and hat matrices of a penalised multinomial logistic regression."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from . import Array, Matrix
from .blocks import consecutive_slices
from .design import Design, row_slices
from .hat import generalised_inverse, with_constant

#: The inverse below has one row and column for each coefficient.
MAX_COEFFICIENTS = 1000


def operations(n_rows: int, n_coefficients: int, n_classes: int) -> float:
    """Those of `MultinomialHat`. The K by K system of each row runs at a low speed."""
    m = float(n_coefficients)
    return n_rows * (3 * m * m + 30 * n_classes**3) + 2 * m**3


def _spans(active: Array) -> list[slice]:
    return consecutive_slices(active.sum(axis=1))


def information(A: Array, p: Array, weights: Array, active: Array) -> Array:
    """``sum_i w_i V_i (x) a_i a_i'`` over the coefficients that `active`, (K, columns), marks.

    V is the multinomial variance at the probabilities p, (n, K), and a_i a row of A.
    """
    owner, column = np.nonzero(active)
    total = np.zeros((len(owner), len(owner)))
    for rows in row_slices(len(A), len(owner)):
        block = (A[rows].T * np.sqrt(weights[rows]))[column]
        by_class = block * p[rows].T[owner]
        total -= by_class @ by_class.T
        for span in _spans(active):
            total[span, span] += by_class[span] @ block[span].T
    return total


def softmax_inverse(curvature: Array, is_intercept: Array) -> tuple[Array, int]:
    """A generalised inverse and the rank. Shifting all classes alike does nothing."""
    # Under a ridge, only the intercepts can shift so; pinning them gives full rank.
    size = curvature.diagonal()[is_intercept].sum()
    pinned = curvature + size * np.outer(is_intercept, is_intercept)
    inverse, rank = generalised_inverse(pinned, 1e-11)
    return inverse, rank - int(is_intercept.any())


class MultinomialHat:
    """``df = tr (J + P)^-1 J`` for information J and penalty P, and each row's ``A_i``.

    ``A_i = x_i' (J + P)^-1 x_i`` is the (K, K) covariance of row i's class scores. The fit
    has the probabilities p, (n, K), and the free coefficients `active`, (K, columns).
    """

    def __init__(
        self,
        X: Matrix,
        p: Array,
        weights: Array,
        active: Array,
        ridge: float,
        intercept: bool,
    ) -> None:
        used = active.any(axis=0)
        A = X[:, used].toarray() if sparse.issparse(X) else X[:, used]
        A, active = Design(A, weights, intercept).centred(), active[:, used]
        if intercept:
            A, active = with_constant(A), with_constant(active) > 0
        self._A, self._p, self._active = A, p, active
        is_intercept = (np.nonzero(active)[1] == A.shape[1] - 1) & intercept
        penalty = ridge * ~is_intercept
        self._inverse, rank = softmax_inverse(
            information(A, p, weights, active) + np.diag(penalty), is_intercept
        )
        self.df = float(rank - penalty @ self._inverse.diagonal())

    def _covariances(self) -> Iterator[tuple[slice, Array]]:
        """Blocks of rows with their ``A_i``, shape (rows, K, K)."""
        (owner, column), n_classes = np.nonzero(self._active), self._p.shape[1]
        of_class = 1.0 * (np.arange(n_classes)[:, None] == owner)
        for rows in row_slices(len(self._A), len(owner) + n_classes**2):
            block = self._A[rows].T[column]
            covariances = np.empty((n_classes, n_classes, block.shape[1]))
            for k, span in enumerate(_spans(self._active)):
                later = slice(span.start, None)
                products = self._inverse[later, span] @ block[span]
                products *= block[later]
                covariances[k, k:] = covariances[k:, k] = of_class[k:, later] @ products
            yield rows, np.ascontiguousarray(covariances.transpose(2, 0, 1))

    def times(self, directions: Array) -> Array:
        """``A_i g_i`` for directions g, shape (n, K)."""
        parts = (a @ directions[rows, :, None] for rows, a in self._covariances())
        return np.concatenate(list(parts))[..., 0]

    def steps(
        self, gradient: Array, weights: Array, limit: float
    ) -> tuple[Array, Array]:
        """The Newton step without each row, (n, K), and that row's leverage, (n,).

        With ``H_i = w_i V_i A_i`` the step is ``A_i (I - H_i)^-1 g_i``. The leverage is the
        largest eigenvalue of ``H_i``, or its trace where that is below `limit`.
        """
        steps, leverage = np.empty_like(gradient), np.empty(len(gradient))
        identity = (1 + 1e-9) * np.eye(gradient.shape[1])
        for rows, a in self._covariances():
            p = self._p[rows]
            hats = (a - p[:, None] @ a) * (weights[rows, None] * p)[:, :, None]
            bound = np.einsum("ijj->i", hats)
            is_high = bound > limit
            bound[is_high] = np.linalg.eigvals(hats[is_high]).real.max(axis=1)
            corrected = np.linalg.solve(identity - hats, gradient[rows, :, None])
            steps[rows], leverage[rows] = (a @ corrected)[..., 0], bound
        return steps, leverage
