"""Progress bars for the long phases of a fit."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")


def progress(
    steps: Iterable[Step],
    phase: str,
    verbose: bool,
    inertia: Callable[[], float] | None = None,
) -> Iterable[Step]:
    """Return `steps`; if `verbose`, behind a bar that shows `inertia()` as it goes."""
    return _with_bar(steps, phase, inertia) if verbose else steps


def _with_bar(
    steps: Iterable[Step], phase: str, inertia: Callable[[], float] | None
) -> Iterator[Step]:
    # Importing tqdm.auto warns in a notebook without widgets: silent fits never do.
    from tqdm.auto import tqdm

    with tqdm(steps, desc=phase) as bar:
        try:
            for step in steps:
                if inertia is not None:
                    bar.set_postfix(inertia=f"{inertia():.6g}", refresh=False)
                yield step
                bar.update()
        finally:
            bar.total = bar.n  # a phase that converges early is complete
