"""What a run may replace, who may read what it writes, and what is left if it dies."""

import itertools
import os
import shutil
import signal
import stat
import struct
import subprocess
import time

import mrcfile
import nibabel as nib
import numpy as np
import pydicom
import pytest
from conftest import COMMAND, LAYER, contents
from flat_support import OBLIQUE, assert_same, save_nifti, through_volfilter, voxels
from test_dicom import write_series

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


@pytest.fixture
def needs_force(volfilter, tmp_path):
    """The line is refused with a message that names `what`, and changes nothing; with --force it runs."""

    def check(line, what):
        before = contents(tmp_path)
        said = volfilter(*line.split(), status=2).stderr
        assert what in said and "--force" in said
        assert contents(tmp_path) == before
        volfilter(*line.split(), "--force")
        assert contents(tmp_path) != before

    return check


@pytest.mark.parametrize(
    ("line", "companion"),
    [
        ("-o scan.mhd", "scan.raw"),
        ("-o scan.nhdr", "scan.raw"),
        ("-o SCAN.MHD", "SCAN.RAW"),
        ("-o scan.mhd --compress", "scan.zraw"),
        ("-o scan.nhdr --compress", "scan.raw.gz"),
        ("-o scan.hdr", "scan.img"),
        ("-o scan.img", "scan.hdr"),
        ("-o scan.hdr.gz", "scan.img.gz"),
        ("save scan.mhd --strip-metadata", "scan.raw"),
    ],
)
def test_a_file_that_was_not_named_is_kept(volfilter, tmp_path, needs_force, line, companion):
    (tmp_path / companion).write_text("someone's")
    needs_force(f"in.nii {line}", companion)
    volfilter("in.nii", *line.split())  # now it is the header's own


def test_one_header_does_not_take_the_data_of_another(volfilter, needs_force):
    volfilter("in.nii", "-o", "x.nhdr")
    needs_force("in.nii flip x -o x.mhd", "x.raw")


def test_data_that_is_a_link_to_another_file_is_not_the_headers_own(volfilter, tmp_path, needs_force):
    volfilter("in.nii", "-o", "x.mhd")
    (tmp_path / "x.raw").rename(tmp_path / "precious.raw")
    (tmp_path / "x.raw").symlink_to("precious.raw")
    needs_force("in.nii flip x -o x.mhd", "precious.raw")


@pytest.mark.parametrize("names", [("x.mhd", "x.raw"), ("x.nhdr", "x.raw"), ("x.hdr", "x.img")])
def test_a_linked_header_is_not_parted_from_its_data(volfilter, tmp_path, names):
    header, data = names
    (tmp_path / "far").mkdir()
    volfilter("in.nii", "-o", f"far/{header}")
    (tmp_path / header).symlink_to(f"far/{header}")
    before = contents(tmp_path)
    assert "remove the link" in volfilter("in.nii", "-o", header, "--force", status=1).stderr
    assert contents(tmp_path) == before
    (tmp_path / data).symlink_to(f"far/{data}")
    volfilter("in.nii", "cast", "float32", "-o", header)
    assert through_volfilter(volfilter, tmp_path, f"far/{header}")[0].dtype == np.float32


def test_a_link_to_a_write_protected_file_is_not_written_through(volfilter, tmp_path):
    (tmp_path / "object").touch(0o444)
    (tmp_path / "annexed.nii").symlink_to("object")
    assert "annexed.nii" in volfilter("in.nii", "-o", "annexed.nii", "--force", status=1).stderr
    assert (tmp_path / "object").stat().st_size == 0


def test_messages_name_the_outputs_that_were_typed(volfilter, tmp_path):
    (tmp_path / "y.hdr").touch()
    assert "writing y.img would destroy y.hdr" in volfilter("in.nii", "-o", "y.img", status=2).stderr
    said = volfilter("in.nii", "save", "q.mhd", "-o", "q.nhdr", status=2).stderr
    assert "q.mhd and q.nhdr would both write q.raw" in said


@pytest.mark.parametrize(("header", "packed"), [("x.mhd", "x.zraw"), ("x.nhdr", "x.raw.gz")])
def test_a_replaced_header_takes_its_own_data_with_it(volfilter, tmp_path, header, packed):
    for options, data in [((), "x.raw"), (("--compress",), packed), ((), "x.raw")]:
        volfilter("in.nii", "-o", header, *options)
        assert set(os.listdir(tmp_path)) == {"in.nii", header, data}


def test_data_that_another_header_names_stays(volfilter, tmp_path):
    volfilter("in.nii", "-o", "x.nhdr")
    volfilter("in.nii", "-o", "x.mhd", "--force")
    volfilter("in.nii", "-o", "x.mhd", "--compress")
    assert_same(through_volfilter(volfilter, tmp_path, "x.nhdr"), (voxels(), OBLIQUE))


@pytest.mark.parametrize(
    ("output", "foreign", "named"),
    [
        ("s.zarr", "labels/manual/.zattrs", "s.zarr/labels"),
        ("s.zarr", "README.txt", "README.txt"),
        ("s.zarr", ".notes", ".notes"),
        ("s.zarr", "1/.zarray", "s.zarr/1"),
        ("s.zarr", "0/0/notes.txt", "notes.txt"),
        ("s.dcm", "README.txt", "README.txt"),
        ("s.dcm", "slice-00009.dcm", "slice-00009.dcm"),
    ],
)
def test_what_others_put_in_a_folder_is_kept(volfilter, tmp_path, needs_force, output, foreign, named):
    for _ in range(2):
        volfilter("in.nii", "-o", output)
        (tmp_path / output / ".DS_Store").touch()
    path = tmp_path / output / foreign
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    needs_force(f"in.nii -o {output}", named)


def test_not_even_force_replaces_a_folder_of_scans(volfilter, tmp_path):
    write_series(tmp_path / "scans.dcm", [0, 1, 2])
    before = contents(tmp_path)
    volfilter("in.nii", "-o", "scans.dcm", "--force", status=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("in.nii kernel k.cl", "k.cl"),
        ("in.nii kernel k.cl", "included.h"),
        ("in.nii transform m.txt --convention ras", "m.txt"),
        ("in.nii add other.mhd", "other.raw"),
        ("s.zarr", "s.zarr/.zattrs"),
        ("s.zarr", "s.zarr/zarr.json"),
        ("s.zarr", "s.zarr/0/0/0/0"),
        ("s.zarr/0", "s.zarr/.zattrs"),
        ("s.dcm", "s.dcm/slice-00002.dcm"),
        ("s.dcm/slice-00001.dcm", "s.dcm/slice-00002.dcm"),
        ("in.nii", "link.csv"),
    ],
)
def test_nothing_that_is_read_is_replaced(volfilter, tmp_path, needs_force, line, victim):
    (tmp_path / "k.cl").write_text('#include "included.h"\nfloat filter(VF_VOLUME) { return ONE; }')
    (tmp_path / "included.h").write_text("#define ONE 1\n")
    (tmp_path / "link.csv").symlink_to("in.nii")
    np.savetxt(tmp_path / "m.txt", np.eye(4))
    volfilter("in.nii", "save", "other.mhd", "save", "s.dcm", "-o", "s.zarr")
    needs_force(f"{line} stats --csv {victim}", victim)


def test_a_file_on_standard_input_is_an_input(volfilter, tmp_path):
    with open(tmp_path / "in.nii") as file:
        assert "--force" in volfilter("-", "-o", "in.nii", stdin=file, status=2).stderr


@pytest.mark.parametrize("source", ["s.zarr", "s.dcm"])
def test_a_table_may_be_kept_beside_the_parts_of_an_input(volfilter, source):
    volfilter("in.nii", "-o", source)
    for _ in range(2):
        volfilter(source, "stats", "--csv", f"{source}/stats.csv")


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


@pytest.mark.parametrize(("output", "sync"), [("out.nii", "fsync"), ("out.zarr", "syncfs")])
def test_an_output_is_on_the_disk_before_it_replaces_another(volfilter, tmp_path, output, sync):
    def calls_of_a_run(prepare):
        """Each call fails in turn, and leaves its name."""
        mark = tmp_path.with_suffix(".struck")
        for number in itertools.count():
            prepare()
            mark.unlink(missing_ok=True)
            fault = {"VOLFILTER_TEST_FAULT": f"write:{number}", "VOLFILTER_TEST_STRUCK": str(mark)}
            env = os.environ | fault | {"LD_PRELOAD": LAYER}
            subprocess.run([COMMAND, "in.nii", "-o", output], cwd=tmp_path, env=env, capture_output=True)
            if not mark.exists():
                return
            yield mark.read_text()

    calls = list(calls_of_a_run(lambda: volfilter("in.nii", "-o", output)))
    last_write = max(i for i, call in enumerate(calls) if call.endswith("write"))
    assert last_write < calls.index(sync) < calls.index("rename")


def hidden(folder):
    return sorted(folder.glob(".volfilter-*"))


def run_that_waits(folder, output):
    """It has begun its output, and waits for the rest of its input."""
    process = subprocess.Popen([COMMAND, "-", "-q", "-o", output], cwd=folder, stdin=subprocess.PIPE)
    save_nifti(folder / "long.nii", voxels((64, 64, 64)))
    process.stdin.write((folder / "long.nii").read_bytes()[:-1])
    process.stdin.flush()
    deadline = time.monotonic() + 60
    while not any((shop / "work").exists() for shop in hidden(folder)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return process


@pytest.mark.parametrize(("dead", "next_output"), [("a.zarr", "b.nii"), ("a.dcm", "b.zarr")])
def test_a_later_run_clears_what_a_dead_one_left(volfilter, tmp_path, dead, next_output):
    with run_that_waits(tmp_path, dead) as process:
        volfilter("in.nii", "-o", next_output)
        (shop,) = hidden(tmp_path)  # it lives, so it is left alone
        assert stat.S_IMODE(shop.stat().st_mode) & 0o077 == 0
        process.kill()
    assert hidden(tmp_path) == [shop]
    volfilter("in.nii", "-o", next_output)
    assert hidden(tmp_path) == []


def test_another_machines_run_is_taken_for_dead_only_after_a_day(volfilter, tmp_path):
    with run_that_waits(tmp_path, "a.zarr") as process:
        process.kill()
    shop = hidden(tmp_path)[0].rename(tmp_path / ".volfilter-0123456789abcdef")
    volfilter("in.nii", "-o", "b.nii")
    assert hidden(tmp_path) == [shop]
    os.utime(shop, (0, time.time() - 25 * 3600))
    volfilter("in.nii", "-o", "b.nii")
    assert hidden(tmp_path) == []


def test_a_store_that_a_dead_run_had_set_aside_is_put_back(volfilter, tmp_path):
    volfilter("in.nii", "-o", "a.zarr")
    before = contents(tmp_path / "a.zarr")
    with run_that_waits(tmp_path, "a.zarr") as process:
        process.kill()
    (aside := hidden(tmp_path)[0] / "replaced").mkdir()
    shutil.move(tmp_path / "a.zarr", aside)
    volfilter("in.nii", "-o", "b.nii")
    assert contents(tmp_path / "a.zarr") == before and hidden(tmp_path) == []


def test_ctrl_c_ends_a_run_that_cannot_be_asked_to_stop(tmp_path):
    with run_that_waits(tmp_path, "a.zarr") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
    assert sorted(os.listdir(tmp_path)) == ["in.nii", "long.nii"]


def test_labels_that_arrive_during_a_run_are_kept(volfilter, tmp_path):
    volfilter("in.nii", "-o", "a.zarr")
    with run_that_waits(tmp_path, "a.zarr") as process:
        (tmp_path / "a.zarr/labels").mkdir()
        process.communicate(b"\0")
    assert process.returncode == 2 and (tmp_path / "a.zarr/labels").exists()
