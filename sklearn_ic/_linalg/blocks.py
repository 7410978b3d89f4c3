"""The positions of blocks that lie end to end."""

from collections.abc import Iterable
from itertools import accumulate, pairwise


def consecutive_slices(sizes: Iterable[int]) -> list[slice]:
    edges = accumulate(map(int, sizes), initial=0)
    return [slice(start, stop) for start, stop in pairwise(edges)]
