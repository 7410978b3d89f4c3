"""Class probabilities from scores, and their recalibration. Arrays are (n, classes)."""

from bisect import bisect_left

import numpy as np

from .._linalg import Array
from .._linalg.rowwise import row_maxima, row_sums
from .target import Target

#: The mixing shares that `shrunk` tries: from 0.002 to 1, evenly spaced in the log.
_SHRINKAGES = np.geomspace(0.002, 1, 28)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def normalised(shares: Array, target: Target) -> Array:
    """Rescale each output's columns to sum to one."""
    parts = [shares[:, block] + 1e-300 for block in target.blocks]
    for part in parts:
        part /= row_sums(part)
    return _joined(parts)


def _below_maxima(scores: Array, target: Target) -> list[Array]:
    return [scores[:, b] - row_maxima(scores[:, b]) for b in target.blocks]


def softmax(scores: Array, target: Target) -> Array:
    """``exp(score)``, normalised within each output."""
    return normalised(np.exp(_joined(_below_maxima(scores, target))), target)


def score_columns(scores: Array, target: Target) -> Array:
    """Give a yes-or-no output, which has one score s, the two columns 0 and s."""
    scores = scores.reshape(len(scores), -1)
    if scores.shape[1] == target.y.shape[1]:
        return scores
    return np.stack([np.zeros_like(scores), scores], axis=2).reshape(len(scores), -1)


def fit_slope(scores: Array, target: Target) -> float:
    """The b >= 0 that maximises the likelihood of ``softmax(b * scores)``.

    There is no intercept, so the classifier's decisions are kept. About 2 / n is
    added to each indicator, so that separated scores give a finite slope.

    Let d be each score's distance below its row's highest. At the optimum, the mean m(b)
    of d under the softmax equals its mean under the indicators. ``ln m`` is nearly linear
    in b, so Newton's method is applied to it, with bisection of ``ln b`` as a safeguard.
    """
    softened = normalised(target.y + 1 / (1 + target.n_obs / 2), target)
    size = float(np.abs(scores).mean()) or 1.0
    parts = [part / -size for part in _below_maxima(scores, target)]
    observed = target.weights @ np.einsum("ij,ij->i", softened, _joined(parts))

    def moments(slope: float) -> tuple[float, float]:
        """m(b), and the variance of d, which is ``-m'(b)``; both summed over the rows."""
        mean = variance = 0.0
        for d in parts:
            terms, ones = np.exp(np.maximum(d * -slope, -500)), np.ones(d.shape[1])
            total = terms @ ones
            first = np.multiply(terms, d, out=terms) @ ones / total
            second = np.einsum("ij,ij->i", terms, d) / total
            mean += float(target.weights @ first)
            variance += float(target.weights @ (second - first**2))
        return mean, variance

    low, high = np.exp([-15.0, 15.0])
    slope = low
    for _ in range(100):
        mean, variance = moments(slope)
        low, high = (slope, high) if mean > observed else (low, slope)
        if high <= low * (1 + 1e-12):
            break
        with np.errstate(all="ignore"):
            step = np.log(np.divide(mean, observed)) * mean / variance
        if abs(step) < 1e-6 * slope:  # the next would be about 1e-12
            return float((slope + step) / size)
        slope = slope + step if low < slope + step < high else np.sqrt(low * high)
    return float(slope / size)


def linked(scores: Array, target: Target) -> Array:
    """Probabilities from scores, at the slope that suits these labels best."""
    return softmax(fit_slope(scores, target) * scores, target)


def of_observed_class(p: Array, target: Target) -> Array:
    """The probability of each row's observed class, shape (n, outputs)."""
    p = np.broadcast_to(p, target.y.shape)
    return _joined(
        [np.einsum("ij,ij->i", p[:, b], target.y[:, b])[:, None] for b in target.blocks]
    )


def rebalanced(p: Array, target: Target) -> Array:
    """Multiply each class's odds by one factor, so that its mean is its observed share.

    These are the maximum-likelihood intercepts, found by proportional fitting.
    """
    share = target.weights / target.weights.sum()
    wanted = np.maximum(target.mean, 0.5 / len(p))
    for _ in range(50):
        factor = wanted / (share @ p + 1e-300)
        p = normalised(p * factor, target)
        if np.ptp(factor) < 1e-4:
            break
    return p


def shrunk(p: Array, target: Target) -> Array:
    """`of_observed_class` under ``(1 - a) p + a * class shares``, at the best a."""
    observed = of_observed_class(p, target)
    towards = of_observed_class(target.mean, target) - observed

    def falls_after(position: int) -> bool:
        here, there = (
            observed + _SHRINKAGES[position : position + 2, None, None] * towards
        )
        return bool(
            np.sum(target.weights @ np.log((there + 1e-300) / (here + 1e-300))) <= 0
        )

    # The log-likelihood is concave in a.
    best = bisect_left(range(len(_SHRINKAGES) - 1), True, key=falls_after)
    return observed + _SHRINKAGES[best] * towards + 1e-300


def from_labels_alone(p: Array, target: Target) -> Array:
    """`of_observed_class` when only the most probable class is used.

    That class gets ``1 - e`` and each of the other K - 1 gets ``e / (K - 1)``, for
    the error rate e. The summed log is then a falling function of e.
    """
    columns = []
    for block in target.blocks:
        labels, n_classes = target.y[:, block], block.stop - block.start
        is_right = labels[np.arange(len(p)), p[:, block].argmax(axis=1)] > 0
        errors = np.average(~is_right, weights=target.weights) * len(p)
        rate = min((errors + 0.5) / (len(p) + 1), 1 - 1 / n_classes)
        columns.append(np.where(is_right, 1 - rate, rate / max(n_classes - 1, 1)))
    return np.column_stack(columns)
