"""What other programs really write as MRC, MGH, VTK, NRRD and MetaImage."""

import bz2
import gzip

import mrcfile
import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import (
    LPS,
    OBLIQUE,
    assert_same,
    info,
    load_itk,
    load_nibabel,
    save_nifti,
    through_volfilter,
    voxels,
)

IMOD = 1146047817


def save_mrc(path, array, stamp=0, flags=0, **fields):
    with mrcfile.new(path, array.T.copy(), overwrite=True) as file:
        file.voxel_size = 10
        for field, value in fields.items():
            file.header[field] = value
    with open(path, "r+b") as file:
        file.seek(152)
        file.write(np.int32([stamp, flags]).tobytes())


@pytest.mark.parametrize(
    "dtype,fields",
    [
        ("uint8", dict(nversion=0, dmin=10, dmax=200)),
        ("uint8", dict(dmin=10, dmax=200)),
        ("uint8", dict(nversion=0, dmin=0, dmax=0)),
        ("uint8", dict(stamp=IMOD, flags=0)),
        ("int8", dict(stamp=IMOD, flags=1, dmin=10, dmax=200)),
        ("int8", dict(nversion=0)),
        ("int8", dict(dmin=0, dmax=-1)),
    ],
)
def test_mrc_bytes(volfilter, tmp_path, dtype, fields):
    array = np.uint8([10, 200, 30, 40]).reshape(1, 2, 2)
    save_mrc(tmp_path / "a.mrc", array.view("int8"), **fields)
    assert_same(through_volfilter(volfilter, tmp_path, "a.mrc"), (array.view(dtype), None))


@pytest.mark.parametrize(
    "fields,sign",
    [
        (dict(stamp=IMOD, nversion=0), -1),
        (dict(stamp=IMOD, nversion=0, flags=4), 1),
        (dict(stamp=IMOD), 1),
        (dict(nversion=0), 1),
    ],
)
def test_mrc_origin(volfilter, tmp_path, fields, sign):
    save_mrc(tmp_path / "a.mrc", voxels(), origin=(-100, -200, 300), **fields)
    volfilter("a.mrc", "-o", "b.mrc")
    for name in ["a.mrc", "b.mrc"]:
        assert info(volfilter, name)["origin"] == pytest.approx(sign * np.array([-1e-5, -2e-5, 3e-5]))


def test_mrc_in_bzip2(volfilter, tmp_path):
    save_mrc(tmp_path / "a.mrc", voxels())
    packed = bz2.compress((tmp_path / "a.mrc").read_bytes())
    (tmp_path / "a.map.bz2").write_bytes(packed)
    assert_same(through_volfilter(volfilter, tmp_path, "a.map.bz2"), (voxels(), None))
    (tmp_path / "a.map.bz2").write_bytes(packed[:-20])
    assert "cut short" in volfilter("a.map.bz2", "-o", "b.nii", status=1).stderr
    assert "no format" in volfilter("a.mrc", "-o", "b.map.bz2", status=2).stderr


@pytest.mark.parametrize("name", ["b.mrc", "b.vtk"])
def test_a_rotation_comes_back(volfilter, tmp_path, name):
    save_nifti(tmp_path / "a.nii", voxels())
    volfilter("a.nii", "--content", "labels", "-o", name)
    assert_same(through_volfilter(volfilter, tmp_path, name), (voxels(), OBLIQUE))
    assert info(volfilter, name)["content"] == "labels"
    assert_same(load_itk(tmp_path / name), (voxels(), None))
    assert name == "b.vtk" or mrcfile.validate(tmp_path / name)


def test_mgz_has_its_repetition_time(volfilter, tmp_path):
    image = nib.MGHImage(voxels((7, 6, 5, 3)), OBLIQUE)
    image.header["tr"], image.header["te"] = 2500, 30
    nib.save(image, tmp_path / "a.mgz")
    assert info(volfilter, "a.mgz")["time_step"] == 2.5
    volfilter("a.mgz", "-o", "b.mgz")
    header = nib.load(tmp_path / "b.mgz").header
    assert (header["tr"], header["te"]) == (2500, 30)


VTK = "# vtk DataFile Version 5.1\nx\n{}\nDATASET STRUCTURED_POINTS\n"
GRID = b"DIMENSIONS 2 2 1\nSPACING 1 1 1\nORIGIN 0 0 0\nPOINT_DATA 4\nCOLOR_SCALARS scalars 1\n"
TIME = b"FIELD FieldData 1\nTimeValue 1 1 double\n"


@pytest.mark.parametrize(
    "kind,rest",
    [
        ("ASCII", GRID + b"0 0.00392157 0.784314 1\n"),
        ("ASCII", GRID + b"0 1 200 255\n"),
        ("ASCII", TIME + b"0.5\nMETADATA\nINFORMATION 0\n\n" + GRID + b"0 0.00392157 0.784314 1\n"),
        ("BINARY", TIME + b"\n" * 9 + GRID + bytes([0, 1, 200, 255])),
    ],
)
def test_vtk_bytes(volfilter, tmp_path, kind, rest):
    (tmp_path / "a.vtk").write_bytes(VTK.format(kind).encode() + rest)
    array = through_volfilter(volfilter, tmp_path, "a.vtk")[0]
    assert array.dtype == "uint8" and array.ravel("F").tolist() == [0, 1, 200, 255]


def test_nrrd_fields_without_their_spaces(volfilter, tmp_path):
    header = (
        'NRRD0005\ntype: uint8\ndimension: 3\nsizes: 1 1 1\nencoding: raw\nspace: RAS\nsampleunits: "HU"\n'
    )
    header += "spacedirections: (0,2,0) (3,0,0) (0,0,4)\nspaceorigin: (1,2,3)\nspaceunits: cm cm cm\n\nx"
    (tmp_path / "a.nrrd").write_text(header)
    found = info(volfilter, "a.nrrd")
    assert (found["affine"], found["unit"]) == ([[0, 30, 0, 10], [20, 0, 0, 20], [0, 0, 40, 30]], "HU")
    volfilter("a.nrrd", "save", "b.nrrd", "-o", "b.nii", "--strip-metadata")
    assert [info(volfilter, name)["unit"] for name in ("b.nrrd", "b.nii")] == ["HU", "HU"]
    assert sitk.ReadImage(tmp_path / "b.nrrd").GetSpacing() == (20, 30, 40)
    assert not nib.load(tmp_path / "b.nii").header.extensions


def test_metaimage_with_a_spacing_too_many(volfilter, tmp_path):
    header = "NDims = 2\nDimSize = 2 1\nElementType = MET_UCHAR\nElementSpacing = 2 3 4\n"
    header += "ElementDataFile = LOCAL\nab"
    (tmp_path / "a.mha").write_text(header)
    assert_same(through_volfilter(volfilter, tmp_path, "a.mha"), load_itk(tmp_path / "a.mha"))


@pytest.mark.parametrize(
    "name,part",
    [
        ("b.mhd", "b.raw"),
        ("b.nhdr", "b.raw"),
        ("b.hdr", "b.img"),
        *[(one, one) for one in ("b.nii.gz", "b.mrc")],
    ],
)
def test_bytes_left_over(volfilter, tmp_path, name, part):
    save_nifti(tmp_path / "a.nii", voxels(), LPS)
    volfilter("a.nii", "-o", name)
    whole = (tmp_path / part).read_bytes()
    pack = gzip.compress if part.endswith(".gz") else bytes
    (tmp_path / part).write_bytes(whole + pack(bytes(7 * 6 * 2 - 1)))
    assert_same(through_volfilter(volfilter, tmp_path, name), (voxels(), LPS))
    (tmp_path / part).write_bytes(whole + pack(bytes(7 * 6 * 2)))
    assert "--lenient" in volfilter(name, "-o", "c.nii", status=1).stderr
    assert_same(through_volfilter(volfilter, tmp_path, name, "--lenient"), (voxels(), LPS))
    volfilter("a.nii", "-o", name)


@pytest.mark.parametrize("name", ["foot/foot.mha", "EMD-3197/EMD-3197.map.bz2"])
def test_public_files(volfilter, tmp_path, data, name):
    reference = data / f"scanners/{name.partition('/')[0]}.ref.nii.gz"
    assert_same(
        through_volfilter(volfilter, tmp_path, data / "scanners" / name), (load_nibabel(reference)[0], None)
    )
    assert info(volfilter, "read.nii")["spacing"] == pytest.approx(nib.load(reference).header.get_zooms()[:3])
