"""Lloyd's iterations for k-means, on many small problems in one call."""

from typing import NamedTuple

import numpy as np

from .compiler import lanes
from .jit import entry, kernel, leaf


class Scratch(NamedTuple):
    """Room for one problem. The points' axis is padded to whole lanes."""

    columns: np.ndarray
    """float32, coordinates by points."""
    apart: np.ndarray
    """float32, two rows: each point's distance from one centre, and from the nearest so far."""
    before: np.ndarray
    sums: np.ndarray
    """Centres by coordinates. In float64, so that taking a point out leaves no trace of it."""
    sizes: np.ndarray


@kernel
def _assign(columns: np.ndarray, centres: np.ndarray, apart: np.ndarray, labels: np.ndarray) -> None:
    """Each point's nearest centre, the first of equals, by |c|^2 - 2 c.x."""
    for centre in range(len(centres)):
        length = np.float32(0)
        for axis in range(len(columns)):
            length += centres[centre, axis] * centres[centre, axis]
        for first in range(0, columns.shape[1], lanes.WIDTH):
            total = lanes.splat(np.float32(-0.5) * length)
            for axis in range(len(columns)):
                term = lanes.multiply(lanes.splat(centres[centre, axis]), lanes.load(columns, axis, first))
                total = lanes.add(total, term)
            lanes.store(apart, 0, first, lanes.multiply(total, lanes.splat(np.float32(-2))))
        for point in range(len(labels)):
            distance, least, label = apart[0, point], apart[1, point], labels[point]
            is_nearer = (centre == 0) | (distance < least)
            apart[1, point], labels[point] = (distance, np.int32(centre)) if is_nearer else (least, label)


@leaf
def _count(room: Scratch, point: np.ndarray, label: int, sign: int) -> None:
    room.sizes[label] += sign
    for axis in range(len(point)):
        room.sums[label, axis] += sign * point[axis]


@kernel
def _settle(
    points: np.ndarray, centres: np.ndarray, n_iterations: int, labels: np.ndarray, room: Scratch
) -> float:
    for centre in range(len(centres)):
        room.sizes[centre] = 0
        for axis in range(centres.shape[1]):
            room.sums[centre, axis] = 0
    loss = 0.0
    for iteration in range(n_iterations):
        _assign(room.columns, centres, room.apart, labels)
        loss, has_moved = 0.0, False
        for point in range(len(points)):
            loss += room.apart[1, point]
            if iteration == 0 or labels[point] != room.before[point]:
                if iteration > 0:
                    _count(room, points[point], room.before[point], -1)
                _count(room, points[point], labels[point], 1)
                room.before[point], has_moved = labels[point], True
        if not has_moved:
            break
        for centre in range(len(centres)):
            if room.sizes[centre] > 0:
                for axis in range(centres.shape[1]):
                    centres[centre, axis] = room.sums[centre, axis] / room.sizes[centre]
    return loss


@entry
def iterate(
    points: np.ndarray,
    centres: np.ndarray,
    n_iterations: int,
    labels: np.ndarray,
    losses: np.ndarray,
    room: Scratch,
) -> None:
    """Move `centres`, problems by starts by centres by coordinates; with no iterations, fill `labels`."""
    for problem in range(len(points)):
        for point in range(points.shape[1]):
            for axis in range(points.shape[2]):
                room.columns[axis, point] = points[problem, point, axis]
        for start in range(centres.shape[1]):
            own, found = centres[problem, start], labels[problem, start]
            if n_iterations == 0:
                _assign(room.columns, own, room.apart, found)
            else:
                losses[problem, start] = _settle(points[problem], own, n_iterations, found, room)
