"""NRRD, MetaImage and VTK in the forms that people and other programs write."""

import bz2
import gzip
import zlib

import nrrd
import numpy as np
import pytest
from flat_support import LPS, assert_same, info, load_itk, through_volfilter, voxels

ARRAY = voxels()
BYTES = ARRAY.tobytes("F")
TEXT = " ".join(map(str, ARRAY.ravel("F"))).encode()
EXPECTED = (ARRAY, LPS @ np.diag([0.8, 2.2, 3.5, 1]))
NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 7 6 5\nendian: little\nspacings: 0.8 2.2 3.5\n"
META = "NDims = 3\nDimSize = 7 6 5\nElementType = MET_SHORT\nElementSpacing = 0.8 2.2 3.5\n"
VTK = "# vtk DataFile Version 3.0\n\n{}\nDATASET STRUCTURED_POINTS\nSPACING 0.8 2.2 3.5\n"
POINTS = "DIMENSIONS 7 6 5\nORIGIN 0 0 0\nPOINT_DATA 210\n"
SLICES = "".join(f"s{z:02}.raw\n" for z in range(5))
DETACHED = {"a.nhdr": NRRD + "encoding: raw\ndata file: a.raw\n", "a.mhd": META + "ElementDataFile = a.raw\n"}

FORMS = {
    "gzip.nrrd": (NRRD + "encoding: gz\nbyte skip: 3\n\n", gzip.compress(b"abc" + BYTES)),
    "bzip2.nrrd": (NRRD + "encoding: bzip2\n\n", bz2.compress(BYTES[:99]) + bz2.compress(BYTES[99:])),
    "ascii.nrrd": (NRRD + "encoding: ASCII\n\n", TEXT),
    "hex.nrrd": (NRRD + "encoding: hex\n\n", BYTES.hex("\n", 35).encode()),
    "big.nrrd": (NRRD.replace("little", "big") + "encoding: raw\n\n", ARRAY.astype(">i2").tobytes("F")),
    "skips.nrrd": (NRRD + "encoding: raw\nlineskip: 2\nbyteskip: 1\n\n", b"one\ntwo\nx" + BYTES),
    "blank.nrrd": (NRRD + "encoding: raw\n\nkinds: space space space\n\n", BYTES),
    "tail.nrrd": (NRRD + "encoding: raw\nbyte skip: -1\n\n", b"other" + BYTES),
    "list.nhdr": (NRRD + "encoding: raw\ndata file: LIST\n" + SLICES, b""),
    "pattern.nhdr": (NRRD + "encoding: raw\ndata file: s%02d.raw 0 4 1 2\n", b""),
    "zlib.mha": (META + "CompressedData = True\nElementDataFile = LOCAL\n", zlib.compress(BYTES)),
    "ascii.mha": (META + "BinaryData = False\nElementDataFile = LOCAL\n", TEXT),
    "tail.mha": (META + "HeaderSize = -1\nElementDataFile = LOCAL\n", b"other" + BYTES),
    "list.mhd": (META + "ElementDataFile = LIST 2D\n" + SLICES, b""),
    "pattern.mhd": (META + "ElementDataFile = s%02d.raw 0 4 1\n", b""),
    "ascii.vtk": (VTK.format("ASCII") + POINTS + "SCALARS v short\nLOOKUP_TABLE default\n", TEXT),
    "field.vtk": (
        VTK.format("BINARY") + POINTS + "FIELD f 1\nv 1 210 short\n",
        ARRAY.astype(">i2").tobytes("F"),
    ),
    "cells.vtk": (
        VTK.format("ASCII") + "DIMENSIONS 8 7 6\nORIGIN -0.4 -1.1 -1.75\nCELL_DATA 210\nSCALARS v short 1\n",
        TEXT,
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_encodings_and_detached_forms(volfilter, tmp_path, name):
    for z in range(5):
        (tmp_path / f"s{z:02}.raw").write_bytes(ARRAY[..., z].tobytes("F"))
    header, body = FORMS[name]
    (tmp_path / name).write_bytes(header.encode() + body)
    assert_same(through_volfilter(volfilter, tmp_path, name), EXPECTED)
    if body:
        (tmp_path / name).write_bytes(header.encode() + body[: len(body) // 2])
        assert "cut short" in volfilter(name, "-o", "cut.nii", status=1).stderr
        assert not (tmp_path / "cut.nii").exists()


@pytest.mark.parametrize("name", DETACHED)
@pytest.mark.parametrize("ending", ["\r\n", "\n\n", " \t\n", "\n# a remark: x = 1\n"])
def test_line_endings(volfilter, tmp_path, name, ending):
    (tmp_path / "a.raw").write_bytes(BYTES)
    (tmp_path / name.upper()).write_bytes(DETACHED[name].replace("\n", ending).encode("utf-8-sig"))
    assert_same(through_volfilter(volfilter, tmp_path, name.upper()), EXPECTED)


@pytest.mark.parametrize("name", DETACHED)
@pytest.mark.parametrize(
    "old,new,cause",
    [
        ("0.8", "0,8", "0,8"),
        ("\n", "\r", "CR alone"),
        ("7 6 5", "7 6", "3 whole numbers"),
        ("a.raw", "b.raw", "b.raw"),
        ("7 6 5", "7 6 0", "from 1"),
    ],
)
def test_bad_headers(volfilter, tmp_path, name, old, new, cause):
    (tmp_path / "a.raw").write_bytes(BYTES)
    (tmp_path / name).write_text(DETACHED[name].replace(old, new))
    error = volfilter("info", name, status=1).stderr
    assert name in error and cause in error


@pytest.mark.parametrize("name", ["bzip2.nrrd", "ascii.nrrd", "zlib.mha"])
def test_more_encoded_voxels_than_the_header_says(volfilter, tmp_path, name):
    header, body = FORMS[name]
    (tmp_path / name).write_bytes(header.replace("7 6 5", "6 6 5").encode() + body)
    assert "decodes to 420 bytes" in volfilter(name, "-o", "b.nii", status=1).stderr


def test_nrrd_in_angstroms_and_minutes(volfilter, tmp_path):
    header = dict(spacings=[1, 2, 3, 4], units=["angstrom"] * 3 + ["min"])
    nrrd.write(str(tmp_path / "a.nrrd"), voxels((7, 6, 5, 2)), header)
    found = info(volfilter, "a.nrrd")
    assert (found["spacing"], found["time_step"]) == (pytest.approx([1e-7, 2e-7, 3e-7]), 240)


def test_keys_are_shown_and_their_loss_is_reported(volfilter, tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), ARRAY, dict(modality="DWMRI"))
    assert info(volfilter, "a.nrrd")["details"]["keys"] == "modality"
    for name in ["b.mha", "b.tif", "b.zarr", "b.dcm"]:
        assert "NRRD keys" in volfilter("a.nrrd", "-o", name).stderr


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_nrrd_list_axis_anywhere(volfilter, tmp_path, place, encoding):
    array = voxels((7, 6, 5, 9))
    header = {
        "encoding": encoding,
        "space": "right-anterior-superior",
        "space directions": np.insert(np.diag([800.0, 2200, 3500]), place, np.nan, 0),
        "space units": ["microns"] * 3,
        "kinds": list(np.insert(["domain"] * 3, place, "list")),
        "modality": "DWMRI",
    }
    nrrd.write(str(tmp_path / "a.nrrd"), np.moveaxis(array, 3, place), header)
    assert_same(through_volfilter(volfilter, tmp_path, "a.nrrd"), (array, np.diag([0.8, 2.2, 3.5, 1])))
    volfilter("a.nrrd", "-o", "b.nrrd")
    written, kept = nrrd.read(str(tmp_path / "b.nrrd"))
    np.testing.assert_array_equal(written, array)
    assert (kept["modality"], kept["space"]) == ("DWMRI", "right-anterior-superior")


@pytest.mark.parametrize("name", ["list 1.nhdr", "LIST 1.mhd"])
def test_data_file_named_like_a_keyword(volfilter, tmp_path, name):
    (tmp_path / "a.raw").write_bytes(BYTES)
    volfilter("a.raw", "--raw", "7x6x5:int16", "--spacing", "2mm", "-o", name)
    assert_same(load_itk(tmp_path / name), (ARRAY, np.diag([2, 2, 2, 1])))
    assert info(volfilter, name)["spacing"] == [2, 2, 2]
