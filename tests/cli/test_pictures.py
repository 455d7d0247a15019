"""Slices, colour maps and overlays, against ITK's resampler and known truths."""

import itertools

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_equal
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

NOISE = np.random.default_rng(1).integers(-900, 900, (33, 40, 21)).astype(np.int16)
TURN = Rotation.from_rotvec([0.2, -0.15, 0.25]).as_matrix()
SHEAR = np.array([[1, 0, 0], [0, 1, 0.35], [0, 0, 1]])
GRIDS = {
    "plain": np.eye(3),
    "mirrored": np.diag([-0.8, 1, 2]),
    "sagittal": np.array([[0, 0, 1.5], [-1, 0, 0], [0, -1, 0]]),
    "oblique": TURN @ np.diag([1, -1.3, 0.9]),
    "sheared": SHEAR @ np.diag([-1, -1, 1.5]),
}


def affine_of(axes, shape):
    """With the middle of the volume at the world's origin."""
    return nib.affines.from_matvec(axes * 1.0, -axes @ (np.array(shape[:3]) - 1) / 2)


@pytest.fixture
def save(tmp_path):
    def save(name, values, axes=GRIDS["plain"], intent=0):
        image = nib.Nifti1Image(values, affine_of(axes, values.shape), dtype=values.dtype)
        image.header.set_intent(intent)
        nib.save(image, tmp_path / name)

    return save


@pytest.fixture
def result(volfilter, tmp_path):
    def result(line):
        volfilter(*line.split(), "-o", "out.nii")
        return np.asarray(nib.load(tmp_path / "out.nii", mmap=False).dataobj)

    return result


@pytest.fixture
def picture(volfilter, tmp_path):
    def picture(line):
        volfilter(*line.split(), "-o", "out.png")
        return np.asarray(Image.open(tmp_path / "out.png")).astype(int)

    return picture


def balls(axes, shape, places):
    """Smooth balls of 6 mm at those points of the world, of the brightnesses 1, 2 and so on."""
    world = nib.affines.apply_affine(affine_of(axes, shape), np.moveaxis(np.indices(shape), 0, -1))
    edges = [np.clip((6 - np.linalg.norm(world - place, axis=-1)) / 2 + 0.5, 0, 1) for place in places]
    return sum((i + 1) * edge for i, edge in enumerate(edges)).astype(np.float32)


@pytest.mark.parametrize(
    "plane, method",
    [("axial", "linear"), ("sagittal", "linear"), ("0.3,-0.5,0.8", "linear"), ("-1,1,0.2", "nearest")],
)
def test_a_slice_equals_itks(volfilter, tmp_path, save, plane, method):
    save("in.nii", NOISE.astype(np.float32), GRIDS["oblique"])
    volfilter(*f"in.nii slice {plane} --at 1.3,-2.1,3mm --interpolation {method} -o out.mha".split())
    ours = sitk.ReadImage(tmp_path / "out.mha")
    interpolator = sitk.sitkLinear if method == "linear" else sitk.sitkNearestNeighbor
    theirs = sitk.Resample(sitk.ReadImage(tmp_path / "in.nii"), ours, interpolator=interpolator)
    assert_allclose(sitk.GetArrayFromImage(ours), sitk.GetArrayFromImage(theirs), atol=0.05)
    middle = ours.TransformContinuousIndexToPhysicalPoint([(side - 1) / 2 for side in ours.GetSize()])
    assert_allclose(middle, [-1.3, 2.1, 3], atol=1e-4)
    normal = {"axial": "0,0,1", "sagittal": "1,0,0"}.get(plane, plane)
    normal = np.array(normal.split(","), float) * [-1, -1, 1]
    assert_allclose(normal @ np.reshape(ours.GetDirection(), (3, 3))[:, :2], 0, atol=1e-6)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_patient_is_never_mirrored_or_stretched(save, picture, grid):
    right, front, top = (14, 0, 0), (0, 14, 0), (0, 0, 14)
    save("in.nii", balls(GRIDS[grid], (61, 57, 51), [right, front, top]), GRIDS[grid])
    # By its brightness, where each ball is in the picture: so many pixels to the right, and downwards.
    for plane, places in {
        "axial": {1: (-28, 0), 2: (0, -28)},
        "coronal": {1: (-28, 0), 3: (0, -28)},
        "sagittal": {2: (-28, 0), 3: (0, -28)},
    }.items():
        grey = picture(f"in.nii slice {plane} --pixel 0.5mm colormap gray --range 0 3")[..., 0] / 85
        middle = (np.array(grey.shape[::-1]) - 1) / 2
        points = np.stack(np.indices(grey.shape)[::-1], -1) - middle
        for brightness, place in places.items():
            ball = points[(np.linalg.norm(points - place, axis=-1) < 18) & (grey > brightness / 2)]
            assert_allclose(ball.mean(0), place, atol=0.5)
            assert_allclose(np.cov(ball.T), 36 * np.eye(2), atol=3)  # a disc with a radius of 12
            assert grey[tuple((middle + place).astype(int)[::-1])] == pytest.approx(brightness, abs=0.02)


def test_slices_and_slabs_of_voxels_are_exact(save, result):
    save("in.nii", NOISE)
    assert_equal(result("in.nii slice axial")[::-1, ::-1, 0], NOISE[:, :, 10])
    assert_equal(result("in.nii slice sagittal")[::-1, ::-1, 0], NOISE[16])
    for mode in ["max", "min", "mean"]:
        slab = result(f"in.nii slice axial --slab 5mm --mode {mode}")[::-1, ::-1, 0]
        assert_allclose(slab, getattr(NOISE[:, :, 8:13], mode)(2), atol=1e-3)
    assert_equal(result("in.nii slice axial --slab 1e9mm")[::-1, ::-1, 0], NOISE.max(2))
    assert_equal(result("in.nii slice axial --up 0,-1,0")[..., 0], NOISE[:, :, 10])


def test_frames_and_wide_values_are_kept(save, result):
    series = np.stack([NOISE, -NOISE], -1).astype(np.int64) + 2**60
    save("in.nii", series)
    assert_equal(result("in.nii slice axial")[::-1, ::-1, 0], series[:, :, 10])


def test_labels_are_picked(volfilter, save, result):
    labels = np.kron(NOISE[:6, :6, :4] % 4 * 50, np.ones((6, 6, 6))).astype(np.int16)
    save("marked.nii", labels, intent="label")
    save("bare.nii", labels)
    assert set(np.unique(result("marked.nii slice 1,2,3"))) == {0, 50, 100, 150}
    assert "treat-as" in volfilter(*"bare.nii slice 1,2,3 -o out.nii".split(), status=2).stderr
    mean = "marked.nii slice axial --slab 4mm --mode mean -o out.nii"
    assert "treat-as" in volfilter(*mean.split(), status=2).stderr


def test_a_ct_is_filled_with_air(volfilter, data, result):
    assert result(f"{data}/dicom/ct_compressed slice 1,1,1")[0, 0, 0] == -1000


@pytest.mark.parametrize("name", ["in.nii.gz", "in.zarr"])
def test_a_volume_larger_than_the_budget(volfilter, tmp_path, save, result, name):
    save("in.nii", np.tile(NOISE, (6, 5, 9)), GRIDS["mirrored"])
    volfilter("in.nii", "-o", name)
    least = "3MiB" if name.endswith("gz") else "12MiB"
    for plane in ["coronal", "1,1,1 --slab 3mm", "axial --at 9,9,30vox --size 20x20 --pixel 1mm"]:
        assert_equal(result(f"{name} slice {plane} --memory {least}"), result(f"in.nii slice {plane}"))


def test_colour_maps(save, picture):
    save("in.nii", np.r_[np.linspace(-5, 250, 256), np.nan].astype(np.float32)[:, None, None])
    ramp = np.arange(256)
    assert_equal(picture("in.nii colormap gray")[0].T, [[*ramp, 0]] * 3)
    assert_equal(picture("in.nii colormap red --invert")[0, :256].T, [ramp[::-1], 0 * ramp, 0 * ramp])
    windowed = np.clip(ramp - 5 + 128, 0, 255)
    assert_equal(picture("in.nii window -0.5 255 colormap gray")[0, :256, 0], windowed)
    assert_equal(picture("in.nii colormap gray --range -128 127")[0, :256, 0], windowed)
    for name in ["bone", "hot", "viridis", "magma", "inferno", "plasma"]:
        brightness = picture(f"in.nii colormap {name}")[0, :256:5] @ [0.2126, 0.7152, 0.0722]
        assert np.all(np.diff(brightness) > 0), name


@pytest.mark.parametrize("value, shade", [(0, 0), (-7, 0), (3e38, 255), (1e-40, 255), (np.nan, 0)])
def test_a_flat_volume(save, picture, value, shade):
    save("in.nii", np.full((4, 5, 3), value, np.float32))
    assert_equal(picture("in.nii slice axial colormap gray"), np.full((5, 4, 3), shade))


def test_vectors_are_shown_by_direction(save, picture):
    save(
        "in.nii", np.array([[2, 0, 0], [0, -2, 0], [0, 0, 0.5]], np.float32)[:, None, None, None], intent=1006
    )
    assert_equal(picture("in.nii colormap auto")[0], [[255, 0, 0], [0, 255, 0], [0, 0, 64]])


def test_labels_from_another_grid_land_on_their_anatomy(save, picture):
    places = [(14, 0, 0), (0, 14, 0)]
    save("in.nii", balls(GRIDS["plain"], (61, 57, 51), places))
    each = [balls(GRIDS["oblique"], (50, 50, 50), [place]) > 0.5 for place in places]
    save("labels.nii.gz", (each[0] + 2 * each[1]).astype(np.uint8), GRIDS["oblique"])
    grey = picture("in.nii slice axial colormap gray")
    drawn = picture("in.nii slice axial overlay labels.nii.gz --opacity 1")
    is_marked = np.ptp(drawn, axis=-1) > 0
    assert (
        is_marked[ndimage.binary_erosion(grey[..., 0] > 120)].all() and not is_marked[grey[..., 0] == 0].any()
    )
    assert_equal(drawn[~is_marked], grey[~is_marked])
    assert len(np.unique(drawn[is_marked], axis=0)) == 2
    assert_allclose(picture("in.nii slice axial overlay labels.nii.gz"), (drawn + grey) / 2, atol=0.5)


def test_a_volume_with_no_spacing_is_shown_as_stored(volfilter, tmp_path, picture):
    values = (NOISE % 256).astype(np.uint8).T.copy()
    for name, array in {"in": values, "labels": (values > 200).astype(np.uint8)}.items():
        pages = [Image.fromarray(page) for page in array]
        pages[0].save(tmp_path / f"{name}.tif", save_all=True, append_images=pages[1:])
    assert_equal(picture("in.tif slice axial"), values[10])
    assert_equal(
        np.ptp(picture("in.tif slice sagittal overlay labels.tif"), axis=-1) > 0, values[:, :, 16] > 200
    )


def test_the_colours_of_labels_differ(save, picture):
    save("in.nii", np.arange(41, dtype=np.int32)[:, None, None], intent="label")
    colours = picture("in.nii colormap auto")[0]
    assert_equal(colours[0], 0)
    assert min(abs(a - b).sum() for a, b in itertools.combinations(colours, 2)) > 25


@pytest.mark.parametrize(
    "line, words",
    [
        ("slice axal", "'axial'"),
        ("slice 0,0,0", "not 0,0,0"),
        ("slice axial --at 1,2,3", "no unit"),
        ("slice axial --at 1,2mm", "needs a third number"),
        ("slice axial --size 0x5", "800x600"),
        ("slice axial --pixel 0mm", "larger than 0"),
        ("slice axial --pixel 1e-20mm", "limit"),
        ("slice axial --mode min", "--slab"),
        ("slice axial --up 0,0,2", "normal"),
        ("colormap gray --range 5 1", "low to high"),
        ("overlay in.nii --opacity 2", "0 to 1"),
    ],
)
def test_refusals(volfilter, save, line, words):
    save("in.nii", NOISE)
    assert words in volfilter("in.nii", *line.split(), "-o", "out.nii", status=2).stderr
