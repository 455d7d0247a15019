"""Who may read what a run writes, and what text it holds."""

import os
import stat
import struct

import mrcfile
import nibabel as nib
import numpy as np
import pydicom
import pytest
from conftest import contents
from dicom_support import write_series
from flat_support import OBLIQUE, assert_same, save_nifti, through_volfilter, voxels

WRITTEN = [
    "nii",
    "nii.gz",
    "hdr",
    "nrrd",
    "nhdr",
    "mha",
    "mhd",
    "mgz",
    "mrc",
    "vtk",
    "raw",
    "tif",
    "zarr",
    "dcm",
]


@pytest.fixture(autouse=True)
def given(tmp_path):
    before = os.umask(0o022)
    save_nifti(tmp_path / "in.nii", voxels())
    yield
    os.umask(before)


def modes_in(folder):
    return {stat.S_IMODE(path.stat().st_mode) & 0o677 for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644, 0o400], ids=oct)
def test_outputs_are_no_more_readable_than_the_input(volfilter, tmp_path, mode):
    (tmp_path / "in.nii").chmod(mode)
    out = tmp_path / "out"
    out.mkdir()
    saves = [word for i, ending in enumerate(WRITTEN) for word in ("save", f"out/{i}.{ending}")]
    volfilter("in.nii", *saves, *"preview out/a.png stats --csv out/a.csv project z -o out/b.png".split())
    assert modes_in(out) == {mode | 0o200}
    for folder in (out / "12.zarr", out / "12.zarr/0/0", out / "13.dcm"):
        assert folder.stat().st_mode & 0o044 == mode & 0o044


@pytest.mark.parametrize(
    ("line", "private"),
    [
        ("in.nii add x.mhd", "x.raw"),
        ("x.mhd", "x.mhd"),
        ("x.zarr", "x.zarr"),
        ("x.dcm", "x.dcm"),
        ("x.zarr/0", "x.zarr"),
        ("x.dcm/slice-00001.dcm", "x.dcm"),
        ("x.dcm", "x.dcm/slice-00003.dcm"),
    ],
)
def test_any_private_part_makes_the_output_private(volfilter, tmp_path, line, private):
    volfilter("in.nii", "save", "x.mhd", "save", "x.dcm", "save", "x.zarr", "-o", "out.nii")
    tmp_path.chmod(0o755)
    volfilter(*line.split(), "-o", "open.nii")
    assert stat.S_IMODE((tmp_path / "open.nii").stat().st_mode) == 0o644
    (tmp_path / private).chmod(0o700)
    volfilter(*line.split(), "-o", "out.nii")
    assert stat.S_IMODE((tmp_path / "out.nii").stat().st_mode) == 0o600


def test_a_replaced_output_keeps_a_stricter_mode(volfilter, tmp_path):
    (tmp_path / "out.nii").touch(0o600)
    volfilter("in.nii", "-o", "out.nii")
    assert stat.S_IMODE((tmp_path / "out.nii").stat().st_mode) == 0o600
    (tmp_path / "out.mhd").touch(0o600)
    volfilter("in.nii", "-o", "out.mhd", "--compress")
    assert stat.S_IMODE((tmp_path / "out.zraw").stat().st_mode) == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="it gives files to another group")
def test_the_group_that_may_read_is_that_of_the_input(volfilter, tmp_path):
    os.chown(tmp_path / "in.nii", -1, 4321)
    (tmp_path / "in.nii").chmod(0o640)
    volfilter("in.nii", "save", "out.zarr", "-o", "out.nii")
    for name in ("out.nii", "out.zarr", "out.zarr/0/0/0/0"):
        assert ((tmp_path / name).stat().st_gid, (tmp_path / name).stat().st_mode & 0o044) == (4321, 0o040)


def test_an_access_list_is_not_widened(volfilter, tmp_path):
    def let_one_user_read(path, kind):
        entries = [(1, 7, 0), (2, 5, 4321), (4, 0, 0), (16, 5, 0), (32, 0, 0)]  # as in linux/posix_acl.h
        listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        try:
            os.setxattr(path, f"system.posix_acl_{kind}", listed)
        except OSError:
            pytest.skip("this file system has no access lists")

    let_one_user_read(tmp_path / "in.nii", "access")
    (tmp_path / "alike").mkdir()
    let_one_user_read(tmp_path / "alike", "default")
    volfilter("in.nii", "save", "alike/out.nii", "-o", "out.nii")
    assert (tmp_path / "out.nii").stat().st_mode & 0o077 == 0
    assert (tmp_path / "alike/out.nii").stat().st_mode & 0o077 == 0o040


SECRET = b"Doe^Jane"


def secret_nifti(folder):
    image = nib.Nifti1Image(voxels(), OBLIQUE)
    image.header["descrip"] = image.header["aux_file"] = SECRET
    image.header.set_intent("z score", name=SECRET.decode())
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", SECRET))
    nib.save(image, folder / "secret.nii")
    return "secret.nii"


def secret_nrrd(folder):
    fields = "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 2 2 2\nencoding: raw\nspace: RAS\n"
    fields += "space directions: none (1,0,0) (0,2,0) (0,0,3)\nkinds: @ domain domain domain\n"
    fields += "content: @\npatient:=@\nmeasurement frame: @\n\n"
    (folder / "secret.nrrd").write_bytes(fields.encode().replace(b"@", SECRET) + bytes(range(16)))
    return "secret.nrrd"


def secret_metaimage(folder):
    fields = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nName = @\nElementDataFile = LOCAL\n"
    (folder / "secret.mha").write_bytes(fields.encode().replace(b"@", SECRET) + bytes(range(8)))
    return "secret.mha"


def secret_mrc(folder):
    with mrcfile.new(folder / "secret.mrc", voxels()) as file:
        file.add_label(SECRET.decode())
    return "secret.mrc"


def secret_dicom(folder):
    name = SECRET.decode()
    write_series(folder / "secret.dcm", [0, 1, 2], PatientName=name, PatientID=name, SeriesDescription=name)
    return "secret.dcm"


@pytest.mark.parametrize("write", [secret_nifti, secret_nrrd, secret_metaimage, secret_mrc, secret_dicom])
def test_stripping_leaves_voxels_and_geometry_alone(volfilter, tmp_path, write):
    name = write(tmp_path)
    ending = name.partition(".")[2]
    for folder, options in (("kept", ()), ("bare", ("--strip-metadata",))):
        (tmp_path / folder).mkdir()
        volfilter(name, "save", f"{folder}/a.{ending}", "-o", f"{folder}/b.{ending}", *options)
        files = [data for data in contents(tmp_path / folder).values() if data]
        assert [SECRET in data for data in files] == [folder == "kept"] * len(files)
    expected = through_volfilter(volfilter, tmp_path, name)
    assert_same(through_volfilter(volfilter, tmp_path, f"bare/b.{ending}"), expected)


def test_stripping_keeps_both_forms_and_labels_but_not_the_study(volfilter, tmp_path):
    image = nib.Nifti1Image(voxels(), None)
    image.set_qform(np.diag([2, 2, 2, 1]), 1)
    image.set_sform(OBLIQUE, 4)
    image.header.set_intent("label")
    nib.save(image, tmp_path / "forms.nii")
    volfilter("forms.nii", "-o", "bare.nii", "--strip-metadata")
    header = nib.load(tmp_path / "bare.nii").header
    assert (header["qform_code"], header["sform_code"], header.get_intent()[0]) == (1, 4, "label")
    np.testing.assert_array_equal(header.get_qform(), np.diag([2, 2, 2, 1]))

    write_series(tmp_path / "ct", [0, 1, 2], FrameOfReferenceUID="1.2.8", StudyDate="20200101")
    volfilter("ct", "-o", "bare.dcm", "--strip-metadata")
    bare = pydicom.dcmread(tmp_path / "bare.dcm/slice-00001.dcm")
    assert (bare.Modality, bare.PatientID, bare.StudyDate) == ("CT", "", "")
    assert bare.StudyInstanceUID != "1.2.9" and bare.FrameOfReferenceUID != "1.2.8"
