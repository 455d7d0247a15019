"""DICOM SEG in and out, judged by highdicom and dciodvfy."""

import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_support import (
    OBLIQUE,
    Reader,
    assert_same_in_the_world,
    assert_valid,
    flat,
    placed,
    save,
    save_frames,
)
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.sr.codedict import codes

LABELS = np.zeros((6, 5, 7), np.uint8)
LABELS[0, :2], LABELS[1, 1:, 2:], LABELS[5, 3, 1:4], LABELS[1, 0, 0] = 1, 2, 2, 1
COLOURS = [(200, 30, 90), (0, 255, 10)]


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


@pytest.fixture
def ct(tmp_path):
    """The source's images, from the lowest."""
    study = dict(PatientName="Müller^A", SpecificCharacterSet="ISO_IR 100", StudyID="1", AccessionNumber="")
    study |= dict(PatientBirthDate="", PatientSex="O", StudyDate="20200101", StudyTime="120000")
    for z, labels in enumerate(LABELS):
        save(tmp_path / f"ct/{z}", "CT", 100 * labels.astype("<u2"), **study, **placed(z, OBLIQUE))
    return [pydicom.dcmread(tmp_path / f"ct/{z}") for z in range(len(LABELS))]


def save_by_highdicom(path, ct, pixels, kind, **options):
    segments = [
        hd.seg.SegmentDescription(
            number,
            name,
            codes.SCT.Tissue,
            codes.SCT.Tissue,
            "MANUAL",
            display_color=hd.color.CIELabColor.from_rgb(*colour),
        )
        for number, name, colour in zip([1, 2], ["Liver", "Lesion"], COLOURS, strict=True)
    ]
    identities = [uid.generate_uid(), 2, uid.generate_uid(), 1, "maker", "model", "1", "1"]
    hd.seg.Segmentation(ct, pixels, kind, segments, *identities, **options).save_as(path)


def masks_by_highdicom(path, ct):
    sources = [image.SOPInstanceUID for image in ct]
    return hd.seg.segread(path).get_pixels_by_source_instance(sources, assert_missing_frames_are_empty=True)


@pytest.mark.parametrize(
    "kind, syntax",
    [
        ("BINARY", uid.ExplicitVRLittleEndian),
        ("FRACTIONAL", uid.RLELossless),
        ("LABELMAP", uid.ImplicitVRLittleEndian),
    ],
)
def test_segments_give_labels(read, ct, tmp_path, kind, syntax):
    save_by_highdicom(tmp_path / "a.dcm", ct, LABELS, kind, transfer_syntax_uid=syntax)
    assert_array_equal(read("a.dcm"), LABELS)
    assert_allclose(read.info("a.dcm")["affine"], read.info("ct")["affine"], atol=1e-5)
    meaning = read.info("a.dcm")
    assert (meaning["content"], meaning["label_names"]) == ("labels", {"1": "Liver", "2": "Lesion"})
    assert meaning["label_colours"] == {"1": list(COLOURS[0]), "2": list(COLOURS[1])}


def test_overlapping_segments_give_masks(volfilter, read, ct, tmp_path):
    masks = np.stack([LABELS > 0, LABELS == 2], axis=-1)
    save_by_highdicom(tmp_path / "a.dcm", ct, masks, "BINARY")
    volfilter("a.dcm", "-o", "b.seg.dcm", "--dicom-reference", "ct")
    for path in ["a.dcm", "b.seg.dcm"]:
        assert_array_equal(read(path).squeeze(), np.moveaxis(masks, -1, 0))
        meaning = read.info(path)
        assert (meaning["content"], meaning["channel_names"]) == ("mask", ["Liver", "Lesion"])
    assert_array_equal(masks_by_highdicom(tmp_path / "b.seg.dcm", ct), masks)
    false = pydicom.dcmread(tmp_path / "a.dcm")
    false.SegmentsOverlap = "NO"
    false.save_as(tmp_path / "a.dcm")
    assert "do not overlap" in read.error("a.dcm")
    assert_valid(tmp_path / "b.seg.dcm")


def test_fractions_stay(read, ct, tmp_path):
    fractions = np.stack([LABELS / 5, LABELS * 0.4], axis=-1)
    save_by_highdicom(tmp_path / "a.dcm", ct, fractions, "FRACTIONAL")
    assert_allclose(read("a.dcm").squeeze(), np.moveaxis(fractions, -1, 0), atol=1e-6)


def save_bare(path, slices, segments):
    frames = [
        (z, dict(SegmentIdentificationSequence=dict(ReferencedSegmentNumber=number)))
        for z, number in zip(slices, segments, strict=True)
    ]
    save_frames(path, "SEG", flat([255] * len(frames)), frames, SegmentationType="FRACTIONAL")


@pytest.mark.parametrize(
    "slices, segments, expected",
    [
        ([0, 1, 2, 3, 4], [1, 1, 1, 2, 2], [1, 1, 1, 2, 2]),
        ([0, 2, 4], [1, 1, 2], [1, 0, 1, 0, 2]),
        ([3, 0], [1, 2], [2, 0, 0, 1]),
    ],
)
def test_segmentation_with_nothing_but_frames(read, tmp_path, slices, segments, expected):
    save_bare(tmp_path / "a.dcm", slices, segments)
    assert read.corners("a.dcm") == expected


def test_segmentation_of_a_slide(read, tmp_path):
    tiles = flat([1, 0, 0, 0, 0, 0, 0, 1]).astype(np.uint8)
    size = dict(TotalPixelMatrixRows=7, TotalPixelMatrixColumns=10, DimensionOrganizationType="TILED_FULL")
    save(tmp_path / "a.dcm", "SEG", tiles, **size)
    expected = np.zeros((7, 10))
    expected[:4, :6], expected[4:, 6:] = 1, 2
    assert_array_equal(read("a.dcm").squeeze(), expected)


def test_uneven_segmentation(read, tmp_path):
    save_bare(tmp_path / "a.dcm", [0, 1, 2, 3.72], [1, 2, 3, 4])
    assert "--even-slices" in read.error("a.dcm")
    assert read.corners("a.dcm", "--even-slices") == [1, 2, 3, 3, 4]


@pytest.mark.parametrize("slices, expected", [([0, 2.7], [1, 0, 0, 2]), ([0, 1.3, 3.9], [1, 2, 0, 3])])
def test_sparse_segmentation_is_not_stretched(read, tmp_path, slices, expected):
    save_bare(tmp_path / "a.dcm", slices, range(1, len(slices) + 1))
    if len(slices) == 2:
        assert "--even-slices" in read.error("a.dcm")
    assert read.corners("a.dcm", "--even-slices") == expected


def test_mask_joins_the_study_of_its_source(volfilter, read, ct, tmp_path):
    volfilter("ct", "threshold", 150, "-o", "out.seg.dcm")
    written = pydicom.dcmread(tmp_path / "out.seg.dcm")
    assert (written.StudyInstanceUID, written.FrameOfReferenceUID) == ("1.2.9", "1.2.8")
    assert (written.PatientName, written.ReferencedSeriesSequence[0].SeriesInstanceUID) == (
        "Müller^A",
        "1.2.3",
    )
    assert_array_equal(masks_by_highdicom(tmp_path / "out.seg.dcm", ct)[..., 0], LABELS == 2)
    assert_array_equal(read("out.seg.dcm"), LABELS == 2)
    assert read.info("out.seg.dcm")["content"] == "mask"
    assert_valid(tmp_path / "out.seg.dcm")


@pytest.mark.parametrize(
    "axes",
    [
        [[0, 1], [1, -1], [2, 1]],
        [[1, -1], [0, 1], [2, -1]],
        [[2, 1], [0, 1], [1, 1]],
        [[0, -1], [2, -1], [1, 1]],
        [[1, 1], [2, 1], [0, -1]],
        [[2, -1], [1, -1], [0, -1]],
    ],
)
def test_labels_of_any_orientation_join_a_reference(volfilter, read, ct, tmp_path, axes):
    values = np.array([0, 7, 70000], np.int32)[LABELS]
    image = nib.Nifti1Image(values.T, read.image("ct").affine).as_reoriented(np.array(axes))
    nib.save(image, tmp_path / "labels.nii")
    volfilter("labels.nii", "save", "out.seg.dcm", "--dicom-reference", "ct/3")
    assert_same_in_the_world(read.image("out.seg.dcm"), image)
    assert hd.seg.segread(tmp_path / "out.seg.dcm").FrameOfReferenceUID == "1.2.8"
    assert_array_equal(masks_by_highdicom(tmp_path / "out.seg.dcm", ct) @ [1, 2], LABELS)
    assert_valid(tmp_path / "out.seg.dcm")


@pytest.mark.parametrize("axes", [[[2, 1], [0, 1], [1, -1]], [[0, 1], [2, -1], [1, 1]]])
def test_large_labels_are_sliced_as_their_reference(volfilter, read, tmp_path, axes):
    """They are turned in several batches."""
    labels = np.random.default_rng(0).integers(0, 3, (20, 180, 170), np.int32)
    for z in range(len(labels)):
        save(tmp_path / f"ct/{z}", "CT", np.zeros(labels.shape[1:], "<u2"), **placed(z))
    image = nib.Nifti1Image(labels.T, read.image("ct").affine).as_reoriented(np.array(axes))
    nib.save(image, tmp_path / "labels.nii")
    volfilter("labels.nii", "-o", "out.seg.dcm", "--dicom-reference", "ct")
    assert_array_equal(read("out.seg.dcm"), labels)


def test_names_and_colours_are_written(volfilter, read, ct, tmp_path):
    save_by_highdicom(tmp_path / "a.dcm", ct, LABELS, "BINARY")
    name = "肝" + "é" * 40
    source = pydicom.dcmread(tmp_path / "a.dcm")
    source.SpecificCharacterSet = "ISO_IR 192"
    with pydicom.config.disable_value_validation():
        source.SegmentSequence[0].SegmentLabel = name
        source.save_as(tmp_path / "a.dcm")
    volfilter("a.dcm", "-o", "out.seg.dcm", "--dicom-reference", "ct")
    written = hd.seg.segread(tmp_path / "out.seg.dcm")
    assert written.PatientName == "Müller^A"
    assert [one.SegmentLabel for one in written.SegmentSequence] == ["肝" + "é" * 30, "Lesion"]
    colours = [
        hd.color.CIELabColor.from_dicom_value(one.RecommendedDisplayCIELabValue)
        for one in written.SegmentSequence
    ]
    assert [colour.to_rgb() for colour in colours] == COLOURS
    assert read.info("out.seg.dcm")["label_names"] == {"1": name, "2": "Lesion"}
    assert_valid(tmp_path / "out.seg.dcm")


def test_real_organs_join_their_ct(volfilter, read, data, tmp_path):
    organs = data / "dicom/ct_compressed_labels.nii.gz"
    volfilter(organs, "-o", "out.seg.dcm", "--dicom-reference", data / "dicom/ct_compressed")
    assert_same_in_the_world(read.image("out.seg.dcm"), nib.load(organs))
    assert hd.seg.segread(tmp_path / "out.seg.dcm").number_of_segments == 31
    assert_valid(tmp_path / "out.seg.dcm")


def test_an_empty_volume_of_no_study(volfilter, read, tmp_path):
    image = nib.Nifti1Image(np.zeros((3, 3, 3), np.uint8), np.diag([1, 2, 3, 1]))
    nib.save(image, tmp_path / "in.nii")
    volfilter("in.nii", "-o", "out.seg.dcm")
    assert_same_in_the_world(read.image("out.seg.dcm"), image)
    assert hd.seg.segread(tmp_path / "out.seg.dcm").number_of_segments == 1
    assert_valid(tmp_path / "out.seg.dcm")


def test_what_a_segmentation_cannot_hold(volfilter, ct, tmp_path):
    def refusal(values, *words, status=1):
        nib.save(nib.Nifti1Image(np.float32(values), np.eye(4)), tmp_path / "in.nii")
        error = volfilter("in.nii", *words, "-o", "out.seg.dcm", status=status).stderr
        assert not (tmp_path / "out.seg.dcm").exists()
        return error

    ones = np.ones((2, 2, 2))
    assert "0.5 is no label" in refusal(ones / 2)
    assert "treat-as" in refusal(np.arange(512).reshape(8, 8, 8))
    assert "--time" in refusal(np.ones((2, 2, 2, 2)))
    assert "outside the reference" in refusal(ones, "--dicom-reference", "ct")
    assert "no DICOM series" in refusal(ones, "--dicom-reference", "in.nii")
    assert "--strip-metadata" in refusal(ones, "--dicom-reference", "ct", "--strip-metadata", status=2)
