"""The formats of the ITK module, against SimpleITK, nibabel and Pillow."""

import gzip
import struct

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import LPS, OBLIQUE, assert_same, info, load_itk, save_nifti, through_volfilter, voxels
from itk_support import itk_image, save_biorad, save_bruker, save_lsm, save_minc1
from PIL import Image

UPRIGHT = np.array([[-0.5, 0, 0, 10], [0, -0.75, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]])
SHEARED = OBLIQUE + np.outer([0.5, 0, 0, 0], [0, 0, 1, 0])
NATIVE = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]


def extremes(dtype, shape=(7, 6, 5)):
    array = voxels(shape, dtype)
    if array.dtype.kind == "f":
        array.flat[:5] = np.nan, np.inf, -np.inf, 1e30, -0.1
    else:
        array.flat[:2] = np.iinfo(dtype).max, np.iinfo(dtype).min
    return array


def seen_by_itk(name, affine):
    """ITK passes MINC's RAS on as if it were LPS."""
    return LPS @ affine if ".mnc" in name else affine


@pytest.mark.parametrize(
    "name, dtype",
    [
        *(("a.h5", dtype) for dtype in [*NATIVE, "uint64", "int64"]),
        *(("a.mnc", dtype) for dtype in NATIVE),
        *(("a.gipl", dtype) for dtype in NATIVE if "int32" not in dtype),
        ("a.gipl.gz", "int16"),
    ],
)
def test_each_type_both_ways(volfilter, tmp_path, name, dtype):
    array, affine = extremes(dtype), UPRIGHT if "gipl" in name else OBLIQUE
    sitk.WriteImage(itk_image(array, seen_by_itk(name, affine)), tmp_path / name)
    found = through_volfilter(volfilter, tmp_path, name)
    assert found[0].dtype == dtype
    assert_same(found, (array, affine))
    assert volfilter("read.nii", "-o", "new" + name).stderr == ""
    assert_same(load_itk(tmp_path / ("new" + name)), (array, seen_by_itk(name, affine)))


@pytest.mark.parametrize("name", ["A.H5", "A.MNC", "a.mnc.gz", "A.GIPL.GZ"])
def test_any_letter_case_and_a_constant_volume(volfilter, tmp_path, name):
    array, affine = np.full((4, 3, 1), 7, "int16"), UPRIGHT if "GIPL" in name else SHEARED
    save_nifti(tmp_path / "in.nii", array, affine)
    volfilter("in.nii", "-o", name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.lower().endswith(".gz")
    assert_same(through_volfilter(volfilter, tmp_path, name), (array, affine))


@pytest.mark.parametrize(
    "name, times, channels",
    [("a.h5", 3, 1), ("a.h5", 1, 4), ("a.h5", 2, 3), ("a.mnc", 5, 1), ("a.mnc", 1, 3), ("a.gipl", 3, 1)],
)
def test_time_points_and_channels(volfilter, tmp_path, name, times, channels):
    array = voxels((7, 6, 5, times, channels))
    image = nib.Nifti1Image(array, UPRIGHT)
    image.header.set_zooms((0.5, 0.75, 2, 2.5, 1))
    image.header.set_xyzt_units("mm", "sec")
    nib.save(image, tmp_path / "in.nii")
    volfilter("in.nii", "-o", name)
    assert_same(load_itk(tmp_path / name), (array, seen_by_itk(name, UPRIGHT)))
    assert_same(through_volfilter(volfilter, tmp_path, name), (array, UPRIGHT))
    assert info(volfilter, name)["time_step"] == (2.5 if times > 1 else None)
    assert (info(volfilter, name)["times"], info(volfilter, name)["channels"]) == (times, channels)


@pytest.mark.parametrize("name, channels", [("a.h5", 1), ("a.h5", 2), ("a.mnc", 2), ("a.gipl", 1)])
def test_a_volume_of_several_slabs(volfilter, tmp_path, name, channels):
    array = np.resize(voxels((1009,), "float32"), (512, 256, 11, 1, channels))
    save_nifti(tmp_path / "in.nii", array, UPRIGHT)
    volfilter("in.nii", "-o", name)
    np.testing.assert_array_equal(load_itk(tmp_path / name)[0], array.squeeze())
    found = through_volfilter(volfilter, tmp_path, name, "crop", "3:500,7:9,3:10")
    assert_same(found, (array[3:500, 7:9, 3:10], None))


@pytest.mark.parametrize("name", ["a.h5", "a.mnc"])
@pytest.mark.parametrize("content", ["labels", "vectors", "colour"])
def test_content_is_kept(volfilter, tmp_path, name, content):
    array = voxels(
        (7, 6, 5, 1, 1 if content == "labels" else 3), "float32" if content == "vectors" else "uint8"
    )
    sitk.WriteImage(itk_image(array.squeeze(), channels=content != "labels"), tmp_path / "in.mha")
    volfilter("in.mha", "--content", content, "-o", name)
    assert info(volfilter, name)["content"] == content
    signs = [-1, -1, 1] if (name, content) == ("a.mnc", "vectors") else 1
    np.testing.assert_array_equal(load_itk(tmp_path / name)[0], array.squeeze() * signs)
    volfilter(name, "-o", "back.mha")
    np.testing.assert_array_equal(load_itk(tmp_path / "back.mha")[0], array.squeeze())


@pytest.mark.parametrize("name", ["a.h5", "a.mnc"])
def test_no_spacing_is_made_up(volfilter, tmp_path, name):
    (tmp_path / "in.raw").write_bytes(bytes(24))
    volfilter("in.raw", "--raw", "4x3x2:uint8", "-o", name)
    assert info(volfilter, name)["spacing"] is None


@pytest.mark.parametrize("times", [0, 1, 3])
@pytest.mark.parametrize("name", ["a.mnc", "a.mnc.gz"])
def test_minc_1_lies_where_nibabel_puts_it(volfilter, tmp_path, name, times):
    axes = [
        ("xspace", 12, -2, (0.8, 0.6, 0)),
        ("zspace", -7, 1.5, (0, 0, 1)),
        ("yspace", 30, -0.5, (-0.6, 0.8, 0)),
    ]
    shape = (5, 6, 7)
    if times:
        axes, shape = [("time", 0, 2.5, None), *axes], (times, *shape)
    save_minc1(tmp_path / "a.mnc", voxels(shape) * 30, axes)
    (tmp_path / "a.mnc.gz").write_bytes(gzip.compress((tmp_path / "a.mnc").read_bytes()))
    theirs = nib.load(tmp_path / "a.mnc")
    values = np.moveaxis(theirs.get_fdata(), 0, -1) if times else theirs.get_fdata()
    expected = nib.as_closest_canonical(nib.Nifti1Image(values, theirs.affine))
    found, affine = through_volfilter(volfilter, tmp_path, name)
    np.testing.assert_allclose(found.squeeze(), expected.get_fdata().squeeze(), atol=1e-4)
    np.testing.assert_allclose(affine, expected.affine, atol=1e-5)
    assert times < 2 or info(volfilter, name)["time_step"] == 2.5


@pytest.mark.parametrize("values, limits", [(np.uint8([0, 0]), [0, 1]), (np.float32([np.nan, 2, 5]), [2, 5])])
def test_minc_gets_a_range_that_readers_can_divide_by(volfilter, tmp_path, values, limits):
    save_nifti(tmp_path / "in.nii", np.resize(values, (4, 3, 2)))
    volfilter("in.nii", "-o", "a.mnc")
    assert np.float64(limits).tobytes() in (tmp_path / "a.mnc").read_bytes()
    assert_same(load_itk(tmp_path / "a.mnc"), (np.resize(values, (4, 3, 2)), None))


def test_integers_of_32_bits_in_gipl(volfilter, tmp_path):
    array = extremes("int32")
    save_nifti(tmp_path / "in.nii", array, UPRIGHT)
    volfilter("in.nii", "-o", "a.gipl")
    assert_same(load_itk(tmp_path / "a.gipl"), (array, UPRIGHT))
    header = bytearray((tmp_path / "a.gipl").read_bytes()[:256])
    struct.pack_into(">H", header, 8, 32)
    (tmp_path / "b.gipl").write_bytes(header + array.T.astype(">i4").tobytes())
    assert_same(through_volfilter(volfilter, tmp_path, "b.gipl"), (array, UPRIGHT))


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_stimulate(volfilter, tmp_path, dtype):
    array = extremes(dtype)
    (tmp_path / "first").mkdir()
    sitk.WriteImage(itk_image(array, UPRIGHT), tmp_path / "first/origin.spr")
    (tmp_path / "first").rename(tmp_path / "moved")
    assert_same(through_volfilter(volfilter, tmp_path, "moved/origin.spr"), (array, UPRIGHT))


@pytest.mark.parametrize("turn", [np.eye(4), np.eye(4)[[0, 2, 1, 3]]])
def test_bruker(volfilter, tmp_path, turn):
    array = voxels((7, 6, 5, 2))
    save_bruker(tmp_path / "1", array, turn @ OBLIQUE)
    for name in "1", "1/2dseq":
        assert_same(through_volfilter(volfilter, tmp_path, name), (array * 0.5, turn @ OBLIQUE))
    np.testing.assert_array_equal(load_itk(tmp_path / "1/2dseq")[0], array * 0.5)
    assert info(volfilter, "1")["time_step"] == 1.5


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_what_a_biorad_microscope_writes(volfilter, tmp_path, dtype):
    array = extremes(dtype)
    plane = ["AXIS_2 001 0.0 2.5e-01 microns", "AXIS_3 001 0.0 2.5e-01 microns"]
    save_biorad(tmp_path / "a.pic", array, [*plane, "AXIS_4 001 0.0 1.5 microns"])
    assert_same(through_volfilter(volfilter, tmp_path, "a.pic"), (array, None))
    assert info(volfilter, "a.pic")["spacing"] == pytest.approx([0.25e-3, 0.25e-3, 1.5e-3])
    save_biorad(tmp_path / "b.pic", array, [*plane, "AXIS_4 011 0.0 1.0 RGB channel"])
    assert info(volfilter, "b.pic")["channels"] == 5


@pytest.mark.parametrize("channels", [2, 3])
def test_what_a_zeiss_microscope_writes(volfilter, tmp_path, channels):
    array = voxels((7, 6, 5, 2, channels), "uint16")
    save_lsm(tmp_path / "a.lsm", array, (2e-7, 2e-7, 1e-6), 4.0)
    assert_same(through_volfilter(volfilter, tmp_path, "a.lsm"), (array, None))
    facts = info(volfilter, "a.lsm")
    assert (facts["spacing"], facts["time_step"]) == (pytest.approx([2e-4, 2e-4, 1e-3]), 4)


@pytest.mark.parametrize("name", ["a.pic", "a.lsm"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_the_microscopes_formats_as_itk_has_them(volfilter, tmp_path, name, dtype):
    array, affine = extremes(dtype), np.diag([0.5, 0.5, 0.5, 1])
    save_nifti(tmp_path / "in.nii", array, affine)
    assert volfilter("in.nii", "-o", name).stderr == ""
    assert_same(load_itk(tmp_path / name), (array, LPS @ affine))
    assert_same(through_volfilter(volfilter, tmp_path, name), (array, affine))
    save_nifti(tmp_path / "in.nii", array)
    assert "cannot hold the volume's place" in volfilter("in.nii", "-o", name).stderr


def as_pillow_reads(path, mode):
    array = np.asarray(Image.open(path).convert(mode))
    return array.swapaxes(0, 1)


@pytest.mark.parametrize(
    "ending, mode",
    [
        *(("bmp", mode) for mode in ["L", "RGB", "RGBA", "P", "1"]),
        *(("JPG", mode) for mode in ["L", "RGB"]),
        *(("jp2", mode) for mode in ["L", "RGB", "I;16"]),
        ("J2K", "L"),
    ],
)
def test_a_stack_of_pictures(volfilter, tmp_path, ending, mode):
    (tmp_path / "stack").mkdir()
    paths = [tmp_path / f"stack/z{z}.{ending}" for z in (9, 10, 11)]
    for path, pixels in zip(paths, voxels((3, 34, 37, 3), "uint8") * 2, strict=True):
        wide = Image.fromarray(pixels[..., 0].astype("uint16") * 250)
        (wide if mode == "I;16" else Image.fromarray(pixels).convert(mode)).save(path, dpi=(300, 300))
    shown = mode if mode in ("L", "I;16") else "RGB"
    expected = np.stack([as_pillow_reads(path, shown) for path in paths], 2)
    assert_same(through_volfilter(volfilter, tmp_path, "stack"), (expected, None))
    assert_same(through_volfilter(volfilter, tmp_path, paths[1]), (expected[:, :, 1], None))
    facts = info(volfilter, "stack")
    assert (facts["spacing"], facts["content"]) == (None, "colour" if shown == "RGB" else "intensity")


def test_a_bmp_file_with_a_later_header(volfilter, tmp_path):
    Image.fromarray(voxels((6, 7), "uint8")).save(tmp_path / "a.bmp")
    old = (tmp_path / "a.bmp").read_bytes()
    new = bytearray(old[:54] + bytes(84) + old[54:])
    struct.pack_into("<II", new, 10, 14 + 124 + 1024, 124)
    (tmp_path / "a.bmp").write_bytes(new)
    assert_same(
        through_volfilter(volfilter, tmp_path, "a.bmp"), (as_pillow_reads(tmp_path / "a.bmp", "L"), None)
    )


@pytest.mark.parametrize("name", ["a.bmp", "a.jpg", "a.jp2", "a.j2k"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_picture_is_written(volfilter, tmp_path, name, mode):
    y, x = np.mgrid[:34, :37]
    Image.fromarray(np.stack([3 * x, 4 * y, x + y], -1).astype("uint8")).convert(mode).save(
        tmp_path / "in.png"
    )
    volfilter("in.png", "-o", name)
    found, expected = (as_pillow_reads(tmp_path / one, mode).astype(int) for one in (name, "in.png"))
    np.testing.assert_allclose(found, expected, rtol=0, atol=6 if name == "a.jpg" else 0)
