"""What the search tries, where, and for how long.

It works on the smallest sketch of the rows that is worth making, and carries the answer
back, layer by layer: landmarks stand in for a kernel, a sample for many rows, and
principal axes for many features. Only the shape of the data steers it, never its
storage or a measure of time, so a faster loop changes no label.
"""

from collections.abc import Callable

import numpy as np

from skcluster._runtime.progress import progress
from skcluster._solver.lloyd import FULLY, ROUGHLY, rank, settle
from skcluster._solver.partition import Partition, RowPartition
from skcluster._solver.protocol import (
    Centers,
    Draft,
    GramSpace,
    RowSpace,
    Space,
    VectorSpace,
)
from skcluster._solver.search.breathing import breathe, grown, shrunk
from skcluster._solver.search.hartigan import hartigan
from skcluster._solver.search.local import breathe_locally, descend, shrink
from skcluster._solver.search.momentum import coast
from skcluster._solver.search.swaps import swap
from skcluster._solver.seeding import grow, seed, top_down

# Sketches.
#: A sketch is worth making if it is this many times smaller.
_WORTH_A_SKETCH = 2
#: The rows of a sample: a base, and more for each cluster. More find a better start.
_SAMPLE_BASE, _SAMPLE_PER_CLUSTER = 8000, 100
#: The axes of a projection beyond one for each cluster. More follow the rows closer.
_AXES_BASE = 24
#: Up to this many values, finding axes costs more than it saves.
_FEW_VALUES = 2**17
#: A projection that is this many times narrower, as for text, is searched three times.
_TINY_SKETCH = 50
#: The landmarks of a kernel's sketch: a base, more for each cluster, and a limit. More
#: find a better start, and cost time.
_LANDMARKS_BASE, _LANDMARKS_PER_CLUSTER, _LANDMARKS_LIMIT = 64, 4, 512
#: Landmarks that keep under this share of the squared distances between this many rows,
#: as in text, say little of clusters. Means of cells say more, for a few passes.
_POOR_SKETCH, _PROBES = 0.15, 32
#: Those cells: a base, and more for each cluster. More are purer, and cost memory.
_CELLS_BASE, _CELLS_PER_CLUSTER = 16, 4

# The search by runs of the loop.
#: In the smallest sketch, the most centres that a breath adds, and the most breaths
#: that may fail. More are slower, and find a little more.
_DEEPEST, _PATIENCE = 10, 12
#: Beside an exact kernel's quadratic pass, a longer search in its sketch costs little.
_ROWS_PER_SWAP, _MOST_SWAPS = 110, 150
#: A kernel's features have optima far apart, as rings and half discs are. Breaths
#: return to the same one, and this many swaps reach the others.
_FEATURE_SWAPS = 12
#: Single moves pay in clusters of up to this many rows.
_SMALL_CLUSTER = 200
#: Rows that make single moves among themselves; more where a pass is dear.
_BATCH, _KERNEL_BATCH = 48, 512
#: The breaths that may fail after a change of k.
_RESIZE = (3, 2)

# The local search.
#: It takes over from this many clusters. Runs of the loop find a little more, but in a
#: time that grows with the square of k.
_LOCAL_FROM = 64
#: It looks at all centres this often at most, with this many breaths between.
_MAX_LOOKS, _BREATHS_PER_LOOK = 6, 2
#: Its first breaths count a loss at this share, and so try more than is sure to gain.
#: Fewer clusters are more often unlucky: they get this number over k, if that is more.
_HOPEFUL, _HOPEFUL_CLUSTERS = 1 / 3, 512
#: Its rounds of single moves before those breaths, and the most after any later look.
_FIRST_ROUNDS, _MAX_ROUNDS = 2, 8

# The way back to all rows.
#: A sketch or a local search can rank two close optima wrongly. A second look, of two
#: breaths that may fail, puts that right. Each adds this many centres at least.
_SECOND_LOOK = 3
#: It is taken up to these clusters, rows, and rows times clusters times features.
_FEW_CLUSTERS, _FEW_ROWS, _FEW_PRODUCTS = 128, 200_000, 150_000_000
#: Features beyond these are not counted there, as such wide rows are mostly zeros.
_WIDEST = 1024
#: Carried-over centres settle for up to this many iterations, so that the user's
#: `max_iter` is not spent on it.
_MAX_ITER = 300


def search(
    space: Space,
    n_clusters: int,
    init: str | Centers,
    rng: np.random.Generator,
    tol: float,
) -> Partition:
    """Return a partition at the best start found from `init`, settled within `tol`."""
    local = space.local
    if isinstance(local, GramSpace):
        n_swaps = min(len(local.weights) // _ROWS_PER_SWAP, _MOST_SWAPS)
        return _Search(n_clusters, rng, n_swaps).by_landmarks(local, init)
    n_swaps = _FEATURE_SWAPS if local.is_derived else 0
    found = _Search(n_clusters, rng, n_swaps).by_sample(
        local, init, tol if local is space else np.inf
    )
    if local is space:
        return found
    partition = space.partition(found.centers)
    settle_fully(space, partition, tol)
    return partition


def resize(
    space: VectorSpace,
    partition: RowPartition,
    n_clusters: int,
    rng: np.random.Generator,
    max_looks: int = _MAX_LOOKS,
) -> RowPartition:
    """Return a settled partition with `n_clusters` centres, by a short search.

    It starts from `partition`, which may have any number and is left as it is. Among
    many clusters it looks at all centres `max_looks` times at most.
    """
    centers = partition.centers
    if max(n_clusters, len(centers)) >= _LOCAL_FROM:
        draft = space.draft(partition.labels, rng)
        _search_locally(space, draft, n_clusters, _BREATHS_PER_LOOK, max_looks)
        centers = space.centers_of(draft.labels, n_clusters)
    partition = space.partition(centers)
    if n_clusters >= _LOCAL_FROM:
        return settle(partition)
    partition = shrunk(space, grown(space, partition, n_clusters, rng), n_clusters)
    return settle(breathe(space, partition, _RESIZE, rng, ROUGHLY))


def refresh(
    space: VectorSpace, centers: Centers, rng: np.random.Generator
) -> RowPartition:
    """Return a settled partition from `centers` that a search found not long ago."""
    return resize(space, space.partition(centers), len(centers), rng, max_looks=1)


def settle_fully(space: Space, partition: Partition, tol: float) -> None:
    """Run the loop on carried-over centres, so that little is left for the user's."""
    phase = "settling" if space.workers.verbose else None
    settle(partition, FULLY, _MAX_ITER, tol, phase)


def sample_size(n_clusters: int) -> int:
    """Return how many rows are enough to search for `n_clusters` centres."""
    return _SAMPLE_BASE + _SAMPLE_PER_CLUSTER * n_clusters


def sampled(
    space: VectorSpace, n_clusters: int, rng: np.random.Generator
) -> VectorSpace:
    """Return a sample that is enough for `n_clusters`, or `space` if it is small."""
    size = sample_size(n_clusters)
    is_large = len(space.weights) > _WORTH_A_SKETCH * size
    return space.sample(size, n_clusters, rng) if is_large else space


def flattened(
    space: VectorSpace | GramSpace, n_clusters: int, rng: np.random.Generator
) -> VectorSpace:
    """Return the same rows in few coordinates: by landmarks, by axes, or as given."""
    if isinstance(space, GramSpace):
        return _embedded(space, n_clusters, rng)
    n_axes, width = _AXES_BASE + n_clusters, space.n_features
    is_small = len(space.weights) * width <= _FEW_VALUES
    if is_small or width <= _WORTH_A_SKETCH * n_axes:
        return space
    return space.projection(n_axes, rng)


def sketches(
    space: VectorSpace | GramSpace, n_clusters: int, rng: np.random.Generator
) -> tuple[VectorSpace, VectorSpace]:
    """Return the rows `flattened`, and those `sampled`, for up to `n_clusters`."""
    flat = flattened(space, n_clusters, rng)
    return flat, sampled(flat, n_clusters, rng)


def _embedded(
    space: GramSpace, n_clusters: int, rng: np.random.Generator
) -> VectorSpace:
    """Return the rows in the span of landmarks or, if those miss too much, of cells."""
    count = _LANDMARKS_BASE + _LANDMARKS_PER_CLUSTER * n_clusters
    sketch = space.embedding(min(count, _LANDMARKS_LIMIT), rng)
    probes = np.arange(0, len(space.weights), 1 + len(space.weights) // _PROBES)
    kept, total = (each.distances_among(probes).sum() for each in (sketch, space))
    if n_clusters >= _LOCAL_FROM or not 0 < kept < _POOR_SKETCH * total:
        return sketch
    n_cells = _CELLS_BASE + _CELLS_PER_CLUSTER * n_clusters
    start = sketch.partition(seed(sketch, n_cells, "random", rng))
    labels = settle(start, ROUGHLY).labels
    cells = space.partition(space.centers_of(labels, n_cells))
    hartigan(space, cells, _KERNEL_BATCH)
    return space.span(cells)


class _Search:
    """The layers of one search, from the outermost in."""

    def __init__(self, n_clusters: int, rng: np.random.Generator, n_swaps: int) -> None:
        self.k, self.rng, self.n_swaps = n_clusters, rng, n_swaps
        #: Whether single moves follow in an exact kernel, so that a sketch needs none.
        self.moves_follow = False

    def by_landmarks(self, space: GramSpace, init: str | Centers) -> RowPartition:
        sketch, self.moves_follow = flattened(space, self.k, self.rng), True
        partition = self._through(space, sketch, init, self.by_sample)
        hartigan(space, partition, _KERNEL_BATCH)
        return partition

    def by_sample(
        self, space: VectorSpace, init: str | Centers, tol: float = np.inf
    ) -> RowPartition:
        sample = sampled(space, self.k, self.rng)
        if sample is space:
            return self.by_axes(space, init, tol)
        partition = space.partition(self.by_axes(sample, init).centers)
        coast(partition, _MAX_ITER, tol, space.workers.verbose)
        return self._second_look(space, partition, tol)

    def by_axes(
        self, space: VectorSpace, init: str | Centers, tol: float = np.inf
    ) -> RowPartition:
        if self.k >= _LOCAL_FROM:  # many clusters differ along more than a few axes
            return self.locally(space, init, tol)
        sketch = flattened(space, self.k, self.rng)
        if sketch is space:
            return self.by_runs(space, init, tol)
        n_tries = 3 if space.n_features > _TINY_SKETCH * (_AXES_BASE + self.k) else 1
        partition = self._through(space, sketch, init, self.by_runs, n_tries)
        return self._second_look(space, partition, tol)

    def by_runs(
        self, space: VectorSpace, init: str | Centers, tol: float = np.inf
    ) -> RowPartition:
        partition = space.partition(seed(space, self.k, init, self.rng))
        # Few clusters have few local optima.
        depths = np.linspace(min(self.k, _DEEPEST), 1, min(self.k + 1, _PATIENCE))
        partition = breathe(
            space, partition, depths.round().astype(int).tolist(), self.rng
        )
        partition = swap(space, partition, self.n_swaps, self.rng)
        if len(space.weights) <= _SMALL_CLUSTER * self.k and not self.moves_follow:
            hartigan(space, partition, _BATCH)
        settle_fully(space, partition, tol)
        return partition

    def locally(
        self, space: VectorSpace, init: str | Centers, tol: float
    ) -> RowPartition:
        if isinstance(init, str):
            draft = top_down(space, self.k, self.rng)
        else:
            draft = space.draft(space.partition(init).labels, self.rng)
        n_hopeful = max(_BREATHS_PER_LOOK, _HOPEFUL_CLUSTERS // self.k)
        _search_locally(space, draft, self.k, n_hopeful, _MAX_LOOKS)
        partition = space.partition(space.centers_of(draft.labels, self.k))
        return self._second_look(space, partition, tol)

    def _through(
        self,
        space: RowSpace,
        sketch: VectorSpace,
        init: str | Centers,
        inner: Callable[[VectorSpace, str | Centers], RowPartition],
        n_tries: int = 1,
    ) -> RowPartition:
        """Search in a `sketch` of the same rows. Labels carry over between the two."""
        if not isinstance(init, str):
            init = sketch.centers_of(space.partition(init).labels, self.k)
        found = min((inner(sketch, init) for _ in range(n_tries)), key=rank)
        return space.partition(space.centers_of(found.labels, self.k))

    def _second_look(
        self, space: VectorSpace, partition: RowPartition, tol: float
    ) -> RowPartition:
        n_rows, k = len(space.weights), self.k
        n_products = n_rows * k * min(space.n_features, _WIDEST)
        if k <= _FEW_CLUSTERS and n_rows <= _FEW_ROWS and n_products <= _FEW_PRODUCTS:
            depths = [max(k // part, _SECOND_LOOK) for part in (8, 16)]
            partition = breathe(space, partition, depths, self.rng)
        settle_fully(space, partition, tol)
        return partition


def _search_locally(
    space: VectorSpace, draft: Draft, n_clusters: int, n_hopeful: int, max_looks: int
) -> None:
    """Bring `draft` to `n_clusters`, and improve it until no breath is sure to gain."""
    grow(draft, n_clusters)
    shrink(draft, n_clusters)
    draft.look_around()
    descend(draft, _FIRST_ROUNDS)
    breathe_locally(draft, n_hopeful, _HOPEFUL)
    looks = range(1, max_looks)
    for _ in progress(looks, "search", space.workers.verbose, draft.inertia):
        draft.look_around()
        descend(draft, _MAX_ROUNDS)
        if not breathe_locally(draft, _BREATHS_PER_LOOK):
            break
