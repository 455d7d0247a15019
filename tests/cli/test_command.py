"""What the command says, and what it leaves behind."""

import json
import os
import re
import resource

import nibabel as nib
import numpy as np
import pytest
from conftest import ROOT
from flat_support import save_nifti, voxels


@pytest.fixture(autouse=True)
def scan(tmp_path):
    save_nifti(tmp_path / "in.nii", voxels())


@pytest.mark.parametrize(
    ("line", "status", "says"),
    [
        ("gone.nii median 1vox -o out.nii", 1, "gone.nii: No such file"),
        ("in.nii gausian 1mm -o out.nii", 2, "'gaussian'"),
        ("in.nii gaussian 2 -o out.nii", 2, "2mm or 2vox"),
        ("in.nii gaussian -o out.nii", 2, "sigma"),
        ("in.nii gaussian -1mm -o out.nii", 2, "negative"),
        ("in.nii gaussian 1mm --boarder wrap -o out.nii", 2, "'--border'"),
        ("in.nii median 0.1mm -o out.nii", 2, "reaches no neighbour"),
        ("in.nii median 1vox", 2, "-o"),
        ("in.nii median 1vox -o out.xyz", 2, "out.xyz"),
        ("in.nii median 1vox -o out.nii --path fast", 2, "auto|texture|buffer"),
        ("in.nii median 1vox -o out.nii --memory lots", 2, "--memory"),
        ("in.nii median 1vox -o out.nii --memory 100B", 1, "at least --memory"),
        ("in.nii median 1vox -o out.nii --device nonesuch", 1, "no OpenCL device matches"),
        ("in.nii median 1vox -o in.nii", 2, "--force"),
        ("in.nii median 1vox -o missing/out.nii", 1, "missing/out.nii"),
        ("in.nii --raw 10x10x10:uint8 median 1vox -o out.nii", 1, "has 772 bytes, but --raw describes 1000"),
        ("in.nii --raw 772x1x1:uint8 gaussian 1mm -o out.nii", 2, "--spacing"),
        ("median 1vox in.nii -o out.nii", 2, "input comes first"),
        ("", 2, "--help"),
    ],
)
def test_errors_name_the_cause_and_leave_nothing(volfilter, tmp_path, line, status, says):
    before = (tmp_path / "in.nii").read_bytes()
    done = volfilter(*line.split(), status=status)
    assert says in done.stderr
    assert 1 <= len(done.stderr.splitlines()) <= 2
    assert done.stdout == ""
    assert os.listdir(tmp_path) == ["in.nii"]
    assert (tmp_path / "in.nii").read_bytes() == before


def test_force_replaces_the_input(volfilter, tmp_path):
    volfilter("in.nii", "median", "1vox", "-o", "out.nii")
    volfilter("--force", "in.nii", "median", "1vox", "-o", "in.nii")
    assert (tmp_path / "in.nii").read_bytes() == (tmp_path / "out.nii").read_bytes()


def test_no_driver(volfilter, tmp_path):
    (tmp_path / "none").mkdir()
    bare = {"OCL_ICD_VENDORS": str(tmp_path / "none"), "OCL_ICD_FILENAMES": ""}
    done = volfilter("in.nii", "median", "1vox", "-o", "out.nii", status=1, env=bare)
    assert "pocl-opencl-icd" in done.stderr
    assert not (tmp_path / "out.nii").exists()
    assert "pocl-opencl-icd" in volfilter("devices", env=bare).stdout
    assert json.loads(volfilter("devices", "--json", env=bare).stdout) == []
    assert "--memory" in volfilter("--help", env=bare).stdout
    assert "7x6x5" in volfilter("info", "in.nii", env=bare).stdout
    volfilter("in.nii", "-o", "out.nrrd", env=bare)


def test_verbose_names_the_device_and_the_way(volfilter):
    device = json.loads(volfilter("devices", "--json").stdout)[0]
    said = volfilter(*"in.nii median 1vox -o o.nii --verbose --device 0 --host-memory alloc".split()).stderr
    for fact in (device["name"], "path buffer", "1 brick(s) of 7x6x5", "host memory alloc"):
        assert fact in said


def test_quiet_silences_warnings(volfilter):
    line = "in.nii subtract 100 cast uint8 -o out.nii".split()
    assert "saturated" in volfilter(*line).stderr
    assert volfilter(*line, "--quiet").stderr == ""


def test_every_step_has_help(volfilter):
    steps = json.loads(volfilter("list", "--json").stdout)
    assert {"gaussian", "median", "kernel"} <= {step["name"] for step in steps}
    listing = volfilter("list").stdout
    for step in steps:
        assert step["summary"] in listing
        assert step["example"] in volfilter("help", step["name"]).stdout
    assert re.fullmatch(r"volfilter \d+\.\d+\.\d+\n", volfilter("--version").stdout)


def test_the_reference_page_is_current(volfilter):
    assert (ROOT / "docs/steps.md").read_text() == volfilter("list", "--markdown").stdout


def test_a_damaged_or_unwritable_cache_does_no_harm(volfilter, tmp_path):
    line = "in.nii median 1vox -o".split()
    cache = tmp_path / "cache"
    volfilter(*line, "first.nii", env={"VOLFILTER_CACHE": str(cache)})
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    volfilter(*line, "second.nii", env={"VOLFILTER_CACHE": str(cache)})
    assert entry.stat().st_size > len(whole) // 2
    volfilter(
        *line, "third.nii", env={"VOLFILTER_CACHE": "", "XDG_CACHE_HOME": str(tmp_path / "in.nii/cache")}
    )
    assert len({(tmp_path / f"{name}.nii").read_bytes() for name in ("first", "second", "third")}) == 1


@pytest.mark.parametrize("name", ["s.nii.gz", "s.png", "s.dcm"])
def test_no_output_is_replaced_unless_all_can_be(volfilter, tmp_path, name):
    save_nifti(tmp_path / "in.nii", voxels((300, 300, 1), "uint8"))
    line = f"in.nii save {name} crop 0:4,0:4,: -o small.nii".split()
    volfilter(*line)
    (tmp_path / "small.nii").write_text("old")
    cache = {"VOLFILTER_CACHE": str(tmp_path / "cache")}
    volfilter(*line[:-1], "other.nii", env=cache)  # so that the driver need write nothing
    limit = 95_000 if name == "s.dcm" else 40_000
    done = volfilter(
        *line,
        status=1,
        env=cache,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert name in done.stderr
    assert (tmp_path / "small.nii").read_text() == "old"


def test_a_reference_keeps_its_spacing_and_gives_its_forms(volfilter, tmp_path):
    moving = nib.Nifti1Image(voxels(), np.eye(4))
    moving.set_qform(nib.affines.from_matvec(np.eye(3), (10, 0, 0)), 1)
    nib.save(moving, tmp_path / "in.nii")
    reference = nib.Nifti1Image(voxels(), None)
    reference.set_qform(np.diag([2.0, 2, 2, 1]), 4)
    reference.set_sform(np.diag([2.0, 2, 2, 1]), 4)
    nib.save(reference, tmp_path / "like.nii")
    volfilter(*"in.nii --spacing 3mm resample --like like.nii -o out.nii".split())
    found = nib.load(tmp_path / "out.nii")
    for affine, code in (found.get_qform(True), found.get_sform(True)):
        assert code == 4
        np.testing.assert_array_equal(affine, reference.affine)


def test_like_the_input_means_the_spacing_that_it_was_given(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", voxels(), np.eye(4))
    volfilter(*"in.nii --spacing 2mm resample 1mm resample --like @input -o out.nii".split())
    assert nib.load(tmp_path / "out.nii").header.get_zooms() == (2, 2, 2)


@pytest.mark.parametrize("line", ["sobel 1.5mm", "tv 0.1", "median 1vox 2"])
def test_a_stray_number_is_blamed_on_its_step(volfilter, line):
    assert "is one argument too many" in volfilter("in.nii", *line.split(), "-o", "out.nii", status=2).stderr


@pytest.mark.parametrize("line", ["save a.zarr -o a.zarr/b.nii.gz", "save a.zarr/b.nii.gz -o a.zarr"])
def test_one_output_may_not_lie_within_another(volfilter, line):
    volfilter("in.nii", "-o", "a.zarr")
    assert "two outputs" in volfilter("in.nii", *line.split(), status=2).stderr


def test_an_image_that_becomes_a_stack_gets_a_warning(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", voxels((9, 9, 1)))
    assert "one slice becomes 5" in volfilter(*"in.nii pad 2vox -o out.nii".split()).stderr
    assert volfilter(*"in.nii pad 2x2x0vox -o out.nii".split()).stderr == ""
