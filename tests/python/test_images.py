"""SimpleITK's, nibabel's and xarray's images go in as they are, and come back in kind."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import xarray
from conftest import assert_close, assert_equal, noise, patches, python
from numpy.testing import assert_allclose
from scipy import ndimage

import volfilter
from volfilter import Pipeline, Volume

AFFINE = np.array([[0, -1.2, 2.4, 10], [1, 0, 0, -20], [0, 1.6, 1.8, 30], [0, 0, 0, 1]])
ARRAY = noise(4, 5, 6)
FLOATS = noise(3, 8, 9, dtype=np.float32)
AAL = Path("/usr/share/mricron/templates/aal.nii.gz")


def values(image):
    return np.asarray(image.dataobj)


def small_atlas():
    image = nibabel.Nifti1Image(patches().T, AFFINE)
    image.set_sform(AFFINE, 4)
    image.header.set_intent("label")
    image.header["descrip"] = b"an atlas"
    return image


def line(dim, start, step, count, **attrs):
    return dim, start + step * np.arange(count), attrs


def test_no_such_package_is_imported_unasked():
    code = """
        volfilter.flip(volfilter.Volume(np.ones((2, 2, 2))), axis=0)
        print([name for name in ("SimpleITK", "nibabel", "xarray") if name in sys.modules])"""
    assert python(code) == "[]\n"


@pytest.mark.parametrize("kind", ["simpleitk", "nibabel", "xarray"])
def test_any_image_is_an_input_and_a_second_volume(kind):
    to_kind, from_kind = getattr(Volume, f"to_{kind}"), getattr(Volume, f"from_{kind}")
    volume = Volume(ARRAY, affine=AFFINE)
    image = to_kind(volume)
    mask = volfilter.threshold(image, level=60)
    assert type(mask) is type(image)
    assert_equal(from_kind(mask).array, ARRAY > 60)
    assert_equal(volfilter.mask(volume, mask=mask).array, ARRAY * (ARRAY > 60))
    assert volfilter.stats(image, mask=mask)["mean"] == pytest.approx(ARRAY[ARRAY > 60].mean())
    part = from_kind(volfilter.crop(image, ranges="3:,2:,1:"))
    assert_equal(part.array, ARRAY[1:, 2:, 3:])
    assert_allclose(part.affine @ [0, 0, 0, 1], AFFINE @ [3, 2, 1, 1], atol=1e-5)
    turned = Pipeline("reorient RAS")(volume)
    assert_allclose(from_kind(Pipeline("reorient RAS")(image)).affine, turned.affine, atol=1e-5)
    with pytest.raises(ValueError, match="another grid"):
        volfilter.mask(Volume(ARRAY, spacing=1), mask=mask)
    with pytest.raises(ValueError, match="average labels"):
        volfilter.gaussian(volfilter.label(mask), sigma=1)
    volfilter.write(image, "a.nrrd")
    assert_allclose(volfilter.read("a.nrrd").affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize(
    "load",
    [
        small_atlas,
        pytest.param(
            lambda: nibabel.load(AAL), marks=pytest.mark.skipif(not AAL.exists(), reason="needs mricron-data")
        ),
    ],
)
def test_an_atlas_keeps_its_intent_and_its_space(load):
    image = load()
    for other in (Volume.from_nibabel(image).to_nibabel(), volfilter.resample(image, spacing=2.5)):
        nibabel.save(other, "a.nii")
        header = nibabel.load("a.nii").header
        assert (header.get_intent()[0], header["sform_code"]) == ("label", 4)
        assert header["descrip"] == image.header["descrip"]
        assert set(np.unique(values(other))) <= set(np.unique(values(image)))
    assert volfilter.threshold(image, level=20).header.get_intent()[0] != "label"


@pytest.mark.parametrize(
    "kind", [nibabel.Nifti1Image, nibabel.Nifti1Pair, nibabel.Nifti2Image, nibabel.MGHImage]
)
def test_nibabels_class_and_order_are_kept(kind, caplog):
    image = kind(ARRAY, AFFINE)
    result = volfilter.pad(volfilter.mask(image, mask=ARRAY > 60), length=(1, 0, 0))
    assert type(result) is kind
    name = "a" + kind.valid_exts[0]
    nibabel.save(result, name)
    assert_equal(values(nibabel.load(name)), np.pad(ARRAY * (ARRAY > 60), [(1, 1), (0, 0), (0, 0)]))
    assert_allclose(nibabel.load(name).affine @ [1, 0, 0, 1], AFFINE[:, 3], atol=1e-5)
    assert not caplog.text


def test_nibabels_microns_and_colours_come_back():
    colours = noise(4, 5, 6, 3).view([("R", "u1"), ("G", "u1"), ("B", "u1")])[..., 0]
    image = nibabel.Nifti1Image(colours, AFFINE)
    image.header.set_xyzt_units("micron")
    result = volfilter.flip(image, axis=0)
    assert_equal(values(result), colours[::-1])
    assert result.header.get_xyzt_units()[0] == "micron"
    assert_allclose(result.affine, AFFINE, atol=1e-5)


def test_nibabels_vectors_of_intent_1006_are_in_ras():
    field = nibabel.Nifti1Image(np.broadcast_to(np.float32([1, 2, 0]), (6, 5, 4, 1, 3)), np.eye(4))
    field.header.set_intent(1006)
    volume = Volume.from_nibabel(field)
    assert (volume.content, volume.array[:, 0, 0, 0].tolist()) == ("vectors", [-1, -2, 0])
    moved = volfilter.warp(Volume(ARRAY, spacing=1), field=field, interpolation="nearest")
    assert_equal(moved.array[:, :-2, :-1], ARRAY[:, 2:, 1:])
    assert values(volfilter.flip(field, axis="x", content="intensity"))[0, 0, 0, 0].tolist() == [1, 2, 0]
    flipped = volfilter.flip(field, axis="x")
    assert (flipped.header["intent_code"], values(flipped)[0, 0, 0, 0].tolist()) == (1006, [-1, 2, 0])
    nibabel.save(Volume(volume.array, axes="czyx", spacing=1, content="vectors").to_nibabel(), "a.nii")
    assert_equal(volfilter.read("a.nii").array, volume.array)


def test_simpleitk_counts_from_x_and_keeps_its_dimensions():
    image = sitk.GetImageFromArray(FLOATS[0])
    image.SetSpacing((2, 3))
    result = volfilter.gaussian(image, sigma=(2, 0))
    assert (result.GetSize(), result.GetSpacing()) == ((9, 8), (2, 3))
    assert_close(sitk.GetArrayFromImage(result), ndimage.gaussian_filter(FLOATS[0], (0, 2), mode="nearest"))
    assert volfilter.resample(image, spacing=(1, 3)).GetSize() == (18, 8)
    masked = volfilter.mask(image, mask=FLOATS[0] > 60)
    assert_equal(sitk.GetArrayFromImage(masked), FLOATS[0] * (FLOATS[0] > 60))


def test_simpleitks_field_warps_as_in_simpleitk():
    image = Volume(FLOATS, affine=AFFINE).to_simpleitk()
    field = sitk.GetImageFromArray(noise(3, 8, 9, 3, dtype=np.float64) / 400, isVector=True)
    field.CopyInformation(image)
    result = volfilter.warp(image, field=field)
    expected = sitk.Resample(image, sitk.DisplacementFieldTransform(sitk.Image(field)))
    assert_allclose(sitk.GetArrayFromImage(result), sitk.GetArrayFromImage(expected), atol=0.01)


def test_simpleitks_keys_are_read_and_kept_while_they_hold():
    nibabel.save(small_atlas(), "a.nii")
    finer = volfilter.resample(sitk.ReadImage("a.nii"), spacing=0.7)
    assert set(np.unique(sitk.GetArrayFromImage(finer))) == {0, 10, 50, 90}
    assert (finer.GetMetaData("intent_code"), finer.GetMetaData("descrip")) == ("1002", "an atlas")
    assert not finer.HasMetaDataKey("dim[1]")
    ct = sitk.GetImageFromArray(ARRAY.astype(np.int16))
    ct.SetMetaData("0028|1054", "HU")
    ct.SetMetaData("0010|0010", "M\u00fcller")
    assert volfilter.pad(ct, length=1)[0, 0, 0] == -1000
    assert volfilter.median(ct, radius=1).GetMetaData("0010|0010") == "M\u00fcller"
    assert Volume.from_simpleitk(volfilter.multiply(ct, operand=2)).unit == ""


@pytest.mark.parametrize(
    "dims", [("c", "y", "x"), ("Channel", "Y", "X"), ("time", "row", "col"), ("band", "x", "z")]
)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_dims_name_the_axes(dims, order):
    image = xarray.DataArray(FLOATS, {dims[0]: ["a", "b", "c"], "well": 7}, dims, "cells", {"lab": "A"})
    expected = image.copy(data=ndimage.gaussian_filter(FLOATS, (0, 2, 2), mode="nearest"))
    turned = [dims[i] for i in order]
    result = volfilter.gaussian(image.transpose(*turned), sigma=2)
    assert_close(result.values, expected.transpose(*turned).values)
    xarray.testing.assert_identical(result * 0, image.transpose(*turned) * 0)
    assert result.attrs == {"lab": "A"}
    assert not volfilter.subtract(image, operand=image.transpose(*turned)).any()


def test_dims_that_are_not_understood_are_not_guessed():
    assert_equal(volfilter.flip(xarray.DataArray(ARRAY), axis="z").values, ARRAY[::-1])
    image = xarray.DataArray(ARRAY, dims=("wavelength", "y", "x"))
    with pytest.raises(ValueError, match="wavelength.*axes="):
        volfilter.flip(image, axis="x")
    assert volfilter.project(image, axis="c", axes="cyx").sizes == {"wavelength": 1, "y": 5, "x": 6}
    assert Volume(xarray.DataArray(ARRAY, dims=("x", "t", "y"))).shape == (5, 1, 6, 4)


def test_coordinates_with_units_give_the_geometry():
    coords = {"x": line("x", 100, 2, 9, units="\u00b5m"), "y": line("y", 7, -1, 8, units="microns")}
    coords |= {"t": line("t", 0, 500, 3, units="ms")}
    image = xarray.DataArray(FLOATS, coords, ("t", "y", "x"), attrs={"units": "Gy"})
    volume = Volume.from_xarray(image)
    assert_allclose(volume.affine[:2], [[0.002, 0, 0, 0.1], [0, -0.001, 0, 0.007]])
    assert (volume.time_step, volume.unit) == (0.5, "Gy")
    smooth = volfilter.gaussian(image, sigma="2um")
    assert_close(smooth.values, ndimage.gaussian_filter(FLOATS, (0, 2, 1), mode="nearest"))
    assert (Volume.from_xarray(smooth).unit, volfilter.threshold(image, level=3).attrs) == ("Gy", {})
    finer = volfilter.resample(image, spacing="1um")
    assert_allclose(finer.x, 99.5 + np.arange(18))
    assert finer.x.attrs == {"units": "\u00b5m"}


def test_coordinates_without_units_follow_the_steps_and_allow_no_millimetres():
    coords = {"x": line("x", 10, 2, 6), "y": [0, 1, 4, 9, 16], "slide": ("z", list("abcd"))}
    image = xarray.DataArray(ARRAY, coords, ("z", "y", "x"))
    xarray.testing.assert_identical(volfilter.crop(image, ranges=np.s_[1:3, 2:, 3:]), image[1:3, 2:, 3:])
    wider = volfilter.pad(image, length=(0, 1, 1))
    assert_allclose(wider.x, 8 + 2 * np.arange(8))
    assert set(wider.coords) == {"x", "slide"}
    with pytest.raises(ValueError, match="spacing="):
        volfilter.gaussian(image, sigma="2mm")


def test_a_slice_of_a_data_array_stays_in_its_place():
    volume = Volume(ARRAY, affine=AFFINE)
    plane = volume.to_xarray().isel(z=2, x=slice(1, None))
    for image in (plane, volfilter.flip(plane, axis="x")):
        assert_allclose(Volume.from_xarray(image).affine @ [0, 3, 0, 1], AFFINE @ [1, 3, 2, 1])
    whole = volfilter.resample(plane, like=volume, interpolation="nearest")
    assert_allclose(Volume.from_xarray(whole).affine, AFFINE, atol=1e-9)
    assert_equal(whole.values[2, :, 1:], plane.values)


def test_a_build_without_formats_keeps_nibabels_labels(monkeypatch):
    monkeypatch.setattr(volfilter._core, "has_formats", False)
    result = volfilter.flip(small_atlas(), axis="z")
    assert_equal(values(result).T, patches()[::-1])
    assert_allclose(result.affine, AFFINE)
    assert result.header.get_intent()[0] == "label"


def test_both_forms_are_kept():
    image, mirrored = nibabel.Nifti1Image(ARRAY, AFFINE), np.diag([-1, 1, 1, 1])
    image.set_qform(mirrored, 1)
    image.set_sform(AFFINE, 4)
    header = volfilter.crop(image, ranges=np.s_[1:]).header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)
    assert_allclose(header.get_qform() @ [0, 0, 0, 1], mirrored @ [1, 0, 0, 1], atol=1e-5)


def with_forms(qform, sform, sform_code):
    image = nibabel.Nifti1Image(ARRAY, sform)
    image.set_qform(qform, 1)
    image.set_sform(sform, sform_code)
    nibabel.save(image, "a.nii")
    return nibabel.load("a.nii")


def test_forms_that_contradict_each_other_are_refused_as_in_a_file():
    forms = {"qform": np.diag([-1.0, 1, 1, 1]), "sform": np.eye(4)}
    image = with_forms(*forms.values(), 1)
    for call in (Volume.from_nibabel, Pipeline("flip x"), lambda one: volfilter.mask(ARRAY.T, mask=one)):
        with pytest.raises(ValueError, match="mirror images.*form=") as caught:
            call(image)
        assert caught.value.remedy == "form"
    for form, affine in forms.items():
        assert_allclose(volfilter.flip(image, axis=0, form=form).affine, affine)
        assert_allclose(Volume.from_nibabel(image, form=form).affine, affine)
        volfilter.write(image, "b.nrrd", form=form)
        assert_allclose(volfilter.read("b.nrrd").affine, affine)


@pytest.mark.parametrize("form", [None, "sform", "qform"])
def test_an_image_lies_where_its_file_does(form):
    image = with_forms(nibabel.affines.from_matvec(np.eye(3), [2, 0, 0]), np.eye(4), 2)
    grid = Volume(ARRAY.T, spacing=1)
    sitk.WriteTransform(sitk.AffineTransform(3), "a.tfm")
    for call in (
        lambda one: volfilter.resample(one, like=grid, interpolation="nearest", form=form),
        lambda one: volfilter.transform(one, matrix="a.tfm", like=grid, interpolation="nearest", form=form),
    ):
        assert_equal(values(call(image)).T, call("a.nii").array)
    origin = volfilter.resample(grid, like=image, interpolation="nearest", form=form).affine[0, 3]
    assert origin == (2 if form == "qform" else 0)
