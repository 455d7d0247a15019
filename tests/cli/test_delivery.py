"""How an output takes its name, and what is left if the run dies first."""

import itertools
import os
import shutil
import signal
import stat
import subprocess
import time

import pytest
from conftest import COMMAND, LAYER, contents
from flat_support import save_nifti, voxels


@pytest.fixture(autouse=True)
def given(tmp_path):
    save_nifti(tmp_path / "in.nii", voxels())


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
