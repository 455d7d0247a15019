"""Mosaics, and each maker's gradient tables, against dcm2niix."""

import struct

import nibabel as nib
import numpy as np
import pytest
from dicom_support import (
    AXIAL,
    CORONAL,
    OBLIQUE,
    SAGITTAL,
    Reader,
    assert_same_gradients,
    assert_same_in_the_world,
    assert_valid,
    dcm2niix,
    flat,
    gradients_beside,
    item,
    placed,
    save,
    save_frames,
)
from numpy.testing import assert_allclose
from pydicom import uid

DIRECTIONS = (
    np.array([[0, 0, 0], [1, 2, 3], [-3, 1, 2], [2, -3, 1], [1, 3, -2], [3, 2, 1], [2, 1, 3]]) / 14**0.5
)


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


def csa(**fields):
    header = b"SV10\4\3\2\1" + struct.pack("<2I", len(fields), 77)
    for name, values in fields.items():
        header += struct.pack("<64sI4s3I", name.encode(), len(values), b"FD", 4, len(values), 77)
        for value in values:
            text = f"{value:.8g}\0".encode()
            header += (
                struct.pack("<4I", len(text), len(text), 77, len(text)) + text + b"\0" * (-len(text) % 4)
            )
    return [(0x0029_0010, "LO", "SIEMENS CSA HEADER"), (0x0029_1010, "OB", header + b"\0" * 36)]


def standard(b, direction):
    return dict(Manufacturer="Philips", DiffusionBValue=b, DiffusionGradientOrientation=direction)


def siemens(b, direction):
    tags = [
        (0x0019_0010, "LO", "SIEMENS MR HEADER"),
        (0x0019_100C, "IS", int(b)),
        (0x0019_100E, "FD", direction),
    ]
    return dict(Manufacturer="SIEMENS", private=tags)


def siemens_csa(b, direction):
    return dict(Manufacturer="SIEMENS", private=csa(B_value=[b], DiffusionGradientDirection=direction))


def philips(b, direction):
    tags = [(0x2001_0010, "LO", "Philips Imaging DD 001"), (0x2001_1003, "FL", b)]
    tags += [(0x2005_0010, "LO", "Philips MR Imaging DD 001")]
    return dict(
        Manufacturer="Philips", private=tags + [(0x2005_10B0 + i, "FL", direction[i]) for i in range(3)]
    )


def ge(b, direction):
    """The first direction is on a shell of a quarter of the b-value."""
    strength = 0.5 if direction == DIRECTIONS[1].tolist() else 1
    tags = [(0x0019_0010, "LO", "GEMS_ACQU_01"), (0x0043_0010, "LO", "GEMS_PARM_01")]
    tags += [(0x0019_10BB + i, "DS", f"{strength * direction[i]:.6f}") for i in range(3)]
    return dict(Manufacturer="GE MEDICAL SYSTEMS", private=[*tags, (0x0043_1039, "IS", [int(b), 8, 0, 0])])


def canon(b, direction):
    comments = "b={:.0f}({:.6f},{:.6f},{:.6f})".format(b, *direction)
    return dict(Manufacturer="CANON_MEC", DiffusionBValue=b, ImageComments=comments)


def united_imaging(b, direction):
    tags = [
        (0x0065_0010, "LO", "Image Private Header"),
        (0x0065_1009, "FD", b),
        (0x0065_1037, "FD", direction),
    ]
    return dict(Manufacturer="UIH", private=tags)


def save_diffusion(folder, maker, orientation=AXIAL, **attributes):
    for v, direction in enumerate(DIRECTIONS.tolist()):
        for z in range(2):
            pixels = flat(100 * v + z) + np.arange(6, dtype="<u2")
            numbers = dict(InstanceNumber=2 * v + z + 1, AcquisitionNumber=1, RepetitionTime=3000)
            more = maker(1000.0 * (v > 0), direction) | placed(z, orientation) | numbers | attributes
            save(folder / f"{v}{z}", "MR", pixels, ImageType=["ORIGINAL", "PRIMARY", "M"], **more)


def assert_as_dcm2niix(read, folder):
    theirs = dcm2niix(folder)
    assert_same_in_the_world(read.image(folder), nib.load(theirs))
    if theirs.with_suffix(".bval").exists():
        assert_same_gradients(read.folder / "read.nii", theirs)
    return theirs


@pytest.mark.parametrize("maker", [standard, siemens, siemens_csa, philips, united_imaging])
@pytest.mark.parametrize(
    "orientation, syntax", [(OBLIQUE, uid.ExplicitVRLittleEndian), (SAGITTAL, uid.ImplicitVRLittleEndian)]
)
def test_gradient_tables(read, tmp_path, maker, orientation, syntax):
    save_diffusion(tmp_path / "in", maker, orientation, syntax=syntax, PatientPosition="HFS")
    assert assert_as_dcm2niix(read, tmp_path / "in").with_suffix(".bvec").exists()


@pytest.mark.parametrize("maker", [ge, canon])
@pytest.mark.parametrize("orientation", [OBLIQUE, SAGITTAL, CORONAL])
@pytest.mark.parametrize("phase", ["ROW", "COL"])
def test_tables_along_the_gradients_axes(read, tmp_path, maker, orientation, phase):
    save_diffusion(
        tmp_path / "in", maker, orientation, InPlanePhaseEncodingDirection=phase, PatientPosition="HFS"
    )
    assert assert_as_dcm2niix(read, tmp_path / "in").with_suffix(".bvec").exists()


def test_b_matrices_of_an_enhanced_file(read, tmp_path):
    def weighting(direction):
        matrix = 1000 * np.outer(direction, direction)
        values = {f"DiffusionBValue{'XYZ'[i]}{'XYZ'[j]}": matrix[i, j] for i in range(3) for j in range(i, 3)}
        return dict(MRDiffusionSequence=dict(DiffusionBMatrixSequence=[item(**values)]))

    save_frames(tmp_path / "a.dcm", "MR", flat(range(7)), [(0, weighting(each)) for each in DIRECTIONS])
    read("a.dcm")
    b, directions = gradients_beside(tmp_path / "read.nii")
    assert_allclose(b, [0] + [1000] * 6)
    assert_allclose(np.abs(np.sum(directions * DIRECTIONS * [-1, -1, 1], axis=1))[1:], 1, atol=1e-5)


def test_the_trace_is_a_series_apart(read, tmp_path):
    save_diffusion(tmp_path / "in", standard)
    for z in range(2):
        more = standard(1000.0, [0.0] * 3) | placed(z) | dict(InstanceNumber=20 + z)
        save(tmp_path / f"in/t{z}", "MR", flat(9), ImageType=["ORIGINAL", "PRIMARY", "M"], **more)
    assert read.info("in", "--series", 0)["times"] == 7
    assert read.corners("in", "--series", "trace") == [9, 9]


def test_gradients_survive_dicom_output(volfilter, read, tmp_path):
    save_diffusion(tmp_path / "in", united_imaging, OBLIQUE)
    volfilter("in", "-o", "source.nii")
    for source in ["in", "source.nii"]:
        volfilter(source, "-o", "out.dcm")
        assert_same_gradients(assert_as_dcm2niix(read, tmp_path / "out.dcm"), tmp_path / "source.nii")
        assert_same_gradients(tmp_path / "read.nii", tmp_path / "source.nii")
    assert_valid(tmp_path / "out.dcm")


def tiles(time, down):
    """Five slices of 4x6 in rows of three."""
    slices = np.kron(np.arange(3 * down).reshape(down, 3), np.full((4, 6), 100))
    return (slices + np.tile(np.arange(24).reshape(4, 6), (down, 3)) + 1000 * time).astype("<u2")


@pytest.mark.parametrize("orientation, sense", [(OBLIQUE, 1), (OBLIQUE, -1), (SAGITTAL, -1)])
def test_siemens_mosaic(read, tmp_path, orientation, sense):
    normal = sense * np.cross(orientation[:3], orientation[3:])
    for time in range(2):
        weighting = dict(B_value=[1000 * time], DiffusionGradientDirection=DIRECTIONS[time])
        header = csa(NumberOfImagesInMosaic=[5], SliceNormalVector=normal, **weighting)
        more = dict(
            Manufacturer="SIEMENS", SpacingBetweenSlices=3, AcquisitionNumber=time + 1, private=header
        )
        more |= placed(0, orientation) | dict(
            InstanceNumber=time + 1, PixelSpacing=[2, 2], PatientPosition="HFS"
        )
        save(
            tmp_path / f"in/{time}",
            "MR",
            tiles(time, 3),
            ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"],
            **more,
        )
    assert assert_as_dcm2niix(read, tmp_path / "in").with_suffix(".bvec").exists()
    assert read("in/1").shape == (2, 5, 4, 6)


def test_mosaic_without_its_private_tags(read, tmp_path):
    mosaic = dict(ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"], **placed(0))
    save(tmp_path / "bare/a", "MR", tiles(0, 3), **mosaic)
    assert "private attributes" in read.error("bare")
    count = [(0x0019_0011, "LO", "SIEMENS MR HEADER"), (0x0019_110A, "US", 5)]
    save(tmp_path / "counted/a", "MR", tiles(0, 3), private=count, **mosaic)
    assert read.corners("counted") == [0, 100, 200, 300, 400]
    save(tmp_path / "odd/a", "MR", tiles(0, 2), private=count, **mosaic)
    assert "make no mosaic" in read.error("odd")
    save_frames(tmp_path / "parted/a", "MR", flat([1, 2]), [(0, {}), (1, {})], ImageType=mosaic["ImageType"])
    assert read.corners("parted") == [1, 2]


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("sense", [1, -1, None])
def test_united_imaging_grid(read, tmp_path, syntax, sense):
    tags = [(0x0065_0010, "LO", "Image Private Header"), (0x0065_1050, "DS", 5)]
    if sense:
        places = [item(ImagePositionPatient=placed(sense * z)["ImagePositionPatient"]) for z in range(5)]
        tags.append((0x0065_1051, "SQ", places))
    more = dict(ImageType=["ORIGINAL", "PRIMARY", "M", "VFRAME"], private=tags, syntax=syntax)
    save(tmp_path / "a.dcm", "MR", tiles(0, 2), **placed(0), **more)
    assert read.corners("a.dcm") == [0, 100, 200, 300, 400][:: sense or 1]
    assert read.info("a.dcm")["origin"] == [-10, -20, 22 if sense == -1 else 30]


@pytest.mark.parametrize("name", ["mosaic_axial", "uih_grid", "dwi_siemens", "dwi_ge", "dwi_canon"])
def test_real_scans(read, data, tmp_path, name):
    reference = data / f"scanners/{name}.ref.nii.gz"
    assert_same_in_the_world(read.image(data / "scanners" / name), nib.load(reference))
    assert (tmp_path / "read.bval").exists() == name.startswith("dwi")
    if name.startswith("dwi"):
        assert_same_gradients(tmp_path / "read.nii", reference)
