"""Breathing among many clusters: hundreds of centres at once, on nearby rows only.

Every cluster tries a split, and says what its loss would cost. So a breath can be as
deep as the splits that promise more than the losses, and needs no run of the loop.
"""

import numpy as np

from skcluster._data.ties import coarse, descending
from skcluster._solver.protocol import Draft
from skcluster._solver.search.breathing import idlest

#: A breath adds at most this share of the clusters; deeper ones disturb too much.
_DEEPEST = 0.2
#: A breath is taken if it promises this share of the inertia.
_PROMISING = 1e-3
#: Single moves stop at a round that gains less than this share of the inertia.
_SETTLED = 2e-4


def descend(draft: Draft, max_rounds: int) -> None:
    """Make rounds of single moves while they gain anything to speak of."""
    for _ in range(max_rounds):
        if draft.move_rows() < _SETTLED:
            break


def breathe_locally(draft: Draft, max_breaths: int, loss_share: float = 1.0) -> int:
    """Take breaths while they are promising, and return how many.

    A loss counts at `loss_share` of its estimate, which leaves out that the clusters
    around it will adapt.
    """
    n_breaths = 0
    while n_breaths < max_breaths and _breathe(draft, loss_share):
        n_breaths += 1
    return n_breaths


def _breathe(draft: Draft, loss_share: float) -> bool:
    n_clusters, losses = draft.n_clusters, loss_share * np.sort(draft.losses())
    gains = draft.split_gains()
    best = descending(gains)[: int(_DEEPEST * n_clusters)]
    best = best[coarse(gains[best]) > coarse(losses[: len(best)].clip(0))]
    if (gains[best] - losses[: len(best)]).sum() <= _PROMISING * draft.inertia():
        return False
    draft.split(best)
    draft.move_rows()
    shrink(draft, n_clusters)
    draft.move_rows()
    return True


def shrink(draft: Draft, n_clusters: int) -> None:
    """Drop the clusters that are missed least, until `n_clusters` are left."""
    while (excess := draft.n_clusters - n_clusters) > 0:
        count = min(excess, 1 + int(_DEEPEST * draft.n_clusters))
        dropped = idlest(draft.losses(), draft.heirs(), count)
        if len(dropped):
            draft.drop(dropped)
        else:
            draft.look_around()
