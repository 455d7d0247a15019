"""From stored bits to real values: encodings, scales, tables and slides; and files that are damaged."""

import random
import shutil
import struct

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_support import SAMPLES, Reader, assert_same_in_the_world, flat, item, placed, save, save_frames
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

RAMP = np.arange(24, dtype="<u2").reshape(4, 6)


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "image_dfl",
        "liver_1frame",
        "liver_expb_1frame",
        "rtdose_expb",
        "SC_rgb_small_odd_big_endian",
        "SC_ybr_full_422_uncompressed",
        "SC_rgb_dcmtk_+eb+cr",
        "SC_rgb_dcmtk_+eb+cy+s2",
        "SC_jpeg_no_color_transform",
        "SC_rgb_jpeg",
        "examples_palette",
    ],
)
@pytest.mark.filterwarnings("ignore:Expected explicit VR")
def test_encodings(read, tmp_path, name):
    image = pydicom.dcmread(shutil.copy(SAMPLES / f"{name}.dcm", tmp_path / "a.dcm"))
    expected = image.pixel_array * float(image.get("DoseGridScaling", 1))
    if "palette" in name:
        expected = pydicom.pixels.apply_color_lut(image.pixel_array, image)
    if expected.shape[-1] == 3:
        expected = np.moveaxis(expected, -1, 0)
    assert_allclose(read("a.dcm").squeeze(), expected, rtol=1e-12)


def test_frames_of_bits_begin_within_a_byte(read, tmp_path):
    bits = np.random.default_rng(1).integers(0, 2, (4, 3, 7), np.uint8)
    depth = dict(BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=pydicom.pixels.pack_bits(bits))
    save(tmp_path / "a.dcm", "OT", bits, **depth, **placed(0))
    assert_array_equal(read("a.dcm"), bits)


def test_an_icon_is_not_the_image(read, tmp_path):
    image = pydicom.dcmread(SAMPLES / "MR_small_RLE.dcm")
    image.IconImageSequence = [item(Rows=1, Columns=2, BitsAllocated=8, PixelData=image.PixelData)]
    image.IconImageSequence[0]["PixelData"].is_undefined_length = True
    image.save_as(tmp_path / "a.dcm")
    assert_array_equal(read("a.dcm").squeeze(), image.pixel_array)


def test_dose_scaling_goes_before_a_rescale(read, tmp_path):
    dose = dict(
        DoseGridScaling=1e-4, DoseUnits="GY", GridFrameOffsetVector=[0, 2], RescaleSlope=1, RescaleIntercept=0
    )
    save(tmp_path / "a.dcm", "RTDOSE", flat([10000, 20000]), **dose, **placed(0))
    assert (read.corners("a.dcm"), read.info("a.dcm")["unit"]) == ([1, 2], "Gy")


def mapping(first, last, unit="Bq/ml", **values):
    ends = [(0x0040_9216, "US", first), (0x0040_9211, "US", last)]
    return item(private=ends, MeasurementUnitsCodeSequence=[item(CodeValue=unit)], **values)


def line(slope, intercept=0.0):
    return dict(RealWorldValueSlope=slope, RealWorldValueIntercept=intercept)


@pytest.mark.parametrize(
    "mappings, expected",
    [
        ([item(LUTLabel="BQML", **line(2.5))], 2.5 * RAMP),
        ([mapping(0, 99, **line(2.5, 1.0)), mapping(0, 99, "g/ml", **line(7.0))], 2.5 * RAMP + 1),
        ([mapping(0, 9, **line(1.0)), mapping(10, 99, **line(3.0))], np.where(RAMP < 10, RAMP, 3 * RAMP)),
        ([mapping(0, 23, RealWorldValueLUTData=[i * i / 4 for i in range(24)])], RAMP**2 / 4),
    ],
)
def test_real_world_values(read, tmp_path, mappings, expected):
    save(tmp_path / "a.dcm", "NM", RAMP, RealWorldValueMappingSequence=mappings)
    assert_array_equal(read("a.dcm").squeeze(), expected)
    assert read.info("a.dcm")["unit"] == "Bq/ml"


def test_a_rescale_goes_before_other_real_world_values(read, tmp_path):
    values = dict(
        RescaleSlope=1, RescaleIntercept=-1024, RealWorldValueMappingSequence=[mapping(0, 99, **line(2.5))]
    )
    save(tmp_path / "a.dcm", "CT", flat(24), **values)
    assert (read.corners("a.dcm"), read.info("a.dcm")["unit"]) == (-1000, "HU")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_modality_table_of_signed_pixels(read, tmp_path, syntax):
    entries = np.arange(10, dtype="<u2") ** 2 * 700
    table = item(private=[(0x0028_3002, "SS", [10, -4, 16]), (0x0028_3006, "OW", entries.tobytes())])
    stored = RAMP.astype("<i2") - 12
    save(tmp_path / "a.dcm", "OT", stored, ModalityLUTSequence=[table], syntax=syntax)
    assert_array_equal(read("a.dcm").squeeze(), entries[np.clip(stored + 4, 0, 9)])
    table[0x0028_3002].value = [11, -4, 16]
    save(tmp_path / "a.dcm", "OT", stored, ModalityLUTSequence=[table], syntax=syntax)
    assert "look-up table" in read.error("a.dcm")


def test_segmented_palette(read, tmp_path):
    tags = []
    for channel in range(3):
        segments = struct.pack("<7H", 0, 2, 7, 100 * channel, 1, 22, 100 * channel + 2200)
        tags += [(0x0028_1101 + channel, "US", [24, 0, 16]), (0x0028_1221 + channel, "OW", segments)]
    save(tmp_path / "a.dcm", "OT", RAMP, PhotometricInterpretation="PALETTE COLOR", private=tags)
    expected = pydicom.pixels.apply_color_lut(RAMP, pydicom.dcmread(tmp_path / "a.dcm"))
    assert_array_equal(read("a.dcm").squeeze(), np.moveaxis(expected, -1, 0))


def tiles_of(picture):
    """Tiles of 4 rows and 6 columns, in the order of a full tiling."""
    *_, height, width = picture.shape
    padded = np.pad(picture.reshape(-1, height, width), [(0, 0), (0, -height % 4), (0, -width % 6)])
    return padded.reshape(-1, 4, padded.shape[2] // 6, 6).swapaxes(1, 2).reshape(-1, 4, 6)


def slide(picture, flavour="VOLUME", pixel=0.001, **attributes):
    measures = item(PixelSpacing=[pixel, pixel], SpacingBetweenSlices=0.004)
    return attributes | dict(
        ImageType=["ORIGINAL", "PRIMARY", flavour, "NONE"],
        TotalPixelMatrixRows=picture.shape[-2],
        TotalPixelMatrixColumns=picture.shape[-1],
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[measures])],
    )


PICTURE = np.random.default_rng(3).integers(1, 999, (2, 3, 10, 15)).astype("<u2")


def test_slide_with_planes_paths_and_levels(read, tmp_path):
    paths = [
        item(OpticalPathIdentifier="DAPI"),
        item(OpticalPathIdentifier="2", OpticalPathDescription="CD8"),
    ]
    layers = dict(
        TotalPixelMatrixFocalPlanes=3, OpticalPathSequence=paths, DimensionOrganizationType="TILED_FULL"
    )
    small = PICTURE[..., ::2, ::2]
    save(tmp_path / "in/small", "SM", tiles_of(small), **slide(small, pixel=0.002, **layers))
    for name, first, last in [("one", 0, 20), ("two", 20, 54)]:
        part = dict(ConcatenationUID="1.2.5", ConcatenationFrameOffsetNumber=first)
        save(tmp_path / "in" / name, "SM", tiles_of(PICTURE)[first:last], **slide(PICTURE, **layers, **part))
    for flavour in ["LABEL", "OVERVIEW", "THUMBNAIL"]:
        save(tmp_path / "in" / flavour, "SM", flat([7]), **slide(RAMP, flavour))
    assert_array_equal(read("in").squeeze(), PICTURE)
    assert_array_equal(read("in", "--level", 1).squeeze(), small)
    assert read.corners("in", "--series", "label") == 7
    info = read.info("in")
    assert (info["spacing"], info["details"]["channel names"]) == ([0.001, 0.001, 0.004], "DAPI, CD8")
    (tmp_path / "in/two").unlink()
    assert "lacks tiles" in read.error("in")


def test_slide_with_tiles_left_out(read, tmp_path):
    picture, corners = PICTURE[0, 0], [(5, 8), (0, 0), (1, 7)]
    places = [
        item(
            PlanePositionSlideSequence=[
                item(
                    RowPositionInTotalImagePixelMatrix=y + 1,
                    ColumnPositionInTotalImagePixelMatrix=x + 1,
                    ZOffsetInSlideCoordinateSystem=y / 8,
                )
            ]
        )
        for y, x in corners
    ]
    expected = np.zeros_like(picture)
    for y, x in corners:
        expected[y : y + 4, x : x + 6] = picture[y : y + 4, x : x + 6]
    tiles = np.array([picture[y : y + 4, x : x + 6] for y, x in corners])
    save(tmp_path / "a.dcm", "SM", tiles, **slide(picture, PerFrameFunctionalGroupsSequence=places))
    assert_array_equal(read("a.dcm").squeeze(), expected)


@pytest.mark.parametrize("name", ["seg_binary", "bigendian_dose32", "slide_grey", "deflated", "ybr_full_422"])
def test_real_files(read, data, name):
    path, reference = data / f"scanners/{name}/{name}.dcm", nib.load(data / f"scanners/{name}.ref.nii.gz")
    if name in ["seg_binary", "bigendian_dose32"]:
        assert_same_in_the_world(read.image(path), reference)
    else:
        assert_array_equal(read(path).squeeze(), reference.get_fdata().T.squeeze())
    if name == "slide_grey":
        assert_allclose(read.info(path)["spacing"][:2], 0.000499)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_damage_gives_one_line_of_ours(volfilter, tmp_path, syntax):
    frames = [(z, dict(SegmentIdentificationSequence=dict(ReferencedSegmentNumber=1))) for z in range(3)]
    save_frames(tmp_path / "whole", "SEG", flat([1, 1, 1]), frames, syntax=syntax)
    whole = (tmp_path / "whole").read_bytes()
    for size in random.Random(1).sample(range(len(whole) - 8), 25):
        (tmp_path / "a.dcm").write_bytes(whole[:size])
        error = volfilter("a.dcm", "-o", "out.nii", status=1).stderr
        assert error.startswith("volfilter") and "cut short" in error and error.count("\n") == 1


def test_sequences_nested_without_end(read, tmp_path):
    save(tmp_path / "a.dcm", "OT", RAMP)
    whole = (tmp_path / "a.dcm").read_bytes()
    level = b"\x08\0\x40\x11SQ\0\0\xff\xff\xff\xff\xfe\xff\0\xe0\xff\xff\xff\xff"
    (tmp_path / "a.dcm").write_bytes(whole[: whole.index(b"\x10\0\x20\0LO")] + level * 100_000)
    assert "nested without end" in read.error("a.dcm")


def test_a_damaged_neighbour_needs_lenient(volfilter, read, tmp_path):
    for z in range(3):
        save(tmp_path / f"in/{z}.dcm", "CT", flat(z), **placed(z))
    (tmp_path / "in/2.dcm").write_bytes(b"")
    assert "--lenient" in read.error("in/0.dcm")
    assert "6x4x2" in volfilter("info", "in/0.dcm", "--lenient").stdout


def test_no_dictionary_is_needed(volfilter, tmp_path):
    frames = [(z, {}) for z in [2, 0, 1]]
    save_frames(tmp_path / "a.dcm", "MR", flat([2, 0, 1]), frames, syntax=uid.ImplicitVRLittleEndian)
    assert volfilter("a.dcm", "-o", "out.nii", env={"DCMDICTPATH": str(tmp_path / "none")}).stderr == ""
    image = nib.load(tmp_path / "out.nii")
    assert (image.get_fdata()[0, 0].tolist(), image.header.get_zooms()) == ([0, 1, 2], (0.75, 0.5, 2))
