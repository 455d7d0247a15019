"""Series that we write: each of its source's class, valid for it, and with the same values."""

import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_support import SAMPLES, Reader, assert_same_in_the_world, assert_valid, item, placed, save
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

RAMP = np.arange(24, dtype="<u2").reshape(4, 6)
RESCALE = dict(RescaleSlope=1, RescaleIntercept=-1024)
PROFILE = item(
    CodeValue="113100", CodingSchemeDesignator="DCM", CodeMeaning="Basic Application Confidentiality Profile"
)
TRACER = item(RadionuclideTotalDose=3e8, RadiopharmaceuticalStartTime="110000", RadionuclideCodeSequence=[])


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


def written(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


@pytest.mark.parametrize(
    "modality, attributes",
    [
        ("CT", RESCALE | dict(BodyPartExamined="HEAD", PatientPosition="HFS", KVP=120)),
        ("CT", dict(BodyPartExamined="KNEE", PatientIdentityRemoved="YES")),
        ("CT", dict(PatientIdentityRemoved="YES", DeidentificationMethod=["x" * 60] * 5)),
        ("CT", dict(PatientIdentityRemoved="YES", DeidentificationMethodCodeSequence=[PROFILE])),
        ("MR", dict(ScanningSequence="GR", SequenceVariant="SP", ScanOptions="CG", InversionTime=0)),
        ("MR", RESCALE | dict(ScanningSequence=["EP", "IR"], Laterality="L")),
        ("PT", dict(Units="BQML", PatientPosition="HFS")),
        ("OT", dict(PhotometricInterpretation="MONOCHROME1")),
    ],
)
def test_output_is_valid_for_its_class(volfilter, read, tmp_path, modality, attributes):
    for z in range(2):
        save(tmp_path / f"in/{z}", modality, RAMP + z, **placed(z), **attributes)
    volfilter("in", "-o", "out.dcm")
    source, output = pydicom.dcmread(tmp_path / "in/0"), written(tmp_path / "out.dcm")[0]
    for name in [
        "SOPClassUID",
        "PhotometricInterpretation",
        "DeidentificationMethodCodeSequence",
        "Laterality",
    ]:
        assert name not in source or output[name].value == source[name].value
    volfilter("in", "-o", "in.nii")
    assert_same_in_the_world(read.image("out.dcm"), nib.load(tmp_path / "in.nii"))
    assert_valid(tmp_path / "out.dcm")


@pytest.mark.parametrize("times", [1, 2])
def test_pet_keeps_its_units_and_what_suv_needs(volfilter, tmp_path, times):
    pet = dict(
        Units="BQML", DecayCorrection="START", SeriesDate="20200101", SeriesTime="120000", PatientWeight=70
    )
    pet |= dict(RadiopharmaceuticalInformationSequence=[TRACER], syntax=uid.ImplicitVRLittleEndian)
    for t, z in np.ndindex(times, 2):
        frame = dict(FrameReferenceTime=500 + 1000 * t, DecayFactor=1.5 + t, ActualFrameDuration=1000)
        rescale = dict(RescaleSlope=0.37 + 1000 * z, RescaleIntercept=0)
        save(tmp_path / f"in/{t}{z}", "PT", RAMP, **pet, **frame, **rescale, **placed(z))
    volfilter("in", "gaussian", "0.1vox", "-o", "out.dcm")
    images = written(tmp_path / "out.dcm")
    for i, image in enumerate(images):
        assert (image.SOPClassUID, image.Units) == (uid.PositronEmissionTomographyImageStorage, "BQML")
        assert (image.RescaleIntercept, image.DecayFactor, image.SeriesTime) == (0, 1.5 + i // 2, "120000")
        assert image.RadiopharmaceuticalInformationSequence[0].RadionuclideTotalDose == 3e8
        expected = RAMP * (0.37 + 1000 * (i % 2))
        assert_allclose(
            image.pixel_array * float(image.RescaleSlope), expected, rtol=0, atol=expected.max() / 65535
        )
    assert len(images) == 2 * times
    assert_valid(tmp_path / "out.dcm")


@pytest.mark.parametrize("name", ["SC_rgb_small_odd", "image_dfl", "rtdose", "CT_small", "MR_small"])
def test_samples_are_written_validly(volfilter, read, tmp_path, name):
    shutil.copy(SAMPLES / f"{name}.dcm", tmp_path / "in.dcm")
    volfilter("in.dcm", "-o", "out.dicom")
    expected = read("in.dcm")
    assert_allclose(read("out.dicom"), expected, rtol=0, atol=np.ptp(expected) / 65535)
    assert read.info("out.dicom")["unit"] == read.info("in.dcm")["unit"]
    assert_valid(tmp_path / "out.dicom")


def test_values_of_the_wrong_form_are_left_out(volfilter, tmp_path):
    with pydicom.config.disable_value_validation():
        values = dict(StudyDate="***", StudyTime="12:00:01", PatientAge="old", PatientSex="?")
        save(tmp_path / "in/a", "CT", RAMP, PatientBirthDate="1970.01.02", **values, **placed(0))
    volfilter("in", "-o", "out.dcm")
    image = pydicom.dcmread(tmp_path / "out.dcm")
    assert (image.StudyDate, image.StudyTime, image.PatientBirthDate) == ("", "120001", "19700102")
    assert_valid(tmp_path / "out.dcm")


@pytest.mark.parametrize("name", ["dicom/mr_enhanced_4d", "scanners/uih_grid", "scanners/dwi_ge"])
def test_real_scans_are_written_validly(volfilter, read, data, tmp_path, name):
    volfilter(data / name, "save", "in.nii", "-o", "out.dcm")
    assert_same_in_the_world(read.image("out.dcm"), nib.load(tmp_path / "in.nii"))
    assert_valid(tmp_path / "out.dcm")


def test_descriptions_tell_outputs_apart(volfilter, tmp_path):
    save(tmp_path / "in/a", "CT", RAMP, SeriesDescription="x" * 64, **placed(0))
    volfilter("in", "save", "sharp.dcm", "-o", "smooth.dcm")
    for name in ["sharp", "smooth"]:
        description = pydicom.dcmread(tmp_path / f"{name}.dcm").SeriesDescription
        assert description.endswith(f"xx volfilter {name}") and len(description) == 64


def test_a_series_joins_a_reference_and_never_replaces_it(volfilter, read, tmp_path):
    for z in range(2):
        save(tmp_path / f"ct/{z}", "CT", RAMP, **placed(z))
    read("ct")
    volfilter("read.nii", "-o", "out.dcm", "--dicom-reference", "ct")
    image = written(tmp_path / "out.dcm")[0]
    assert (image.PatientID, image.StudyInstanceUID, image.FrameOfReferenceUID) == ("p1", "1.2.9", "1.2.8")
    assert (
        "--force" in volfilter("read.nii", "-o", "out.dcm", "--dicom-reference", "out.dcm", status=2).stderr
    )


def test_labels_keep_their_mark(volfilter, read, tmp_path):
    nib.save(nib.Nifti1Image(RAMP[..., None] + np.int32(100000), np.eye(4)), tmp_path / "in.nii")
    volfilter("in.nii", "--content", "labels", "-o", "out.dcm")
    assert_array_equal(read("out.dcm").squeeze(), RAMP.T + np.int32(100000))
    assert read.info("out.dcm")["content"] == "labels"
    assert_valid(tmp_path / "out.dcm")


@pytest.mark.parametrize(
    "values, words, remedy",
    [
        (np.float32([0, np.nan]), [], "isfinite"),
        (np.int32([0, 70000]), [], "cast float32"),
        (np.int32([0, 70000]), ["--content", "labels"], ".seg.dcm"),
    ],
)
def test_values_that_would_be_lost_are_refused(volfilter, tmp_path, values, words, remedy):
    nib.save(nib.Nifti1Image(values.reshape(2, 1, 1), np.eye(4)), tmp_path / "in.nii")
    assert remedy in volfilter("in.nii", *words, "-o", "out.dcm", status=1).stderr
    assert not (tmp_path / "out.dcm").exists()


def test_colour_of_16_bits_is_kept(volfilter, tmp_path):
    colours = np.random.default_rng(0).integers(0, 65536, (3, 5, 3)).astype("<u2")
    layout = dict(SamplesPerPixel=3, PhotometricInterpretation="RGB", PlanarConfiguration=0)
    save(tmp_path / "in.dcm", "OT", colours[..., 0], PixelData=colours.tobytes(), **layout)
    volfilter("in.dcm", "-o", "out.dcm")
    assert_array_equal(pydicom.dcmread(tmp_path / "out.dcm").pixel_array, colours)
    assert_valid(tmp_path / "out.dcm")
