"""Errors and warnings of the package."""


class UnsupportedEstimatorError(ValueError):
    """The estimator has no likelihood, degrees of freedom or asked-for criterion."""


class NotComparableError(ValueError):
    """The likelihoods are of different things, so no ranking of them has meaning."""


class MissingValueError(ValueError):
    """A formula reads a column with missing values. It ends a search, not one candidate."""


class SelectionWarning(UserWarning):
    """A model was chosen or scored, but something about it deserves a look."""
