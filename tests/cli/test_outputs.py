"""What a run may replace."""

import os

import numpy as np
import pytest
from conftest import contents
from dicom_support import write_series
from flat_support import OBLIQUE, assert_same, save_nifti, through_volfilter, voxels


@pytest.fixture(autouse=True)
def given(tmp_path):
    save_nifti(tmp_path / "in.nii", voxels())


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
