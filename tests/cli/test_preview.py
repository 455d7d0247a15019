"""What a preview shows, and where."""

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from PIL import Image
from scipy import ndimage
from test_pictures import GRIDS, affine_of, balls

SHAPE = (61, 57, 51)


@pytest.fixture
def save(tmp_path):
    def save(name, values, axes=GRIDS["plain"]):
        nib.save(nib.Nifti1Image(values, affine_of(axes, values.shape)), tmp_path / name)

    return save


@pytest.fixture
def preview(volfilter, tmp_path):
    def preview(source, options="", **more):
        volfilter(*source.split(), "preview", "look.png", *options.split(), **more)
        return np.asarray(Image.open(tmp_path / "look.png")).astype(int)

    return preview


def quarters(page):
    half = len(page) // 2
    return [page[:half, :half], page[:half, half:], page[half:, :half], page[half:, half:]]


def white_in(picture):
    """Rightwards and downwards from the middle."""
    return np.argwhere(picture.min(-1) == 255)[:, ::-1] - (np.array(picture.shape[1::-1]) - 1) / 2


@pytest.mark.parametrize("grid", GRIDS)
def test_a_ball_is_round_and_on_its_own_side(save, preview, grid):
    save("in.nii", balls(GRIDS[grid], SHAPE, [(13, 13, 13)]), GRIDS[grid])
    for panel in quarters(preview("in.nii", "--at 13,13,13mm --window 0.49 0.02"))[:3]:
        ball = white_in(panel)
        assert np.all(ball.mean(0) < -20)  # the right, the front and the head are to the left, or up
        spread = np.sqrt(np.linalg.eigvalsh(np.cov(ball.T)))
        assert spread[0] > 0.9 * spread[1]


def test_the_window_and_the_projection(save, preview):
    values = np.full((9, 9, 9), 40, np.int16)
    values[4, 4, 0] = 140
    save("in.nii", values)
    panels = quarters(preview("in.nii", "--window 50 400"))
    assert_equal([panel[246, 246, 0] for panel in panels], [121, 121, 121, 185])


def test_a_montage_goes_upwards(save, preview):
    save("in.nii", np.broadcast_to(np.arange(12, dtype=np.uint8) * 20, (10, 10, 12)), np.diag([1, 1, -1]))
    page = preview("in.nii", "--montage 4 --window 127.5 255")
    assert_equal([panel[246 - 20, 246 - 20, 0] for panel in quarters(page)], [200, 140, 80, 20])
    assert preview("in.nii", "--montage 400").shape == preview("in.nii", "--montage 12").shape


def test_an_overlay_from_another_grid(save, preview):
    save("in.nii", balls(GRIDS["plain"], SHAPE, [(12, 0, 0)]))
    save("mask.nii", (balls(GRIDS["oblique"], SHAPE, [(12, 0, 0)]) > 0.5).astype(np.uint8), GRIDS["oblique"])
    plain = preview("in.nii", "--window 0.49 0.02")
    ball = quarters(plain)[0].min(-1) == 255
    marked, outlined = (
        quarters(preview("in.nii", f"--window 0.49 0.02 --overlay mask.nii {more}") != plain)[0].any(-1)
        for more in ["", "--outline"]
    )
    assert_allclose(ndimage.center_of_mass(marked), ndimage.center_of_mass(ball), atol=3)
    assert marked.sum() == pytest.approx(ball.sum(), rel=0.1)
    assert_equal(outlined, marked & ~ndimage.binary_erosion(marked))


def test_a_pipe_within_a_budget(tmp_path, save, preview):
    save("in.nii", np.random.default_rng(2).integers(0, 900, (300, 200, 150), np.int16))
    piped = preview("- --memory 12MiB", input=(tmp_path / "in.nii").read_bytes(), text=False)
    assert_equal(piped, preview("in.nii"))


@pytest.mark.parametrize("value, shade", [(0, 0), (5, 255), (np.nan, 0)])
def test_one_voxel(save, preview, value, shade):
    save("in.nii", np.full((1, 1, 1), value, np.float32))
    assert_equal(preview("in.nii")[246, 246], shade)


@pytest.mark.parametrize(
    "options, words",
    [
        ("--at 0,0,99mm", "outside"),
        ("--window 5 0", "above 0"),
        ("--montage 0", "from 1"),
        ("--outline", "--overlay"),
    ],
)
def test_refusals(volfilter, save, options, words):
    save("in.nii", np.zeros((4, 4, 4), np.uint8))
    assert words in volfilter(*f"in.nii preview look.png {options}".split(), status=2).stderr
