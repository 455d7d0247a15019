"""Reconstruction, and the steps that grow, beside scikit-image's and SimpleITK's."""

import re
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from conftest import COMMAND, IS_LONG
from flat_support import load_nibabel, save_nifti
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold
from skimage.morphology import h_maxima, reconstruction


def reconstructed(volfilter, folder, limits, marker, *options):
    save_nifti(folder / "in.nii", limits)
    save_nifti(folder / "marker.nii", marker)
    volfilter("in.nii", "reconstruct", "marker.nii", *options, "-o", "out.nii")
    return load_nibabel(folder / "out.nii")[0]


def spiral(side, depth):
    """In each other slice a corridor winds to the middle or back, and the slices between join their ends."""
    plane = np.zeros((side, side), bool)
    at, step = np.array([0, 0]), np.array([0, 1])
    plane[0, 0] = True
    for length in [side - 1, *np.arange(side - 1, 1, -2).repeat(2)]:
        for _ in range(length):
            at += step
            plane[tuple(at)] = True
        step = np.array([step[1], -step[0]])
    volume = np.zeros((side, side, depth), bool)
    volume[..., ::2] = plane[..., None]
    volume[at[0], at[1], 1::4] = volume[0, 0, 3::4] = True
    return volume


@pytest.mark.parametrize("memory", ["1GiB", "24KiB"])
def test_a_spiral_is_followed_to_its_end(volfilter, tmp_path, memory):
    path = spiral(41, 9)
    limits = (path * np.random.default_rng(0).integers(100, 256, path.shape)).astype("uint8")
    marker = np.zeros_like(limits)
    marker[0, 0, 0] = limits[0, 0, 0]
    found = reconstructed(volfilter, tmp_path, limits, marker, "--memory", memory)
    assert np.array_equal(found > 0, path)
    assert np.array_equal(
        found, reconstruction(marker, limits, footprint=ndimage.generate_binary_structure(3, 1))
    )


@pytest.mark.parametrize("connectivity, axes", [(6, 1), (18, 2), (26, 3)])
def test_hills_and_hollows_are_scikit_images(volfilter, tmp_path, connectivity, axes):
    hills = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(90, 70, 40)), 1.5).astype("float32")
    footprint = ndimage.generate_binary_structure(3, axes)
    for method, marker, options in [("dilation", hills - 0.05, []), ("erosion", hills + 0.05, ["--erode"])]:
        found = reconstructed(volfilter, tmp_path, hills, marker, "--connectivity", connectivity, *options)
        assert np.array_equal(found, reconstruction(marker, hills, method, footprint))


@pytest.mark.parametrize("method, options", [("dilation", []), ("erosion", ["--erode"])])
@pytest.mark.parametrize("types", [("int32", "uint32"), ("uint32", "int32")])
def test_signed_and_unsigned_integers_stay_exact(volfilter, tmp_path, method, options, types):
    random = np.random.default_rng(2)
    limits, marker = (
        random.integers(np.iinfo(one).min, np.iinfo(one).max, (12, 11, 10), one) for one in types
    )
    start = (np.maximum if options else np.minimum)(marker.astype(float), limits)
    save_nifti(tmp_path / "in.nii", limits)
    save_nifti(tmp_path / "marker.nii", marker)
    volfilter("in.nii", "reconstruct", "marker.nii", "--connectivity", 26, *options, "-o", "out.nii")
    assert np.array_equal(
        load_nibabel(tmp_path / "out.nii")[0], reconstruction(start, limits.astype(float), method)
    )


TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "uint64", "int64", "float64"]
EVERYDAY_TYPES = TYPES if IS_LONG else ["uint8", "int16", "float32", "float64"]


def hills(dtype, shape=(150, 70, 60)):
    """From 0 to 120, about 60."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(4).normal(size=shape), 1.2)
    return np.clip(60 + 15 * smooth / smooth.std(), 0, 120).astype(dtype)


def point(index):
    return ",".join(map(str, index)) + "vox"


def result(volfilter, folder, volume, *words):
    """It is the same in a sixteenth of the volume's own size, or in the least that will do."""
    save_nifti(folder / "in.nii", volume)
    volfilter("in.nii", *words, "-o", "out.nii")
    least = re.search(
        r"--memory (\S+)", volfilter("in.nii", *words, "-o", "cut.nii", "--memory", "1B", status=1).stderr
    )
    is_enough = float(least[1].removesuffix("KiB")) * 1024 < volume.nbytes / 16
    volfilter(
        "in.nii", *words, "-o", "cut.nii", "--memory", f"{volume.nbytes // 16}B" if is_enough else least[1]
    )
    assert (folder / "cut.nii").read_bytes() == (folder / "out.nii").read_bytes()
    found = load_nibabel(folder / "out.nii")[0].copy()
    assert found.dtype == np.uint8
    return found


def connected_threshold(volume, seed, low, high, connectivity=6):
    image = sitk.GetImageFromArray(volume.T)
    grown = sitk.ConnectedThreshold(image, [tuple(map(int, seed))], low, high, 1, int(connectivity == 26))
    return sitk.GetArrayFromImage(grown).T


@pytest.mark.parametrize("dtype", EVERYDAY_TYPES)
def test_grow_is_itks_connected_threshold(volfilter, tmp_path, dtype):
    volume = hills(dtype)
    if volume.dtype.kind == "f":
        volume[::5, ::3, ::2] = np.nan
    objects = ndimage.label((volume >= 66) & (volume <= 90))[0]
    seed = np.argwhere(objects == np.bincount(objects[objects > 0]).argmax())[500]
    found = result(volfilter, tmp_path, volume, "grow", point(seed), "--range", "66..90")
    assert 1000 < found.sum() < np.count_nonzero(objects)
    assert np.array_equal(found, connected_threshold(volume, seed, 66, 90))


@pytest.mark.parametrize("dtype", EVERYDAY_TYPES)
def test_hysteresis_is_scikit_images(volfilter, tmp_path, dtype):
    volume = hills(dtype)
    if volume.dtype.kind == "f":
        volume[::5, ::3, ::2] = np.nan
    found = result(volfilter, tmp_path, volume, "hysteresis", 77, 100)
    assert 0 < found.sum() < (volume > 77).sum()
    assert np.array_equal(found, apply_hysteresis_threshold(volume, 77, 100))


@pytest.mark.parametrize("dtype", EVERYDAY_TYPES)
def test_h_maxima_are_scikit_images(volfilter, tmp_path, dtype):
    volume = hills(dtype, (70, 50, 40))
    found = result(volfilter, tmp_path, volume, "h-maxima", 12)
    assert found.any()
    assert np.array_equal(found, h_maxima(volume, 12, ndimage.generate_binary_structure(3, 1)))


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_h_maxima_take_each_frame_by_itself(volfilter, tmp_path, dtype):
    """Two frames span less than the height, far above the least value of their channels."""
    one = hills(dtype, (20, 16, 12))
    frames = [one, np.full_like(one, 300), one - 200, one // 20 + 500, one[::-1] + 900, one // 2]
    series = np.stack(frames, -1).reshape(*one.shape, 3, 2)
    save_nifti(tmp_path / "in.nii", series)
    volfilter("in.nii", "h-maxima", 12, "--connectivity", 26, "-o", "out.nii")
    found = load_nibabel(tmp_path / "out.nii")[0].reshape(*one.shape, 6)
    assert found.any(axis=(0, 1, 2)).tolist() == [True, False, True, False, True, True]
    assert np.array_equal(found, np.stack([h_maxima(frame, 12) for frame in frames], -1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("level", [0.1, 0.7])
def test_a_level_is_the_nearest_value_of_the_type_as_for_threshold(volfilter, tmp_path, dtype, level):
    """As float32, 0.1 is rounded up and 0.7 down."""
    at = np.dtype(dtype).type(level)
    row = np.array([np.nextafter(at, -at), at, np.nextafter(at, 2 * at), 1], dtype)
    save_nifti(tmp_path / "in.nii", row.reshape(4, 1, 1))
    for words, marked in [
        (f"threshold {level}", [0, 0, 1, 1]),
        (f"hysteresis {level} 0.9", [0, 0, 1, 1]),
        (f"threshold {level}..1", [0, 1, 1, 1]),
        (f"grow 3,0,0vox --range {level}..1", [0, 1, 1, 1]),
        (f"crop :2,:,: hysteresis 0 {level}", [0, 0]),
    ]:
        volfilter("in.nii", *words.split(), "-o", "out.nii")
        assert load_nibabel(tmp_path / "out.nii")[0].ravel().tolist() == marked, words


@pytest.mark.parametrize("seed", ["5,2vox", "26,-5.5mm", "5,2,0vox"])
def test_an_image_takes_a_seed_of_two_numbers(volfilter, tmp_path, seed):
    image = np.zeros((8, 7, 1), "uint8")
    image[5, 1:4] = image[1:4, 5] = 1
    affine = np.array([[0, -2, 0, 30], [0.5, 0, 0, -8], [0, 0, 3, 11], [0, 0, 0, 1]])
    save_nifti(tmp_path / "in.nii", image, affine)
    volfilter("in.nii", "grow", seed, "--range", "1..1", "-o", "out.nii")
    assert np.argwhere(load_nibabel(tmp_path / "out.nii")[0])[:, :2].tolist() == [[5, 1], [5, 2], [5, 3]]


def test_the_manuals_way_to_keep_the_values_of_marked_objects(volfilter, tmp_path):
    objects = np.array([255, 255, 0, 255, 0, 7, 7], "uint8").reshape(7, 1, 1)
    save_nifti(tmp_path / "in.nii", objects)
    save_nifti(tmp_path / "marker.nii", np.array([0, 1, 0, 0, 0, 0, 1], "uint8").reshape(7, 1, 1))
    volfilter(*"in.nii reconstruct marker.nii as kept use @input mask @kept -o out.nii".split())
    assert load_nibabel(tmp_path / "out.nii")[0].ravel().tolist() == [255, 255, 0, 0, 0, 7, 7]


def test_the_real_head_gives_what_the_peers_give(volfilter, tmp_path, data):
    head = load_nibabel(data / "real/t1_head_ch2.nii.gz")[0][30:150, 40:160, 70:130]
    seed = np.argwhere(head == 110)[2000]
    grown = result(volfilter, tmp_path, head, "grow", point(seed), "--range", 100, 125, "--connectivity", 26)
    assert grown.sum() > 10_000
    assert np.array_equal(grown, connected_threshold(head, seed, 100, 125, 26))
    found = result(volfilter, tmp_path, head, "hysteresis", 105, 140)
    assert np.array_equal(found, apply_hysteresis_threshold(head, 105, 140))
    found = result(volfilter, tmp_path, head, "h-maxima", 8, "--connectivity", 26)
    assert np.array_equal(found, h_maxima(head, 8))


@pytest.mark.parametrize("memory", ["1GiB", "200KiB"])
def test_a_seed_in_the_world_and_the_box_of_its_region(volfilter, tmp_path, memory):
    volume = np.zeros((140, 50, 40), "uint8")
    volume[61:131, 14:19, 31] = volume[100, 16, 10:35] = volume[3:9, 3:9, 3:9] = 9
    affine = np.array([[0, -2, 0, 30], [0.5, 0, 0.1, -8], [0, 0, -3, 11], [0, 0, 0, 1]])
    save_nifti(tmp_path / "in.nii", volume, affine)
    seed = ",".join(map(str, (affine @ [100.4, 15.6, 12, 1])[:3])) + "mm"
    volfilter("in.nii", "grow", seed, "--range=9..9", "--crop", "-o", "out.nii", "--memory", memory)
    found, place = load_nibabel(tmp_path / "out.nii")
    assert np.array_equal(found, volume[61:131, 14:19, 10:35] > 0)
    assert np.allclose(place[:, 3], affine @ [61, 14, 10, 1], atol=1e-5)
    assert np.allclose(place[:, :3], affine[:, :3])


@pytest.mark.parametrize(
    "words, message",
    [
        ("grow 4,0,0vox --range 0..9", "4,0,0vox lies outside the volume, whose 4x3x2 voxels"),
        ("grow 0,-7,0mm --range 0..9", "that is voxel 0,-7,0"),
        ("grow 1,0,0vox --range -9..-0.5", "the value at the seed, 6, is outside the range -9..-0.5"),
        ("grow 1,0vox --range 0..9", "1,0vox needs a third number"),
        ("slice axial --at 1,0vox", "1,0vox needs a third number"),
        ("grow 1,0,0vox", "--range LOW..HIGH"),
        ("grow 1,0,0vox --range 9 0", "from low to high"),
        ("grow 1,0,0vox --range 1..x", "is not two numbers"),
        ("grow 1,0,0vox --range 0..9 --connectivity 8", "6, 18 or 26"),
        ("hysteresis 9 3", "from low to high"),
        ("h-maxima 0", "above 0"),
        ("as all crop 1:,:,: reconstruct @all", "lies on another grid"),
    ],
)
def test_what_cannot_grow_is_told(volfilter, tmp_path, words, message):
    save_nifti(tmp_path / "in.nii", np.arange(24, dtype="uint8").reshape(4, 3, 2), np.eye(4))
    done = subprocess.run(
        [COMMAND, "in.nii", *words.split(), "-o", "out.nii"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode in (1, 2) and message in done.stderr, done.stderr
    assert not (tmp_path / "out.nii").exists()


@pytest.mark.parametrize("step", ["histogram --bins 4 --range", "rescale 0 1 --from"])
def test_a_range_is_one_word_or_two(volfilter, tmp_path, step):
    save_nifti(tmp_path / "in.nii", np.arange(24, dtype="uint8").reshape(4, 3, 2))
    one, two = (
        volfilter("in.nii", *step.split(), *ends, "stats").stdout for ends in (["-2..50%"], [-2, "50%"])
    )
    assert one == two != volfilter("in.nii", *step.split()[:-1], "stats").stdout
