"""Units, frames of reference and colour, into and out of DICOM."""

import json
import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_support import SAMPLES, write_series

RESCALE = dict(RescaleSlope=1, RescaleIntercept=-1024)
MR = dict(SOPClassUID=pydicom.uid.MRImageStorage, Modality="MR")


def first_slice(folder):
    return pydicom.dcmread(folder / "slice-00001.dcm")


@pytest.mark.parametrize(
    "attributes, written",
    [
        (RESCALE, "HU"),
        (RESCALE | dict(RescaleType="hu"), "HU"),
        (RESCALE | dict(RescaleType="Z_EFF"), "Z_EFF"),
        (RESCALE | dict(RescaleType="US"), "US"),
        (RESCALE | dict(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), "US"),
        (RESCALE | dict(SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage), "US"),
        ({}, "US"),
    ],
)
def test_hounsfield_units_are_never_guessed(volfilter, tmp_path, attributes, written):
    write_series(tmp_path / "in", [0, 1], **attributes)
    volfilter("in", "-o", "out.dcm")
    assert first_slice(tmp_path / "out.dcm").RescaleType == written


def test_a_mask_of_a_ct_has_no_unit(volfilter, tmp_path):
    write_series(tmp_path / "in", [0, 1], **RESCALE)
    volfilter("in", "threshold", 100, "-o", "out.dcm")
    assert first_slice(tmp_path / "out.dcm").RescaleType == "US"


def test_frame_of_reference_follows_the_contents(volfilter, tmp_path):
    write_series(tmp_path / "ct", [0, 1], FrameOfReferenceUID="1.2.7", **RESCALE)
    write_series(tmp_path / "mr", [0, 1], FrameOfReferenceUID="1.2.8", **MR)

    def frame_after(*steps):
        volfilter("mr", *steps, "-o", "out.dcm")
        return first_slice(tmp_path / "out.dcm").FrameOfReferenceUID

    assert frame_after("crop", "1:4,1:4,0:2") == "1.2.8"
    assert (
        frame_after("transform", "1,0,0,3,0,1,0,0,0,0,1,0", "--convention", "ras", "--like", "ct") == "1.2.7"
    )
    flipped = frame_after("flip", "x")
    assert flipped.is_valid and flipped not in ("1.2.7", "1.2.8")


def test_three_samples_are_colour(volfilter, tmp_path):
    shutil.copy(SAMPLES / "examples_rgb_color.dcm", tmp_path / "in.dcm")
    assert json.loads(volfilter("info", "in.dcm", "--json").stdout)["content"] == "colour"


def test_a_rotated_ct_has_corners_of_air(volfilter, tmp_path):
    write_series(tmp_path / "in", [0, 1], **RESCALE)
    volfilter("in", "rotate", "30deg", "-o", "out.nii")
    corners = nib.load(tmp_path / "out.nii").get_fdata()[[0, 0, -1, -1], [0, -1, 0, -1]]
    assert np.count_nonzero(corners == -1000) >= 4 and not np.any(corners == 0)


def assert_right_angles(path):
    axes = nib.load(path).affine[:3, :3]
    np.testing.assert_allclose(axes.T @ axes, np.eye(3), atol=1e-5)


def test_a_tilted_series_is_resampled_to_right_angles(volfilter, tmp_path):
    write_series(tmp_path / "in", [0, 2, 6], ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    volfilter("in", "--even-slices", "resample", "1mm", "-o", "out.nii")
    assert_right_angles(tmp_path / "out.nii")


def test_real_tilted_series_is_resampled_to_right_angles(volfilter, data, tmp_path):
    volfilter(data / "dicom/ct_gantry_tilt_uneven", "--even-slices", "resample", "1mm", "-o", "out.nii")
    assert_right_angles(tmp_path / "out.nii")
