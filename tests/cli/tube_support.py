"""Tubes of known size, on any grid."""

import numpy as np


def drawn(is_inside, low, high, spacing, offset):
    """A mask of the box from `low` to `high` in millimetres, and its affine. `offset` is in voxels."""
    spacing = np.asarray(spacing, float)
    origin = (np.floor(np.asarray(low) / spacing) - 1 + offset) * spacing
    shape = np.ceil((high - origin) / spacing).astype(int) + 2
    points = np.moveaxis(np.indices(shape, "float32"), 0, -1) * spacing + origin
    affine = np.diag([*spacing, 1])
    affine[:3, 3] = origin
    return is_inside(points).astype("uint8"), affine


def in_tube(points, start, end, radius, flat=False):
    length = np.linalg.norm(end - start)
    direction = (end - start) / length
    along = (points - start) @ direction
    within = np.clip(along, 0, length)
    is_near = ((points - start - within[..., None] * direction) ** 2).sum(-1) <= radius**2
    return is_near & (along == within) if flat else is_near


def tubes(segments, spacing, offset, flat=False):
    """Each segment is a start, an end and a radius."""
    ends = np.array([point for start, end, _ in segments for point in (start, end)])
    margin = max(radius for _, _, radius in segments)

    def is_inside(points):
        return np.any([in_tube(points, *segment, flat) for segment in segments], 0)

    return drawn(is_inside, ends.min(0) - margin, ends.max(0) + margin, spacing, offset)


def lathed(direction, length, radius_at, spacing, offset, flat):
    """A tube from the origin, whose radius is a function of the way along it."""

    def is_inside(points):
        along = np.clip(points @ direction, 0, length)
        return in_tube(points, np.zeros(3), length * direction, radius_at(along), flat)

    margin = radius_at(np.linspace(0, length)).max()
    end = length * direction
    return drawn(is_inside, np.minimum(end, 0) - margin, np.maximum(end, 0) + margin, spacing, offset)


def torus(major, minor, axis, spacing, offset):
    def is_inside(points):
        height = points @ axis
        aside = np.sqrt(np.maximum((points**2).sum(-1) - height**2, 0))
        return (aside - major) ** 2 + height**2 <= minor**2

    reach = major * np.sqrt(np.maximum(1 - axis**2, 0)) + minor
    return drawn(is_inside, -reach, reach, spacing, offset)


def tree(turn, half_angle=35, radii=(5, 4, 3), lengths=(45, 40, 35)):
    """The segments of a trunk that forks twice. `turn` is a rotation matrix."""
    segments = []

    def grow(start, direction, side, depth):
        end = start + lengths[depth] * direction
        segments.append((turn @ start, turn @ end, radii[depth]))
        for angle in np.radians([half_angle, -half_angle]) if depth + 1 < len(radii) else []:
            grow(end, np.cos(angle) * direction + np.sin(angle) * side, np.cross(direction, side), depth + 1)

    grow(np.zeros(3), np.array([0.0, 0, 1]), np.array([1.0, 0, 0]), 0)
    return segments


def side_by_side(masks):
    """One volume of them all, along x, and the index at which each begins."""
    height, depth = np.max([mask.shape[1:] for mask in masks], 0)
    padded = [
        np.pad(mask, [(0, 0), (0, height - mask.shape[1]), (0, depth - mask.shape[2])]) for mask in masks
    ]
    return np.concatenate(padded), np.cumsum([0, *map(len, masks)])[:-1]
