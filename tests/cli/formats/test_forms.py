"""NIfTI files that say in two ways where their voxels lie, and SPM's third."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import scipy.io
import SimpleITK as sitk
from flat_support import OBLIQUE, assert_same, info, load_nibabel, save_nifti, through_volfilter, voxels

LAS = np.diag([-1.0, 1, 1, 1])
SHIFTED = nib.affines.from_matvec(np.eye(3), [4, 0, 0])
DOT = np.zeros((16, 16, 16), "float32")
DOT[8, 8, 8] = 100


def save_forms(path, qform, sform, codes=(1, 1), array=DOT):
    image = nib.Nifti1Image(array, None)
    image.header.set_qform(qform, codes[0])
    image.header.set_sform(sform, codes[1])
    nib.save(image, path)


def dot_in(path):
    array = load_nibabel(path)[0]
    assert array.max() == pytest.approx(100)
    return np.unravel_index(array.argmax(), array.shape)


@pytest.mark.parametrize("sform", [np.eye(4), LAS @ np.diag([1, 1, 2, 1])])
def test_forms_that_contradict(volfilter, tmp_path, sform):
    save_forms(tmp_path / "a.nii", LAS, sform)
    save_nifti(tmp_path / "plain.nii", DOT, sform)
    assert "--form" in volfilter("info", "a.nii", status=1).stderr
    assert "--form" in volfilter("plain.nii", "add", "a.nii", "-o", "b.nii", status=1).stderr
    volfilter("plain.nii", "add", "a.nii", "-o", "b.nii", "--form", "sform")
    for form, affine in [("sform", sform), ("qform", LAS)]:
        assert_same(through_volfilter(volfilter, tmp_path, "a.nii", "--form", form), (DOT, affine))
        np.testing.assert_allclose(info(volfilter, "read.nii")["affine"], affine[:3])
        np.testing.assert_allclose(info(volfilter, "plain.nii", "--form", form)["affine"], sform[:3])


@pytest.mark.parametrize("qform,codes", [(LAS, (2, 2)), (LAS, (1, 4)), (np.eye(4), (1, 1))])
def test_forms_that_may_differ(volfilter, tmp_path, qform, codes):
    save_forms(tmp_path / "a.nii", qform, SHIFTED, codes)
    np.testing.assert_allclose(info(volfilter, "a.nii")["affine"], SHIFTED[:3])
    volfilter("a.nii", "--form", "sform", "-o", "b.nii")
    np.testing.assert_allclose(nib.load(tmp_path / "b.nii").get_qform(), qform)


@pytest.mark.parametrize("code", [0, 1])
def test_an_unusable_sform(volfilter, tmp_path, code):
    save_forms(tmp_path / "a.nii", OBLIQUE, np.zeros((4, 4)), (code, 2))
    for words in [[], ["--form", "sform"]]:
        assert "--form qform" in volfilter("info", "a.nii", *words, status=1).stderr
    volfilter("a.nii", "--form", "qform", "-o", "b.nii")
    found = info(volfilter, "b.nii")
    assert found["spacing"] == pytest.approx([0.8, 2.2, 3.5])
    assert np.allclose(found["affine"], OBLIQUE[:3], atol=1e-5) == bool(code)


def test_real_files_need_no_form(volfilter, data):
    atlases = Path("/usr/share/mricron/templates").glob("*.nii.gz")
    for path in [*atlases, *data.rglob("*.nii"), *data.rglob("*.nii.gz")]:
        np.testing.assert_allclose(info(volfilter, path)["affine"], nib.load(path).affine[:3], atol=1e-4)


SHEARED = nib.affines.from_matvec([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]])
PLACINGS = {
    "aligned": (np.eye(4), SHIFTED, (1, 2)),
    "scanner": (np.eye(4), SHIFTED, (2, 1)),
    "sheared": (SHIFTED, SHEARED, (2, 1)),
    "scaled": (np.eye(4), np.diag([1.25, 1.25, 1.25, 1]), (0, 4)),
    "none": (np.eye(4), np.eye(4), (0, 0)),
}


@pytest.mark.parametrize("placing", PLACINGS)
def test_transforms_of_itk_on_its_grid(volfilter, tmp_path, placing):
    save_forms(tmp_path / "odd.nii", *PLACINGS[placing])
    save_nifti(tmp_path / "plain.nii", DOT, np.diag([-1.0, -1, 1, 1]) if placing == "none" else np.eye(4))
    shift = sitk.TranslationTransform(3, (1, -2, 0))
    sitk.WriteTransform(shift, tmp_path / "t.tfm")
    field = np.zeros((16, 16, 16, 1, 3), "float32")
    field[3:12] = [1, -2, 0]
    save_forms(tmp_path / "field.nii", *PLACINGS[placing], array=field)
    image = nib.load(tmp_path / "field.nii")
    image.header.set_intent("vector")
    nib.save(nib.Nifti1Image(field, None, image.header), tmp_path / "field.nii")
    warp = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / "field.nii", sitk.sitkVectorFloat64))

    for moving, fixed in [("odd.nii", "plain.nii"), ("plain.nii", "odd.nii")]:
        images = [sitk.ReadImage(tmp_path / name) for name in (moving, fixed)]
        for steps, transform in [("crop 1:,2:,: transform t.tfm", shift), ("warp field.nii", warp)]:
            volfilter(moving, *steps.split(), "--like", fixed, "-o", "b.nii")
            expected = sitk.GetArrayFromImage(sitk.Resample(*images, transform)).T
            assert expected.max() == pytest.approx(100)
            np.testing.assert_allclose(load_nibabel(tmp_path / "b.nii")[0], expected, atol=1e-3)


def test_a_form_that_is_asked_for_wins(volfilter, tmp_path):
    save_forms(tmp_path / "a.nii", *PLACINGS["aligned"])
    save_nifti(tmp_path / "plain.nii", DOT, np.eye(4))
    sitk.WriteTransform(sitk.TranslationTransform(3), tmp_path / "t.tfm")
    for words, x in [([], 8), (["--form", "sform"], 12), (["--form", "qform"], 8)]:
        volfilter("a.nii", "transform", "t.tfm", "--like", "plain.nii", *words, "-o", "b.nii")
        assert dot_in(tmp_path / "b.nii") == (x, 8, 8)


def test_flirt_goes_by_pixdim(volfilter, tmp_path):
    save_forms(tmp_path / "scaled.nii", LAS, LAS @ np.diag([1.25, 1.25, 1.25, 1]), (1, 4))
    save_nifti(tmp_path / "plain.nii", DOT, LAS)
    np.savetxt(tmp_path / "t.mat", nib.affines.from_matvec(np.eye(3), [2, 0, 0]))
    for moving, fixed in [("scaled.nii", "plain.nii"), ("plain.nii", "scaled.nii")]:
        steps = ["crop", ":12,:,:", "transform", "t.mat", "--convention", "fsl", "--like", fixed]
        volfilter(moving, *steps, "-o", "b.nii")
        assert dot_in(tmp_path / "b.nii") == (10, 8, 8)


@pytest.mark.parametrize("style", [dict(format="4"), dict(format="5"), dict(do_compression=True)])
@pytest.mark.parametrize("name", ["mat", "M"])
def test_spm_matrix(volfilter, tmp_path, style, name):
    nib.save(nib.AnalyzeImage(voxels(), LAS), tmp_path / "a.hdr")
    scipy.io.savemat(tmp_path / "a.mat", {"other": np.ones(3), name: OBLIQUE}, **style)
    expected = load_nibabel(tmp_path / "a.hdr")
    assert expected[1][2, 2] == 3.5
    assert_same(through_volfilter(volfilter, tmp_path, "a.img"), expected)
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes()[:-40])
    assert "--lenient" in volfilter("info", "a.hdr", status=1).stderr
    np.savetxt(tmp_path / "a.mat", OBLIQUE)  # FLIRT's
    assert info(volfilter, "a.hdr")["spacing"] == [1, 1, 1]
