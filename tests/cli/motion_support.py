"""Series whose motion is known, and the judging of what motion-correct finds in them."""

import functools

import numpy as np
from conftest import ROOT
from flat_support import load_nibabel, save_nifti
from scipy import ndimage
from scipy.spatial.transform import Rotation

MICRONS = np.diag([0.0002, 0.0002, 0.001, 1])


def rigid(shift=(0, 0, 0), degrees=(0, 0, 0), centre=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.add(centre, shift) - matrix[:3, :3] @ centre
    return matrix


def wandering(count, millimetres=3, degrees=3):
    random = np.random.default_rng(5)
    moved = [rigid(*random.uniform(-1, 1, (2, 3)) * [[millimetres], [degrees]]) for _ in range(count - 1)]
    return np.array([np.eye(4), *moved])


def slab(shape=(56, 64, 24), spacing=(-3.2, 3.2, 3.6)):
    """Oblique and mirrored, through the middle of the phantom, which goes on above and below it."""
    affine = rigid(degrees=(12, -5, 8)) @ np.diag([*spacing, 1])
    affine[:3, 3] = (2, -3, 6) - affine[:3, :3] @ (np.subtract(shape, 1) / 2)
    return shape, affine


@functools.cache
def phantom(contrast=None):
    """As a scanner of low resolution sees it. `contrast` gives other values to 0, 45, 100, 150 and 220."""
    values, affine = load_nibabel(ROOT / "data/phantom.nii.gz")
    if contrast:
        values = np.interp(values, (0, 45, 100, 150, 220), contrast)
    return ndimage.gaussian_filter(values.astype("float32"), (1.3, 1.3, 1)), affine


def head(motions, grid=None, contrasts=None, noise=2):
    """In frame t, the tissue from the point p lies at motions[t] @ p."""
    shape, affine = grid or slab()
    frames = []
    for motion, contrast in zip(motions, contrasts or [None] * len(motions), strict=True):
        values, to_world = phantom(contrast)
        to_phantom = np.linalg.inv(motion @ to_world) @ affine
        frames.append(ndimage.affine_transform(values, to_phantom, output_shape=shape, order=1))
    series = np.stack(frames, -1)
    return series + np.random.default_rng(1).normal(0, noise, series.shape).astype("float32"), affine


def spots(shifts, shape, count, seed=2, sigma=1.5):
    """Gaussians of height 1 that lie at random, `count` of them in a field, and move by so many voxels."""
    shifts = np.asarray(shifts, float)
    low, high = -shifts.max(0), np.subtract(shape, 1) - shifts.min(0)
    total = round(count * np.prod(high[:2] - low[:2]) / np.prod(shape[:2]))
    places = np.random.default_rng(seed).uniform(low, high, (total, 3))
    frames = []
    for shift in shifts:
        x, y, z = (
            np.exp(-(((np.arange(side) - at[:, None]) / sigma) ** 2) / 2)
            for side, at in zip(shape, (places + shift).T, strict=True)
        )
        frames.append(np.stack([(x * depth[:, None]).T @ y for depth in z.T], -1))
    return np.stack(frames, -1)


def photographed(light, peak=60, background=10):
    """With photon noise, under a lamp that is brightest in the middle."""
    x, y = (np.linspace(-1, 1, side) ** 2 for side in light.shape[:2])
    lamp = np.exp(-0.5 * (x[:, None] + y))[..., None, None]
    return np.random.default_rng(4).poisson(lamp * (background + peak * light)).astype("uint16") + 100


def read_table(path):
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)


def matrices_of(table):
    matrices = np.tile(np.eye(4), (len(table), 1, 1))
    for row, column in np.ndindex(3, 4):
        matrices[:, row, column] = table[f"m{row}{column}"]
    return matrices


def corrected(volfilter, folder, series, affine, *words, **options):
    """The table. The series is left in out.nii."""
    save_nifti(folder / "in.nii", series, affine)
    volfilter("in.nii", "motion-correct", *words, "--csv", "motion.csv", "-o", "out.nii", **options)
    return read_table(folder / "motion.csv")


def errors(table, motions):
    """For each frame, the mean distance in millimetres between the true and the found places of a brain."""
    points = np.vstack([np.random.default_rng(0).uniform(-40, 40, (3, 200)), np.ones(200)])
    return np.linalg.norm((matrices_of(table) - motions) @ points, axis=1).mean(1)


def drift_of(table, affine=MICRONS):
    """In voxels."""
    return np.column_stack([table[f"shift_{axis}"] for axis in "xyz"]) / np.diag(affine)[:3]
