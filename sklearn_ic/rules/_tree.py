"""Decision trees, whose search for splits costs more than their leaves."""

from typing import Any

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import rule_for


@rule_for(
    "DecisionTreeRegressor",
    "DecisionTreeClassifier",
    df_source="the held-out gap, and at least the leaves' values",
)
def _tree(model: Any, data: Data) -> Description:
    return Description(min_df=model.get_n_leaves() * data.target(model).n_free)
