"""Volumes, their files, and other libraries' images."""

import os
import pickle
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from conftest import PHANTOM, assert_equal, noise
from numpy.testing import assert_allclose

import volfilter
from volfilter import File, Volume

# Turned about two axes, with a spacing of 1, 2 and 3.
AFFINE = np.array([[0, -1.2, 2.4, 10], [1, 0, 0, -20], [0, 1.6, 1.8, 30], [0, 0, 0, 1]])
SHAPES = {"zyx": (3, 4, 5), "tzyx": (2, 3, 4, 5), "czyx": (6, 3, 4, 5), "ctzyx": (6, 2, 3, 4, 5)}


def sample(axes="zyx"):
    return Volume(
        noise(*SHAPES[axes], dtype=np.uint8), affine=AFFINE, axes=axes, time_step=2.5 * ("t" in axes)
    )


def assert_same(actual, expected):
    assert (actual.axes, actual.time_step, actual.spacing_known) == (expected.axes, expected.time_step, True)
    assert_equal(actual.array, expected.array)
    assert_allclose(actual.affine, expected.affine, atol=1e-6)


def test_read_agrees_with_nibabel():
    volume, image = volfilter.read(PHANTOM), nibabel.load(PHANTOM)
    assert_equal(volume.array, np.asarray(image.dataobj).T)
    assert_allclose(volume.affine, image.affine)
    assert_allclose(volume.spacing, image.header.get_zooms()[::-1])


def test_a_volume_is_a_view_in_the_librarys_order():
    array = noise(5, 4, 3, 2)
    volume = Volume(array, axes="xyzt", spacing=(1, 2, 3))
    assert (volume.axes, volume.shape, volume.spacing) == ("tzyx", (2, 3, 4, 5), (3, 2, 1))
    assert_equal(np.asarray(volume), array.T)
    assert np.shares_memory(volume.array, array)
    assert not Volume(array[0]).spacing_known
    flat = Volume(array[0, 0], spacing=(0.5, 2))
    assert (flat.shape, flat.spacing) == ((1, 3, 2), (1, 0.5, 2))
    with pytest.raises(ValueError, match="read-only"):
        volume.affine[0, 3] = 1


def test_a_step_carries_the_geometry():
    volume = sample()
    part = volfilter.crop(volume, ranges=np.s_[1:, 2:, 3:])
    assert_allclose(part.affine @ [0, 0, 0, 1], AFFINE @ [3, 2, 1, 1])
    assert_allclose(volfilter.flip(volume, axis=0, spacing=(6, 2, 1)).affine, AFFINE * [1, 1, 2, 1])
    out = np.empty_like(volume.array)
    assert volfilter.flip(volume, axis=0, out=out).array is out
    mask = volume.with_array(volume.array > 60)
    assert mask.content == "mask"
    assert_same(volfilter.mask(volume, mask=mask), volume.with_array(volume.array * mask.array))


@pytest.mark.parametrize(
    "options, error, name",
    [
        ({"spacing": 1, "affine": AFFINE}, ValueError, "spacing"),
        ({"spacing": -1}, ValueError, "spacing"),
        ({"affine": np.ones((4, 4))}, ValueError, "affine"),
        ({"affine": AFFINE * np.nan}, ValueError, "affine"),
        ({"affine": "RAS"}, TypeError, "affine"),
        ({"time_step": -1}, ValueError, "time_step"),
        ({"content": "label"}, ValueError, "content"),
        ({"metadata": {"a": 1}}, TypeError, "metadata"),
    ],
)
def test_a_wrong_volume_is_refused(options, error, name):
    with pytest.raises(error, match=name):
        Volume(noise(2, 2, 2), **options)


@pytest.mark.parametrize("axes", SHAPES)
def test_files_and_pickles_keep_a_volume(axes):
    volume = sample(axes)
    volfilter.write(volume, Path("a.nii.gz"))
    assert_same(volfilter.read("a.nii.gz"), volume)
    assert_same(Volume.from_nibabel(nibabel.load("a.nii.gz")), volume)
    assert_same(pickle.loads(pickle.dumps(volume)), volume)


def test_metadata_survives_a_step():
    image = sample().to_nibabel()
    image.header["descrip"] = b"caf\xe9"
    image.set_qform(AFFINE, 1)
    image.set_sform(AFFINE, 4)
    nibabel.save(image, "in.nii")
    volfilter.write(volfilter.flip(volfilter.read("in.nii"), axis="x"), "out.nii")
    header = nibabel.load("out.nii").header
    assert (header["descrip"], header["qform_code"], header["sform_code"]) == (b"caf\xe9", 1, 4)


def test_options_for_files():
    array = noise(2, 3, 4, 5, dtype=">i2")
    array.tofile("a.raw")
    raw = volfilter.read("a.raw", raw="5x4x6:int16:be", spacing=(3, 2, 1))
    assert_equal(raw.array, array.reshape(6, 4, 5).astype("=i2"))
    assert raw.spacing == (3, 2, 1)
    volfilter.write(array, "a.nrrd", axes="tzyx", spacing="5um", compress=True)
    assert b"gzip" in Path("a.nrrd").read_bytes()
    assert_allclose(volfilter.read("a.nrrd").spacing, [0.005] * 3)
    difference = volfilter.subtract(File("a.nrrd", time=1), operand=File("a.nrrd", time=0))
    assert_equal(difference.array, (array[1] - array[0]).astype(np.float32))


def test_a_path_may_be_any_bytes_or_look_like_a_name():
    for name in ("größe 1.nii", os.fsdecode(b"\xff.nii"), "@input.nii"):
        volfilter.write(sample(), name)
        assert name in os.listdir()
        assert not volfilter.subtract(name, operand=Path(name)).array.any()


def test_bad_files_raise_what_python_would():
    with pytest.raises(FileNotFoundError, match="missing.nii"):
        volfilter.read("missing.nii")
    Path("half.nii.gz").write_bytes(PHANTOM.read_bytes()[:50000])
    with pytest.raises(OSError, match="cut short"):
        volfilter.flip("half.nii.gz", axis="x", out="out.nii")
    for path in ("out.nii\0.nrrd", "out.unknown"):
        with pytest.raises(ValueError, match="out"):
            volfilter.write(sample(), path)
    with pytest.raises(ValueError, match="^channel: "):
        volfilter.read(PHANTOM, channel=-1)
    assert os.listdir() == ["half.nii.gz"]


def test_an_input_is_replaced_only_by_force():
    volfilter.write(sample(), "a.nii")
    with pytest.raises(ValueError, match="force=True"):
        volfilter.flip("a.nii", axis="z", out="a.nii")
    volfilter.flip("a.nii", axis="z", out="a.nii", force=True)
    assert_equal(volfilter.read("a.nii").array, sample().array[::-1])


@pytest.mark.parametrize("axes", SHAPES)
def test_simpleitk_finds_each_voxel_in_the_same_place(axes):
    volume = sample(axes)
    image = volume.to_simpleitk()
    index = (4, 2, 1, 1)[: image.GetDimension()]
    assert_allclose(image.TransformIndexToPhysicalPoint(index)[:3], (AFFINE @ [4, 2, 1, 1])[:3] * [-1, -1, 1])
    assert np.array_equal(image[index], volume.array[(..., *index[::-1])])
    assert_same(Volume.from_simpleitk(image), volume)


def test_simpleitk_images_are_taken_as_their_files_are():
    assert_same(Volume.from_simpleitk(sitk.ReadImage(PHANTOM)), volfilter.read(PHANTOM))
    flat = sitk.GetImageFromArray(noise(4, 5))
    flat.SetSpacing((2, 3))
    assert (Volume.from_simpleitk(flat).shape, Volume.from_simpleitk(flat).spacing) == ((1, 4, 5), (1, 3, 2))
    with pytest.raises(TypeError, match="from_simpleitk"):
        Volume(flat)


@pytest.mark.parametrize("axes", SHAPES)
def test_nibabel_shares_the_voxels(axes):
    volume = sample(axes)
    image = volume.to_nibabel()
    assert np.shares_memory(Volume.from_nibabel(image).array, volume.array)
    nibabel.save(image, "a.nii")
    assert_same(volfilter.read("a.nii"), volume)
    with pytest.raises(TypeError, match="from_nibabel"):
        Volume(image)


def test_nibabels_units_and_scaling_are_applied():
    image = nibabel.Nifti1Image(noise(5, 4, 3, 2), AFFINE)
    image.header.set_xyzt_units("micron", "msec")
    image.header.set_slope_inter(0.5, 1)
    nibabel.save(image, "a.nii")
    volume = Volume.from_nibabel(nibabel.load("a.nii"))
    assert_equal(volume.array, noise(5, 4, 3, 2).T * 0.5 + 1)
    assert_allclose(volume.affine[:3], AFFINE[:3] / 1000, atol=1e-9)
    assert volume.time_step == 0.001


def test_options_of_stores_reach_write_and_save():
    array = noise(2, 3, 300)
    volfilter.write(array, "a.zarr", pyramid=True, zarr_version=3)
    volfilter.Pipeline("save b.zarr")(array, pyramid=True, zarr_version=3)
    for name in ("a.zarr", "b.zarr"):
        assert volfilter.read(name, level=1).array.shape == (1, 2, 150)
        assert Path(name, "1/zarr.json").exists()
    with pytest.raises(volfilter.ArgumentError, match="2 or 3"):
        volfilter.write(array, "a.zarr", zarr_version="0.5")
