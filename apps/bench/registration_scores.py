"""How well a registration, a motion correction or a bias correction has done. It needs only NumPy and SciPy.

Points are LPS millimetres, and a transform takes a point of the fixed volume to the moving one, as in ITK.
"""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
from scipy import ndimage
from scipy.spatial.transform import Rotation

Array: TypeAlias = npt.NDArray[Any]

FLIP = np.diag([-1.0, -1, 1, 1])
"""Between RAS and LPS."""
NIFTI_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4"}
WHITE_MATTER = [2, 41]
DEEP_STRUCTURES = [*WHITE_MATTER, 4, 7, 8, *range(10, 19), 26, 28, 43, 46, 47, *range(49, 55), 58, 60]
"""FreeSurfer's numbers of what is scored beside the parcels of the cortex."""


@dataclass
class Image:
    voxels: Array
    """Indexed x, y, z, and then by time point or component."""
    affine: Array
    """From an index to a point."""

    def points(self, inside: Array) -> Array:
        return moved(self.affine, np.argwhere(inside))

    def indices(self, points: Array) -> Array:
        return moved(np.linalg.inv(self.affine), points)


@dataclass
class Scores:
    accuracy: float
    folds: int | None = None
    """The voxels whose Jacobian is not positive."""
    roughness: float | None = None
    """The standard deviation of the Jacobian's logarithm."""


def moved(matrix: Array, points: Array) -> Array:
    result: Array = points @ matrix[:3, :3].T + matrix[:3, 3]
    return result


def read(path: Path) -> Image:
    """Little-endian NIfTI-1 with an sform. Vectors come in LPS."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    rank, *sides = struct.unpack_from("<8h", data, 40)
    intent, kind = struct.unpack_from("<2h", data, 68)
    offset, slope, intercept = struct.unpack_from("<3f", data, 108)
    if struct.unpack_from("<i", data) != (348,) or struct.unpack_from("<h", data, 254) == (0,):
        raise SystemExit(f"{path} is not little-endian NIfTI-1 with an sform")
    shape = [*sides[:3], *(side for side in sides[3:rank] if side > 1)]
    voxels = np.frombuffer(data, NIFTI_TYPES[kind], np.prod(shape), int(offset)).reshape(shape, order="F")
    if abs(slope) > 0 and (slope, intercept) != (1, 0):
        voxels = voxels * slope + intercept
    if intent == 1006:
        voxels = voxels * FLIP.diagonal()[:3]
    rows = np.reshape(struct.unpack_from("<12f", data, 280), (3, 4))
    return Image(voxels, FLIP @ np.vstack([rows, [0, 0, 0, 1]]))


def euler_matrix(path: Path) -> Array:
    """Of a file with ITK's Euler3DTransform, which turns about y, then x, then z."""
    fields = dict(line.split(":") for line in path.read_text().splitlines() if ":" in line)
    x, y, z, *shift = map(float, fields["Parameters"].split())
    centre = np.array(fields["FixedParameters"].split()[:3], float)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("yxz", [y, x, z]).as_matrix()
    matrix[:3, 3] = centre + shift - matrix[:3, :3] @ centre
    return matrix


def displacements(folder: Path, results: Path) -> Image:
    """On the fixed grid, from the results' field.nii, or else from their matrix.txt."""
    fixed = read(folder / "fixed.nii.gz")
    if not (results / "field.nii").exists():
        points = fixed.points(np.ones(fixed.voxels.shape, bool)).reshape(*fixed.voxels.shape, 3)
        return Image(moved(np.loadtxt(results / "matrix.txt"), points) - points, fixed.affine)
    field = read(results / "field.nii")
    if field.voxels.shape[:3] != fixed.voxels.shape or not np.allclose(field.affine, fixed.affine, atol=0.01):
        raise SystemExit("the field is not on the fixed grid")
    return field


def with_jacobian(accuracy: float, field: Image, inside: Array) -> Scores:
    """By central differences."""
    along_axes = np.stack([np.gradient(field.voxels, axis=axis)[inside] for axis in range(3)], -1)
    jacobian = np.linalg.det(np.eye(3) + along_axes @ np.linalg.inv(field.affine[:3, :3]))
    return Scores(accuracy, int((jacobian <= 0).sum()), float(np.log(np.maximum(jacobian, 1e-3)).std()))


def overlap(folder: Path, results: Path) -> Scores:
    """The mean Dice of the structures that both brains have, with labels from the nearest voxel."""
    field = displacements(folder, results)
    fixed, moving = read(folder / "fixed_labels.nii.gz"), read(folder / "moving_labels.nii.gz")
    everywhere = np.ones(fixed.voxels.shape, bool)
    nearest = np.floor(moving.indices(fixed.points(everywhere) + field.voxels[everywhere]) + 0.5)
    brought = ndimage.map_coordinates(moving.voxels, nearest.T, order=0).astype(int)
    own = fixed.voxels[everywhere].astype(int)
    shared = np.intersect1d(own, moving.voxels).astype(int)
    scored = shared[np.isin(shared, DEEP_STRUCTURES) | ((shared > 1000) & (shared % 1000 != 0))]
    both, ours, theirs = (
        np.bincount(labels, minlength=scored.max() + 1)[scored]
        for labels in (own[own == brought], own, brought)
    )
    return with_jacobian(float(np.mean(2 * both / (ours + theirs))), field, fixed.voxels > 0)


def landmark_error(folder: Path, results: Path) -> Scores:
    field = displacements(folder, results)
    fixed, moving = (np.loadtxt(folder / f"{side}_landmarks.txt") for side in ("fixed", "moving"))
    places = field.indices(fixed).T
    shifts = [ndimage.map_coordinates(field.voxels[..., axis], places, order=1) for axis in range(3)]
    error = np.linalg.norm(fixed + np.transpose(shifts) - moving, axis=1).mean()
    return with_jacobian(float(error), field, read(folder / "fixed_mask.nii.gz").voxels > 0)


def transform_error(folder: Path, results: Path) -> Scores:
    """The mean distance from where the true transform takes the labelled voxels."""
    field, inside = displacements(folder, results), read(folder / "fixed_labels.nii.gz").voxels > 0
    points = field.points(inside)
    truth = moved(euler_matrix(folder / "truth.tfm"), points)
    return Scores(float(np.linalg.norm(points + field.voxels[inside] - truth, axis=1).mean()))


def motion_error(folder: Path, results: Path) -> Scores:
    """The same within a mask, over the frames after the first. motion.csv has their matrices in RAS."""
    table = np.genfromtxt(results / "motion.csv", delimiter=",", names=True)
    found = np.array([[table[f"m{row}{column}"] for column in range(4)] for row in range(3)])
    found = FLIP[:3, :3] @ np.moveaxis(found, -1, 0) @ FLIP
    mask = read(folder / "mask.nii.gz")
    points = mask.points(mask.voxels > 0)
    wrong = (found - np.loadtxt(folder / "truth.txt").reshape(-1, 3, 4))[1:]
    return Scores(float(np.mean([np.linalg.norm(moved(matrix, points), axis=1) for matrix in wrong])))


def white_variation(folder: Path, results: Path) -> Scores:
    """The coefficient of variation in percent, a voxel away from the white matter's edge."""
    white = ndimage.binary_erosion(np.isin(read(folder / "labels.nii.gz").voxels, WHITE_MATTER))
    values = read(results / "result.nii").voxels[white].astype(float)
    return Scores(float(100 * values.std() / values.mean()))
