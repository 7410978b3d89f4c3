"""Trees: one unpruned tree holds the tree of every ``ccp_alpha``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...rules._explain import complete
from ...rules._tree import Nodes, can_price
from .protocol import Declined, Job, Shared, is_positive, path_for


@path_for(
    "DecisionTreeRegressor",
    "DecisionTreeClassifier",
    parameter="ccp_alpha",
    accepts=lambda value: is_positive(value) or value == 0,
)
def _pruning(job: Job) -> Iterator[Shared]:
    given = job.model.random_state
    # The winner is grown again, and must break its ties as the scored tree did.
    seed = job.data.settings.seed if given is None else given
    whole = job.fit(ccp_alpha=0.0, random_state=seed)
    if not can_price(whole):
        raise Declined

    def build(alpha: float) -> Any:
        return job.fit(ccp_alpha=alpha, random_state=seed).set_params(
            random_state=given
        )

    nodes = Nodes(whole, job.data)
    for position, alpha in enumerate(job.values):
        yield [position], complete(nodes.describe(alpha), whole, job.data), build
