"""Generated data on which to try the estimators."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state, check_scalar

__all__ = ["make_smiley"]

# Rows are dealt to the parts in this repeating order, so that the long outline gets
# half of them and any four or more rows cover every part.
_DEALING_ORDER = (0, 1, 2, 3, 0, 0, 3, 0, 0, 0, 1, 2, 3, 0, 3, 0)


def make_smiley(
    n_samples: int = 500,
    *,
    noise: float = 0.02,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Draw a smiley face: four clusters that no set of centres can separate.

    Parameters
    ----------
    n_samples : int, default=500
        Number of rows. The outline gets half, the mouth a quarter and each eye an
        eighth.
    noise : float, default=0.02
        Standard deviation of the Gaussian noise added to each coordinate. The outline
        has radius 1, and the gaps between the parts are about 0.4 wide.
    random_state : int, RandomState instance or None, default=None
        Seeds the noise and the order of the rows.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points, shuffled.
    y : ndarray of shape (n_samples,)
        0 for the outline, 1 and 2 for the left and right eyes, 3 for the mouth.

    Examples
    --------
    >>> import numpy as np
    >>> from skcluster.datasets import make_smiley
    >>> X, y = make_smiley(400, random_state=0)
    >>> X.shape
    (400, 2)
    >>> np.bincount(y).tolist()
    [200, 50, 50, 100]
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(noise, "noise", Real, min_val=0)
    if not np.isfinite(noise):
        raise ValueError(f"noise must be a finite number, 0 or more; got {noise}.")
    rng = check_random_state(random_state)

    y = np.sort(np.resize(np.array(_DEALING_ORDER, dtype=np.intp), n_samples))
    n_outline, n_left, n_right, n_mouth = np.bincount(y, minlength=4)
    X = np.vstack(
        [
            _arc(n_outline, radius=1.0, start=0, stop=360),
            _disc(n_left, radius=0.1) + np.array([-0.35, 0.35]),
            _disc(n_right, radius=0.1) + np.array([0.35, 0.35]),
            _arc(n_mouth, radius=0.55, start=205, stop=335),
        ]
    )
    X += rng.normal(scale=noise, size=X.shape)
    order = rng.permutation(n_samples)
    return X[order], y[order]


def _arc(
    n_points: int, radius: float, start: float, stop: float
) -> NDArray[np.float64]:
    """Space points evenly on a circle about the origin, between angles in degrees."""
    angles = np.radians(np.linspace(start, stop, n_points, endpoint=False))
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _disc(n_points: int, radius: float) -> NDArray[np.float64]:
    """Fill a disc about the origin evenly, by turning the golden angle each point."""
    golden_angle = 180 * (3 - np.sqrt(5))
    radii = np.sqrt((np.arange(n_points) + 0.5) / max(n_points, 1))
    return radii[:, None] * _arc(n_points, radius, 0, golden_angle * n_points)
