"""Drivers that are untested, wrong, missing, or short of room. tests/driver plays the first two."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, LAYER
from flat_support import load_nibabel, save_nifti, voxels
from homes import in_own_home

LINE = ["in.nii", "calc", "v*2", "-o", "out.nii"]


@pytest.fixture(autouse=True)
def given(tmp_path):
    save_nifti(tmp_path / "in.nii", voxels())


def untested(folder, words=""):
    return {
        "LD_PRELOAD": LAYER,
        "VOLFILTER_TEST_DISGUISE": f"untested {words}",
        "VOLFILTER_TEST_LOG": str(folder / "log"),
        "VOLFILTER_CACHE": str(folder / "cache"),
        "VOLFILTER_CHECK": "",
    }


def assert_right(folder):
    np.testing.assert_array_equal(load_nibabel(folder / "out.nii")[0], voxels() * 2)


def trials_in(folder):
    return (folder / "log").read_text().count("launched spin")


@pytest.mark.parametrize(
    ("fault", "cause"), [("lazy", "in arithmetic, it gives"), ("crashes", "driver crashes")]
)
def test_a_device_that_fails_is_refused_by_name_and_not_tried_again(volfilter, tmp_path, fault, cause):
    env = untested(tmp_path, fault)
    devices = json.loads(volfilter("devices", "--json", env=env).stdout)
    assert {device["verdict"] for device in devices} == {"untried"}
    for choice in ([], ["--device", "0"], ["--device", "all"]):
        said = volfilter(*LINE, *choice, env=env, status=1).stderr
        assert devices[0]["name"] in said and cause in said
    assert trials_in(tmp_path) == len(devices) and not (tmp_path / "out.nii").exists()
    assert cause in volfilter("devices", env=env).stdout
    assert cause in volfilter("devices", "--check", env=env, status=1).stdout
    assert trials_in(tmp_path) == 2 * len(devices)


def test_a_device_that_fails_is_passed_over_for_one_that_passes(volfilter, tmp_path, on_pocl):
    env = untested(tmp_path, "lazy") | {"POCL_DEVICES": "pthread basic", "VOLFILTER_DEVICE": "Portable"}
    for _ in range(2):
        volfilter(*LINE, env=env)
        assert_right(tmp_path)
        assert trials_in(tmp_path) == 2
    found = {
        one["compute_units"] == 1: (one["verdict"], one["texture_verdict"], one["default"])
        for one in json.loads(volfilter("devices", "--json", env=env).stdout)
        if one["platform"].startswith("Portable")
    }
    assert found == {True: ("passed", "untried", True), False: ("failed", "untried", False)}


def test_this_device_gives_the_known_answers(volfilter):
    devices = json.loads(volfilter("devices", "--check", "--json").stdout)
    assert [(one["verdict"], one["texture_verdict"]) for one in devices if one["default"]] == [
        ("passed", "passed")
    ]


def test_why_a_registered_driver_gives_no_device(volfilter, tmp_path):
    (vendors := tmp_path / "vendors").mkdir()
    causes = {
        "missing": ("libnothing.so.1\n", "cannot open shared object file"),
        "other": ("libm.so.6\n", "is no OpenCL driver"),
        "empty": ("", "names no library"),
        "windows": ("libpocl.so.2\r\n", "CRLF"),
    }
    for name, (text, _) in causes.items():
        (vendors / f"{name}.icd").write_bytes(text.encode())
    env = {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": ""}
    checked = volfilter("devices", "--check", env=env, status=1)
    for said in (checked.stdout, volfilter(*LINE, env=env, status=1).stderr):
        for name, (_, cause) in causes.items():
            assert re.search(f"{name}.icd: .*{cause}", said)


def test_a_driver_that_only_a_variable_names(volfilter, tmp_path):
    """ocl-icd, the loader of most systems, does not know OCL_ICD_FILENAMES."""
    (vendors := tmp_path / "vendors").mkdir()
    registered = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*.icd")
    named = {
        "OCL_ICD_FILENAMES": ":".join(["libnothing.so", *(one.read_text().strip() for one in registered)])
    }

    def names(env):
        return sorted(one["name"] for one in json.loads(volfilter("devices", "--json", env=env).stdout))

    alone = named | {"OCL_ICD_VENDORS": str(vendors)}
    assert names(alone) == names(named) == names({"OCL_ICD_FILENAMES": ""}) != []
    volfilter(*LINE, env=alone)
    assert_right(tmp_path)
    said = volfilter(*LINE, "--force", "--device", "nothing", env=alone, status=1).stderr
    assert re.findall("OCL_ICD_FILENAMES: (.*?):", said) == ["it cannot be loaded"]


def test_no_two_programs_of_pocl_share_a_hash(volfilter, tmp_path, on_pocl):
    """POCL 5.0 aborts if it is asked for the binary of one while a kernel of the other runs."""
    env = {"LD_PRELOAD": LAYER, "VOLFILTER_TEST_LOG": str(tmp_path / "log")}
    volfilter("in.nii", "threshold", "60", "keep-largest", "distance", "-o", "out.nii", env=env)
    log = (tmp_path / "log").read_text()
    options = re.findall("^built with (.*)", log, re.MULTILINE)
    assert len(set(options)) == len(options) < len(set(re.findall("^launched (.*)", log, re.MULTILINE)))


def test_processes_take_turns_at_building_a_program_of_pocl(tmp_path, on_pocl):
    """POCL 5.0 may abort if two do at once. The later ones here find the first one's binary."""
    env = {
        "LD_PRELOAD": LAYER,
        "VOLFILTER_TEST_LOG": "log",
        "VOLFILTER_CACHE": "ours",
        "POCL_CACHE_DIR": "its",
    }
    lines = [[COMMAND, "in.nii", "add", "1", "-o", f"{number}.nii"] for number in range(4)]
    runs = [subprocess.Popen(line, cwd=tmp_path, env=os.environ | env) for line in lines]
    assert [run.wait() for run in runs] == [0] * 4
    builds = re.findall("^built with (.*)", (tmp_path / "log").read_text(), re.MULTILINE)
    assert sum("-cl-kernel-arg-info" in options for options in builds) == 1


@pytest.mark.parametrize("mount", ["size=40k", "ro", "noexec"])
def test_a_useless_home_does_no_harm(tmp_path, mount):
    in_own_home(tmp_path, mount, COMMAND, *LINE)
    assert_right(tmp_path)
    assert os.listdir(tmp_path / "temporary") == []
