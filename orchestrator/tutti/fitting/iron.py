"""A compass's iron. As it turns, its readings lie on an ellipsoid, or on an ellipse if it is kept level."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from tutti.fitting.estimates import Floats

_WEAKEST_UT = 5  # the Earth's level field is stronger, except near a magnetic pole
_ROUNDS = 12
_MOST_POINTS = 20_000


@dataclass(frozen=True, slots=True)
class Iron:
    offset_ut: Floats
    matrix: Floats
    strays_ut: Floats  # of each reading from the shape: a column for each direction in which that can be seen
    is_level: bool


def fit_iron(field_ut: Floats) -> Iron | None:
    """None unless it was turned all the way round. The field's strength and bearing are unknown, so the matrix is
    taken neither to scale the field nor to turn it."""
    return _level(field_ut) or _tumbled(field_ut)


def _level(field_ut: Floats) -> Iron | None:
    if (shape := _ellipsoid(field_ut[:, :2])) is None:
        return None
    centre, matrix, true, radius = shape
    known, heights = np.c_[true, np.ones(len(true))], field_ut[:, 2]
    kept = np.ones(len(true), bool)
    for _ in range(_ROUNDS):
        slope = np.linalg.lstsq(known[kept], heights[kept], rcond=None)[0]
        kept = _typical(above := heights - known @ slope)
    outside = np.linalg.norm(true, axis=1) - radius
    # Disturbances alone may reach all round, but few of them lie on one ellipse.
    sectors = np.floor(np.arctan2(*true.T) * 6 / math.pi).astype(int) % 12
    covered = np.bincount(sectors, kept & _typical(outside)) > np.bincount(sectors) / 3
    if covered.sum() < 11 or np.median(abs(above)) > radius / 10 or math.hypot(*slope[:2]) > 0.35:
        return None
    whole = np.eye(3)
    whole[:2, :2], whole[2, :2] = matrix, slope[:2]
    return Iron(np.r_[centre, 0], whole, np.c_[outside, above], is_level=True)


def _tumbled(field_ut: Floats) -> Iron | None:
    if (shape := _ellipsoid(field_ut)) is None:
        return None
    centre, matrix, true, radius = shape
    strays = np.linalg.norm(true, axis=1) - radius
    if np.linalg.eigvalsh(np.cov(true[_typical(strays)].T / radius))[0] < 0.08:  # all round, it would be a third
        return None
    return Iron(centre, matrix, strays[:, None], is_level=False)


def _typical(strays: Floats) -> np.ndarray:
    return np.asarray(abs(strays) <= 4 * np.median(abs(strays)))


def _ellipsoid(points: Floats) -> tuple[Floats, Floats, Floats, float] | None:
    """Its centre and matrix, the points without them, and their radius. Each round leaves out the disturbed ones."""
    size, middle = points.shape[1], points.mean(axis=0)
    some = points[:: 1 + len(points) // _MOST_POINTS] - middle
    rows, columns = np.array([*combinations_with_replacement(range(size), 2)]).T
    terms, kept = np.c_[some[:, rows] * some[:, columns], some], np.ones(len(some), bool)
    for _ in range(_ROUNDS):
        weights = np.linalg.lstsq(terms[kept], np.ones(kept.sum()), rcond=None)[0]
        kept = _typical(terms @ weights - 1)
    form = np.zeros((size, size))
    form[rows, columns] = weights[:-size] / 2
    stretches, axes = np.linalg.eigh(form := form + form.T)
    if stretches[0] <= max(1e-12, stretches[-1] / 9):
        return None
    centre = middle - np.linalg.solve(form, weights[-size:]) / 2
    matrix = axes @ np.diag(np.sqrt(stretches.prod() ** (1 / size) / stretches)) @ axes.T
    true = (points - centre) @ np.linalg.inv(matrix)
    radius = float(np.median(lengths := np.linalg.norm(true, axis=1)))
    is_sound = radius > _WEAKEST_UT and np.median(abs(lengths - radius)) < radius / 10
    return (centre, matrix, true, radius) if is_sound else None
