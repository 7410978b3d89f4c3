"""Which subsets of terms are allowed."""

from dataclasses import dataclass
from math import comb

import numpy as np

from .._linalg import Array


@dataclass(frozen=True)
class Space:
    """Subsets are boolean masks over terms."""

    #: ``needs[i, j]``: term i enters only with term j. It is transitive and reflexive.
    needs: Array
    kept: Array
    most: int

    def allows(self, masks: Array) -> Array:
        complete = (
            ~(masks @ self.needs & ~masks).any(axis=1) if self.is_nested else True
        )
        return (
            complete
            & masks[:, self.kept].all(axis=1)
            & (masks.sum(axis=1) <= self.most)
        )

    @property
    def is_nested(self) -> bool:
        return bool(self.needs.sum() > len(self.needs))

    def every_subset(self, limit: int) -> Array | None:
        """All allowed subsets, or None as soon as there prove to be more than `limit`."""
        free = np.flatnonzero(~self.kept)
        if not self.is_nested:
            max_size = min(self.most - self.kept.sum(), len(free))
            if sum(comb(len(free), size) for size in range(max_size + 1)) > limit:
                return None
        masks, sizes = self.kept[None].copy(), self.kept.sum(keepdims=True)
        # A term's parts need fewer terms than it does, so they come first.
        for term in free[np.argsort(self.needs[free].sum(axis=1), kind="stable")]:
            parts = np.flatnonzero(self.needs[term])
            can = (sizes < self.most) & masks[:, parts[parts != term]].all(axis=1)
            if len(masks) + can.sum() > limit:
                return None
            grown = masks[can]
            grown[:, term] = True
            masks, sizes = (
                np.concatenate([masks, grown]),
                np.concatenate([sizes, sizes[can] + 1]),
            )
        return masks

    def neighbours(self, mask: Array, add: bool, drop: bool) -> Array:
        moves = (mask ^ np.eye(len(mask), dtype=bool))[np.where(mask, drop, add)]
        # Backward search may start above the cap, and must be able to come down.
        widened = Space(self.needs, self.kept, max(self.most, int(mask.sum()) - 1))
        return moves[widened.allows(moves)]
