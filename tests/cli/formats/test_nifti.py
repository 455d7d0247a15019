"""NIfTI and Analyze, judged by nibabel."""

import gzip
import os

import nibabel as nib
import numpy as np
import pytest
from flat_support import OBLIQUE, assert_same, info, load_nibabel, save_nifti, through_volfilter, voxels


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "kind,name",
    [
        (nib.Nifti1Image, "a.nii"),
        (nib.Nifti2Image, "a.nii.gz"),
        (nib.Nifti1Pair, "a.img"),
        (nib.Nifti2Pair, "a.hdr.gz"),
        (nib.AnalyzeImage, "a.hdr"),
    ],
)
def test_versions_and_byte_orders(volfilter, tmp_path, kind, name, order):
    header = kind.header_class(endianness=order)
    nib.save(kind(voxels((7, 6, 5, 2, 3)), OBLIQUE, header, dtype="int16"), tmp_path / name)
    assert_same(through_volfilter(volfilter, tmp_path, name), load_nibabel(tmp_path / name))


@pytest.mark.parametrize("shear", [0.001, 0.3])
def test_sheared_sform(volfilter, tmp_path, shear):
    affine = np.eye(4)
    affine[0, 1] = shear
    save_nifti(tmp_path / "a.nii", voxels(), affine)
    volfilter("a.nii", "-o", "a.nrrd")
    for name in ["a.nii", "a.nrrd"]:
        assert_same(through_volfilter(volfilter, tmp_path, name), (voxels(), affine))
        assert nib.load(tmp_path / "read.nii").header["qform_code"] == 0


@pytest.mark.parametrize("steps", [[], ["gaussian", "1vox"]])
def test_metadata_is_kept(volfilter, tmp_path, steps):
    image = nib.Nifti1Image(voxels((7, 6, 5, 3)), None, nib.Nifti1Header(endianness=">"), dtype="int16")
    image.set_qform(OBLIQUE, 1)
    image.set_sform(nib.affines.from_matvec(np.eye(3), [10, 0, 0]) @ OBLIQUE, 4)
    header = image.header
    header.set_xyzt_units("mm", "msec")
    header["pixdim"][4] = 2500
    header["descrip"] = b"a scan"
    header.set_intent("z score" if steps else "label")
    header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"a remark"))
    nib.save(image, tmp_path / "a.nii")
    volfilter("a.nii", *steps, "-o", "b.nii.gz")
    kept = nib.load(tmp_path / "b.nii.gz").header
    np.testing.assert_array_equal(kept.get_qform(), header.get_qform())
    np.testing.assert_array_equal(kept.get_sform(), header.get_sform())
    for field in "qform_code sform_code pixdim xyzt_units descrip intent_code".split():
        np.testing.assert_array_equal(kept[field], header[field])
    assert kept.extensions[0].get_content() == b"a remark"
    assert info(volfilter, "b.nii.gz")["time_step"] == 2.5
    assert "NIfTI extensions" in volfilter("a.nii", "-o", "b.nrrd").stderr


@pytest.mark.parametrize("unit,scale", [("micron", 1e-3), ("meter", 1e3), ("unknown", 1)])
def test_qform_alone_in_any_unit(volfilter, tmp_path, unit, scale):
    image = nib.Nifti1Image(voxels(), None)
    image.set_qform(OBLIQUE, 1)
    image.header.set_xyzt_units(unit)
    nib.save(image, tmp_path / "a.nii")
    np.testing.assert_allclose(info(volfilter, "a.nii")["affine"], OBLIQUE[:3] * scale, atol=1e-6 * scale)


@pytest.mark.parametrize("slope,expected", [(0, voxels()), (0.5, voxels() * 0.5 + 7)])
def test_scaling(volfilter, tmp_path, slope, expected):
    save_nifti(tmp_path / "a.nii", voxels())
    content = bytearray((tmp_path / "a.nii").read_bytes())
    content[112:120] = np.float32([slope, 7]).tobytes()
    (tmp_path / "a.nii").write_bytes(content)
    volfilter("a.nii", "-o", "a.nrrd")
    for name in ["a.nii", "a.nrrd"]:
        assert_same(through_volfilter(volfilter, tmp_path, name), (expected, OBLIQUE))


@pytest.mark.parametrize("name", ["b.nii.gz", "b.nrrd", "b.mha", "b.mrc", "b.mgz", "b.vtk"])
def test_nan_and_infinities(volfilter, tmp_path, name):
    array = np.float32([np.nan, np.inf, -np.inf, 1]).reshape(2, 2, 1)
    save_nifti(tmp_path / "a.nii", array, np.diag([1, 1, 5, 1]))
    volfilter("a.nii", "-o", name)
    assert_same(through_volfilter(volfilter, tmp_path, name), (array, None))
    assert info(volfilter, name)["spacing"] == pytest.approx([1, 1, 5])


def test_long_axis_takes_nifti2(volfilter, tmp_path):
    array = voxels((40000, 2, 1), "uint8")
    (tmp_path / "a.raw").write_bytes(array.tobytes("F"))
    assert_same(through_volfilter(volfilter, tmp_path, "a.raw", "--raw", "40000x2x1:uint8"), (array, None))
    assert isinstance(nib.load(tmp_path / "read.nii"), nib.Nifti2Image)


def test_colours_through_pipes(volfilter, tmp_path):
    array = voxels((7, 6, 5, 3), "uint8")
    save_nifti(tmp_path / "a.nii.gz", array.view([(c, "u1") for c in "RGB"])[..., 0])
    done = volfilter("-", "-o", "-", input=(tmp_path / "a.nii.gz").read_bytes(), text=False)
    (tmp_path / "b.nii").write_bytes(done.stdout)
    assert nib.load(tmp_path / "b.nii").get_data_dtype().names == ("R", "G", "B")
    assert_same(load_nibabel(tmp_path / "b.nii"), (array, OBLIQUE))
    assert_same(through_volfilter(volfilter, tmp_path, "b.nii", "--channel", 1), (array[..., 1], OBLIQUE))


def test_gzip_in_many_members(volfilter, tmp_path):
    array = voxels((64, 64, 40))
    save_nifti(tmp_path / "a.nii", array)
    plain = (tmp_path / "a.nii").read_bytes()
    members = [gzip.compress(plain[i : i + 301]) for i in range(0, len(plain), 301)]
    (tmp_path / "b.nii.gz").write_bytes(b"".join(members) + bytes(9))
    assert_same(through_volfilter(volfilter, tmp_path, "b.nii.gz"), (array, OBLIQUE))


def test_gzip_does_not_depend_on_the_cores(volfilter, tmp_path):
    save_nifti(tmp_path / "a.nii", voxels((128, 128, 100)))
    volfilter("a.nii", "-o", "all.nii.gz")
    core = min(os.sched_getaffinity(0))
    volfilter("a.nii", "-o", "one.nii.gz", preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    assert (tmp_path / "all.nii.gz").read_bytes() == (tmp_path / "one.nii.gz").read_bytes()
    assert_same(load_nibabel(tmp_path / "all.nii.gz"), load_nibabel(tmp_path / "a.nii"))


@pytest.mark.parametrize("pick", [[], ["--time", 0]])
def test_checksum(volfilter, tmp_path, pick):
    save_nifti(tmp_path / "a.nii.gz", voxels((64, 64, 20, 3)))
    content = bytearray((tmp_path / "a.nii.gz").read_bytes())
    content[-6] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    assert info(volfilter, "a.nii.gz")["times"] == 3  # reads no voxels
    assert "checksum" in volfilter("a.nii.gz", *pick, "-o", "b.nii", status=1).stderr
    assert not (tmp_path / "b.nii").exists()


@pytest.mark.parametrize("side,cause", [(32000, "cut short"), (-1, "impossible")])
def test_impossible_size(volfilter, tmp_path, side, cause):
    save_nifti(tmp_path / "a.nii", voxels())
    content = bytearray((tmp_path / "a.nii").read_bytes())
    content[42:48] = np.int16([side] * 3).tobytes()
    for name, stored in [("b.nii", content), ("b.nii.gz", gzip.compress(content))]:
        (tmp_path / name).write_bytes(stored)
        error = volfilter("info", name, status=1).stderr
        assert cause in error and name in error


def test_info_prints_text_safely(volfilter, tmp_path):
    image = nib.Nifti1Image(voxels(), OBLIQUE)
    image.header["descrip"] = b"\x1b[2J\xff"
    nib.save(image, tmp_path / "a.nii")
    shown = volfilter("info", "a.nii").stdout
    assert all(text in shown for text in ["NIfTI-1", "7x6x5", "int16", "0.8x2.2x3.5mm", r"\x1b[2J\xff"])
    assert info(volfilter, "a.nii")["details"]["description"] == "\x1b[2J\ufffd"
