"""Paths evaluate many values of one parameter for about the cost of one fit.

A path changes speed only. What it cannot do as the plain loop would, it declines.
"""

from . import (  # noqa: F401  (importing a module registers its path)
    boosting,
    elastic_net,
    forest,
    glm,
    neighbours,
    principal_components,
    pruning,
    ridge,
)
from .protocol import Job, Path, find_path

__all__ = ["Job", "Path", "find_path"]
