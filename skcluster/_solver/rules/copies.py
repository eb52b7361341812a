"""The user's rows behind each distinct row, and how a parted one is dealt out to them.

The solver sees equal rows as one, and may spread its weight over several clusters. Its
copies are then dealt out in turn. With unequal weights a copy can straddle two pieces,
and must be rounded to one.
"""

from collections import defaultdict

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from skcluster._runtime.types import Array
from skcluster._solver.partition import NO_PARTS, Parts
from skcluster._solver.rules.paths import ROUNDING


class Copies:
    """Input rows with `weights`, of which `target` names one of `n_rows` distinct rows.

    Rows that count but have no target are the cosine metric's all-zero rows. They are
    copies of one more row, the blank one, which is equally far from every centre.
    """

    def __init__(self, target: Array, weights: Array, n_rows: int) -> None:
        self.target = np.where((target < 0) & (weights > 0), n_rows, target)
        self.weights, self._n_rows = weights, n_rows
        self.blank_weight = float(weights[self.target == n_rows].sum())
        #: Whether whole numbers of weight are always whole rows.
        self.are_single = bool(((weights == 1) | (weights == 0)).all())

    def deal(self, parts: Parts) -> Parts:
        """Return the position, the cluster and the weight of each copy of `parts`."""
        if not len(parts.rows):
            return NO_PARTS
        is_parted = np.zeros(self._n_rows + 2, bool)  # the last entry is for target -1
        is_parted[parts.rows] = True
        positions = np.flatnonzero(is_parted[self.target])
        positions = positions[
            np.lexsort((self.weights[positions], self.target[positions]))
        ]
        weights = self.weights[positions]
        labels, straddlers = np.empty(len(positions), np.int32), {}
        runs = _runs(self.target[positions]), _runs(parts.rows)
        for copies, pieces in zip(*runs, strict=True):
            ends, cuts = weights[copies].cumsum(), parts.weights[pieces].cumsum()
            starts, slack = ends - weights[copies], ROUNDING * ends[-1]
            first = cuts[:-1].searchsorted(starts + slack)
            last = cuts[:-1].searchsorted(ends - slack)
            labels[copies] = parts.clusters[pieces[first]]
            for at in np.flatnonzero(last > first).tolist():
                edges = [starts[at], *cuts[first[at] : last[at]], ends[at]]
                clusters = parts.clusters[pieces[first[at] : last[at] + 1]].tolist()
                straddlers[copies[at]] = dict(
                    zip(clusters, np.diff(edges), strict=True)
                )
        for copy, cluster in _rounded(_without_cycles(straddlers)).items():
            labels[copy] = cluster
        return Parts(positions, labels, weights)

    def gathered(self, dealt: Parts) -> Parts:
        """Return what `deal` gave, as pieces of the distinct rows again."""
        at = self.target[dealt.rows], dealt.clusters
        sums = sparse.coo_array((dealt.weights, at))
        sums.sum_duplicates()
        return Parts(sums.row.astype(np.intp), sums.col.astype(np.intp), sums.data)


#: For each row, its weight in each of its clusters.
_Shares = dict[int, dict[int, float]]


def _runs(values: Array) -> list[Array]:
    """Return the positions of each run of equal `values`."""
    return np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1)


def _without_cycles(shares: _Shares) -> _Shares:
    """Return shares with the same sums that link rows and clusters as a forest.

    Only ties make a cycle, so weight can be sent round it for free until a link breaks.
    """
    if len(shares) < 2:
        return shares
    links = [(row, cluster) for row in shares for cluster in shares[row]]
    rows, clusters = (
        np.unique(end, return_inverse=True)[1] for end in np.array(links).T
    )
    ends = np.append(rows, len(shares) + clusters), np.tile(range(len(links)), 2)
    sums = sparse.csr_array((np.ones(2 * len(links)), tuple(np.array(ends, np.int32))))
    if len(links) == sums.shape[0] - connected_components(sums @ sums.T)[0]:
        return shares
    amounts = np.array([shares[row][cluster] for row, cluster in links])
    unit = amounts.max()
    # The simplex method ends at a corner, and the links of a corner have no cycle.
    corner = optimize.linprog(
        np.zeros(len(links)), A_eq=sums, b_eq=sums @ amounts / unit, method="highs-ds"
    ).x
    forest: _Shares = {row: {min(shares[row]): 0.0} for row in shares}
    for at in np.flatnonzero(corner > 0)[::-1].tolist():
        row, cluster = links[at]
        kept = {other: share for other, share in forest[row].items() if share}
        forest[row] = kept | {cluster: corner[at] * unit}
    return forest


def _rounded(forest: _Shares) -> dict[int, int]:
    """Give each row one of its clusters. No size changes by as much as a row weighs.

    Each tree is walked from its root. A cluster has met one row when its turn comes,
    and takes or leaves each of the others so as to stay nearest its size.
    """
    rows_in = defaultdict(list)
    for row, shares in forest.items():
        for cluster in shares:
            rows_in[cluster].append(row)
    labels: dict[int, int] = {}
    surplus = dict.fromkeys(rows_in, 0.0)
    waiting = sorted(rows_in, reverse=True)
    while waiting:
        cluster = waiting.pop()
        for row in rows_in[cluster]:
            if row in labels:
                continue
            shares, weight = forest[row], sum(forest[row].values())
            others = [other for other in shares if other != cluster]
            is_taken = not others or surplus[cluster] + weight / 2 <= shares[cluster]
            labels[row] = cluster if is_taken else max(others, key=shares.__getitem__)
            for each, share in shares.items():
                surplus[each] += weight * (each == labels[row]) - share
            waiting += others
    return labels
