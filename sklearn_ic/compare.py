"""Rank models that are already fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._fit.data import Data, Settings
from ._fit.resampling import Resampling
from ._selection.cv import read_cv
from ._selection.fitted import FittedModels
from ._selection.messages import check_metrics, warn_of_training_fit
from ._selection.notes import basis_notes, dependence_notes
from ._selection.report import ranked_table
from ._selection.results import judge
from ._selection.routing import weights_for_scorers
from ._selection.scoring import Scoring
from ._selection.stated import StatedModels, lacks_refits
from .exceptions import NotComparableError
from .table import ICTable


def compare_models(
    models: Mapping[str, Any],
    X: Any = None,
    y: Any = None,
    *,
    scoring: Any = "auto",
    cv: Any = None,
    groups: Any = None,
    return_train_score: bool = False,
    sample_weight: Any = None,
    fit_params: Mapping[str, Mapping[str, Any]] | None = None,
    family: Any = "auto",
    df: Any = "auto",
    weight_type: str = "auto",
) -> ICTable:
    """Rank fitted models by an information criterion or a held-out metric.

    Each model's weight is ``exp(-delta / 2)``, scaled to sum to one.

    The models may be scikit-learn estimators, statsmodels results, and objects of any
    class that has a rule from :func:`register`. One that states its own likelihood, as
    a statsmodels result does, has no held-out rows. With such a model among them,
    ``scoring="auto"`` is AICc, and metrics, `cv` and `groups` are refused.

    Parameters
    ----------
    models : dict
        Fitted models by name. All must have been fitted on the same rows.
    X, y : array-like, optional
        The training rows. A model that was fitted on some columns of a data frame
        is given just those columns. A statsmodels result needs neither, and is
        checked against any that is given.
    scoring : str, Criterion, callable, list or dict, default="auto"
        As for :class:`ICSearchCV`. Of several, the first decides.
    cv, groups, return_train_score : optional
        As for :class:`ICSearchCV` and its ``fit``. Where no closed form gives held-out
        predictions, copies of the models are refitted.
    sample_weight : array-like, optional
        The weights that the estimators were fitted with. A statsmodels result holds
        its own.
    fit_params : dict, optional
        Under a model's name, any further arguments that its ``fit`` was given, such as
        an offset: ``{"xgb": {"base_margin": offset}}``.
    family, df, weight_type : default="auto"
        As for :class:`ICSearchCV`. A statsmodels result refuses `family`.

    Returns
    -------
    ICTable

    Raises
    ------
    NotComparableError
        If the likelihoods are of different things, or a model shows that it was
        fitted on other rows or another target. Also for other differencing, for REML
        fits with different fixed effects, and for REML against maximum likelihood.
    UnsupportedEstimatorError
        If a model has no likelihood, or no known number of parameters.

    References
    ----------
    Burnham and Anderson (2002), Model Selection and Multimodel Inference, 2.9.
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError(
            "models must be a dict from names to fitted estimators, with at least one."
        )
    if unknown := set(fit_params or ()).difference(models):
        raise ValueError(
            f"fit_params is keyed by the models' names, and {min(unknown)!r} is not one."
        )
    has_cv = cv is not None or groups is not None
    read = Scoring.read(scoring, False, has_cv)
    # The whole of X decides how weights are read, so that all models read them alike.
    whole = Data(X, y, {}, Settings(family, df, weight_type), sample_weight)
    names, given = list(models), list(models.values())
    data = [
        whole.changed(X=_own_columns(name, model, X)) for name, model in models.items()
    ]
    for position, name in enumerate(models):
        if fit_params and name in fit_params:
            data[position] = data[position].changed(params=fit_params[name])
    if lacks_refits(given, whole):
        stated = StatedModels(given, data, read, names, has_cv or return_train_score)
        outcome, remarks = stated.outcome(), []
        verdict = judge(outcome, stated.scoring, stated.request)
    else:
        scheme = read_cv(cv, {"groups": groups}, given[0], whole, read)
        resampling = Resampling(scheme, given[0], whole)
        read = read.with_default(None, resampling.is_exchangeable)
        params = weights_for_scorers(read, {"sample_weight": sample_weight}, given[0])
        request = read.request(
            resampling, params, return_train_score, raise_errors=True
        )
        fitted = FittedModels(given, data, read, request, names)
        fitted.check_rows()
        outcome, remarks = fitted.outcome(), list(dependence_notes(scheme.unit))
        verdict = judge(outcome, read, fitted.request)
        check_metrics(outcome, verdict.key)
        warn_of_training_fit(read, request, lambda: (fitted.models[0], data[0]))
    return ranked_table(
        {"model": names},
        verdict.results,
        verdict.name,
        verdict.winners,
        remarks,
        basis_notes(outcome.fits, whole, verdict.c_hat),
    )


def _own_columns(name: str, model: Any, X: Any) -> Any:
    """The columns of a data frame that the model was fitted on; of an array, all."""
    names = list(getattr(model, "feature_names_in_", ()))
    if names and set(names) <= set(getattr(X, "columns", ())):
        return X[names]
    n_columns = np.shape(X)[1:2] if hasattr(X, "shape") else ()
    if n_columns and getattr(model, "n_features_in_", n_columns[0]) != n_columns[0]:
        raise NotComparableError(
            f"{name!r} was fitted on {model.n_features_in_} columns, but X has "
            f"{n_columns[0]}. Pass a data frame, or select columns in a pipeline."
        )
    return X
