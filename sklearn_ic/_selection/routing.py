"""Share the parameters of ``fit`` between the estimator, the scorers and the splitter."""

import warnings
from collections.abc import Mapping
from inspect import signature
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.dummy import DummyClassifier
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from .._compat import router_owner
from .._fit.registry import is_from_sklearn
from .._metrics.scorers import PredictionScorer
from .cv import splitter_for_routing
from .scoring import Scoring


class Routed(NamedTuple):
    estimator: dict[str, Any]
    #: By each scorer's key.
    scorers: dict[str, dict[str, Any]]
    splitter: dict[str, Any]


def router_of(search: Any, scoring: Scoring) -> MetadataRouter:
    router = MetadataRouter(owner=router_owner(search))
    mapping = MethodMapping().add(caller="fit", callee="fit")
    if scoring.score_key is None:
        mapping.add(caller="score", callee="score")
    router.add(estimator=search.estimator, method_mapping=mapping)
    for key, scorer in scoring.callables.items():
        mapping = MethodMapping().add(caller="fit", callee="score")
        if key == scoring.score_key:
            mapping.add(caller="score", callee="score")
        router.add(**{f"scorer_{key}": scorer}, method_mapping=mapping)
    # Inside another search, a published criterion leaves the groups to that one.
    if search.cv is not None or not scoring.on_all_rows:
        mapping = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=splitter_for_routing(search.cv), method_mapping=mapping)
    return router


def route(search: Any, params: Mapping[str, Any], scoring: Scoring) -> Routed:
    estimator, groups = search.estimator, params.get("groups")
    if params and get_config()["enable_metadata_routing"]:
        is_requested = get_routing_for_object(estimator).consumes("fit", ["groups"])
        if groups is not None and not is_requested and search.cv is None:
            scoring.check_suits_dependent_rows()
        routed = process_routing(search, "fit", **params)
        return Routed(
            dict(routed["estimator"]["fit"]),
            {key: dict(routed[f"scorer_{key}"]["score"]) for key in scoring.callables},
            dict(routed["splitter"]["split"]) if "splitter" in routed else {},
        )
    rest = {name: value for name, value in params.items() if name != "groups"}
    if groups is not None and "groups" in signature(estimator.fit).parameters:
        rest["groups"] = groups
        if search.cv is None and scoring.on_all_rows:
            groups = None  # the estimator's own likelihood allows for them
    return Routed(
        rest, weights_for_scorers(scoring, rest, estimator), {"groups": groups}
    )


def weights_for_scorers(
    scoring: Scoring, params: Mapping[str, Any], estimator: Any
) -> dict[str, dict[str, Any]]:
    """As in GridSearchCV, a metric gets `sample_weight` but not one step's weights."""
    routed: dict[str, dict[str, Any]] = {}
    of_any_step = next(
        (v for k, v in params.items() if k.endswith("sample_weight")), None
    )
    for key, scorer in scoring.callables.items():
        is_metric = key in scoring.metrics
        weights = params.get("sample_weight") if is_metric else of_any_step
        routed[key] = {}
        if weights is not None and _takes_weights(scorer, estimator):
            routed[key]["sample_weight"] = weights
        elif weights is not None:
            message = f"The scoring {key}={scorer} does not support sample_weight."
            warnings.warn(message, UserWarning, stacklevel=7)
    return routed


def _takes_weights(scorer: Any, estimator: Any) -> bool:
    if not isinstance(scorer, PredictionScorer):
        # Any other scorer of scikit-learn calls the estimator's own score.
        is_own = is_from_sklearn(scorer) and hasattr(estimator, "score")
        return (
            "sample_weight"
            in signature(estimator.score if is_own else scorer).parameters
        )
    X, y = [[0], [1]], [0, 1]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            scorer(DummyClassifier().fit(X, y), X, y, sample_weight=[1, 1])
    except Exception as error:  # such rows need not suit it; only one refusal matters
        return not (isinstance(error, TypeError) and "sample_weight" in str(error))
    return True
