"""register where a search is easily misled: by a scalp, a narrow overlap, or objects that are unrelated."""

import functools

import numpy as np
import pytest
from scipy import ndimage
from test_register import SLIGHT, error, head, motion, register  # noqa: F401

# ruff: noqa: F811

GRID = motion(shift=(-90, -108, -90), stretch=2 * np.eye(3))


def texture(shape, sigma, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (values / values.std()).astype("float32")


@functools.cache
def tissues():
    """Air, scalp, skull, fluid, grey matter and white matter, as 0 to 5."""
    x, y, z = np.indices((91, 109, 91)) * 2.0 + GRID[:3, 3, None, None, None]
    radius = np.sqrt((x / (66 - 0.1 * y)) ** 2 + (y / 84) ** 2 + (z / 62) ** 2)
    brain = 3 + np.digitize(texture(radius.shape, 2) + 3 * (0.8 - radius), [-1.2, 0.2])
    return np.select([radius < 1, radius < 1.05, radius < 1.15, radius < 1.28], [brain, 3, 2, 1])


def scanned(values, sigma):
    voxels = ndimage.gaussian_filter(np.array(values, "float32")[tissues()], sigma)
    return voxels + np.random.default_rng(1).normal(0, 3, voxels.shape).astype("float32")


@pytest.mark.parametrize(
    ("values", "first", "model", "truth"),
    [
        ([0, 8, 1, 5, 100, 30], 0, "rigid", motion((6, -9, 4), (7, -12, 9))),
        ([0, 8, 1, 5, 100, 30], 0, "affine", motion((70, 20, -40), (60, -70, 30))),
        ([0, 12, 1, 200, 150, 120], 40, "affine", motion((6, -9, 4), (7, -12, 9))),
        ([0, 12, 1, 200, 150, 120], 50, "affine", motion()),
    ],
    ids=["pet", "turned pet", "epi", "top of an epi"],
)
def test_a_brain_is_not_laid_on_the_scalp(register, values, first, model, truth):
    slab = motion(shift=(0, 0, first), stretch=np.diag([1, 1, 2]))
    moving = scanned(values, 1.3)[:, :, first::2], truth @ GRID @ slab
    found = register(moving, "--model", model, fixed=(scanned([0, 170, 15, 30, 80, 112], 0.5), GRID))
    within = np.array([[x, y, z, 1] for x in (-35, 35) for y in (-45, 45) for z in (15, 40)]).T
    assert error(found, truth, within) < 2


def spots(shape, count, seed=0):
    values = np.zeros(shape)
    values[tuple(np.random.default_rng(seed).integers(0, shape, (count, len(shape))).T)] = 1e4
    return ndimage.gaussian_filter(values, 2) + 50


def counted(values, seed):
    return np.atleast_3d(np.random.default_rng(seed).poisson(values).astype("float32"))


@pytest.mark.parametrize(
    ("scene", "shift", "stage", "model"),
    [
        (lambda: spots((800, 800), 1100), (360, 7, 0), (0, 0, 0), "translation"),
        (lambda: spots((800, 800), 1100), (5, 320, 0), (0, 350, 0), "translation"),
        (lambda: 500 + 60 * texture((800, 800), 3), (300, 280, 0), (0, 0, 0), "rigid"),
        (lambda: 500 + 60 * texture((128, 128, 64), 1.5), (54, 3, 2), (0, 0, 0), "translation"),
    ],
    ids=["a tenth", "a stage that is off", "a corner", "stacks"],
)
def test_tiles_are_joined_by_a_narrow_overlap(register, scene, shift, stage, model):
    whole = np.atleast_3d(scene())
    sides = np.maximum(np.array(whole.shape) // 2, 1)
    first, second = (whole[tuple(map(slice, at, at + sides))] for at in (np.zeros(3, int), np.array(shift)))
    moving = counted(second, 1), motion(shift=stage)
    found = register(moving, "--model", model, fixed=(counted(first, 2), np.eye(4)))
    shared = np.array([[*shift, 1], [*(sides - 1), 1]]).T
    assert error(found, motion(shift=np.subtract(stage, shift)), shared) < 0.2


def test_a_few_spots_that_coincide_join_no_tiles(register):
    moving, fixed = ((counted(spots((256, 256), 25, seed), seed), np.eye(4)) for seed in (1, 2))
    register(moving, "--model", "translation", fixed=fixed, status=1)
    assert "no better than chance" in register.said


def test_a_small_ball_is_no_part_of_a_head(register):
    ball = np.linalg.norm(np.indices((30, 30, 30)) - 14.5, axis=0) < 12
    register(
        (ball.astype("uint8"), np.eye(4)), fixed=(scanned([0, 170, 15, 30, 80, 112], 0.5), GRID), status=1
    )
    assert "--initial identity" in register.said


def test_identity_starts_from_where_the_volumes_lie(register):
    voxels, affine = head()
    assert error(register((voxels, SLIGHT @ affine), "--initial", "identity"), SLIGHT) < 0.1
