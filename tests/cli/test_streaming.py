"""Runs that are cut into bricks, shared out, watched, interrupted, or short of disk."""

import os
import pty
import re
import resource
import select
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import COMMAND
from flat_support import PEAK_KIB, load_nibabel, save_nifti, voxels

STEPS = "median 1vox --border wrap gaussian 2vox".split()


@pytest.fixture
def expected(volfilter, tmp_path, request):
    """Makes in.nii.gz, of 16 MB unless a shape is given, and gives the result with ample memory."""
    save_nifti(tmp_path / "in.nii", voxels(getattr(request, "param", (250, 256, 250)), "uint8"))
    volfilter("in.nii", "-o", "in.nii.gz")
    volfilter("in.nii", *STEPS, "-o", "whole.nii")
    result = load_nibabel(tmp_path / "whole.nii")[0].copy()
    for name in ("in.nii", "whole.nii"):
        (tmp_path / name).unlink()
    return result


@pytest.mark.parametrize("expected", [(70, 60, 50)], indirect=True)
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.tif", "a.zarr", "a.dcm"])
def test_formats_stream_within_the_least_budget_that_is_named(volfilter, tmp_path, expected, name):
    volfilter("in.nii.gz", "-o", name)
    line = (name, *STEPS, "-o", f"out-{name}", "--memory")
    least = re.search(r"at least --memory (\S+)", volfilter(*line, "1KiB", status=1).stderr)[1]
    bricks = re.search(r"gaussian.*: (\d+) brick", volfilter(*line, least, "--verbose").stderr)[1]
    assert int(bricks) > 1
    volfilter(f"out-{name}", "-o", "out.nii")
    np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], expected)


def test_two_devices_share_the_bricks(volfilter, tmp_path, expected, on_pocl):
    line = ("in.nii.gz", *STEPS, *"-o out.nii --device all --memory 8MiB --verbose".split())
    said = volfilter(*line, env={"POCL_DEVICES": "pthread pthread"}).stderr
    assert len(re.findall(r"device \d took [1-9]", said)) >= 2
    np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], expected)


@pytest.mark.parametrize(
    ("steps", "full"), [("-o out.nii", "out.nii"), ("threshold otsu -o o.nii.gz", "scratch")]
)
def test_a_full_disk_leaves_nothing(volfilter, tmp_path, expected, steps, full):
    (tmp_path / "scratch").mkdir()
    done = volfilter(
        *f"in.nii.gz {steps} --memory 8MiB --scratch scratch".split(),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20)),
    )
    assert full in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.nii.gz", "scratch"]


def test_the_bar_shows_on_a_terminal_and_ctrl_c_keeps_the_old_output(tmp_path, expected):
    (tmp_path / "out.nii").write_text("old")
    terminal, child_end = pty.openpty()
    slow = [COMMAND, "in.nii.gz", "median", "20vox", "--shape", "ball", "-o", "out.nii"]
    with subprocess.Popen(slow, cwd=tmp_path, stderr=child_end) as process:
        try:
            shown = b""
            while b" left" not in shown and select.select([terminal], [], [], 60)[0]:
                shown += os.read(terminal, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 1
        finally:
            process.kill()
    assert re.search(rb"\[#* +\] +\d+%  \d+.* left", shown)
    assert b"cancelled" in os.read(terminal, 4096)
    assert sorted(os.listdir(tmp_path)) == ["in.nii.gz", "out.nii"]
    assert (tmp_path / "out.nii").read_text() == "old"


def test_a_crop_of_a_huge_file_touches_what_that_of_a_small_one_does(tmp_path):
    patch = voxels((16, 16, 16), "uint8")

    def peak_kib(side):
        header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {side} {side} {side}\nencoding: raw\n\n"
        (tmp_path / "in.nrrd").write_text(header)
        sparse = np.memmap(tmp_path / "in.nrrd", np.uint8, "r+", len(header), (side,) * 3)
        sparse[-16:, -16:, -16:] = patch.T
        sparse.flush()
        line = [
            sys.executable,
            "-S",
            "-c",
            PEAK_KIB,
            COMMAND,
            *"in.nrrd crop -16:,-16:,-16: -o out.nii".split(),
        ]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], patch, done.stderr)
        for name in ("in.nrrd", "out.nii"):
            (tmp_path / name).unlink()
        return int(done.stdout)

    small = peak_kib(32)
    assert peak_kib(8192) < small + (256 << 10)  # 512 GiB, nearly all of it a hole


def test_formats_that_need_a_scratch_file_put_it_where_they_are_told(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", voxels((5, 4, 3, 1, 6), "uint8"))
    (tmp_path / "here").mkdir()
    nowhere = {"TMPDIR": str(tmp_path / "nowhere")}
    for line in ("in.nii -o a.mha --compress", "in.nii save b.mha --compress", "a.mha -o c.nii"):
        assert "see --scratch" in volfilter(*line.split(), "--scratch", "nowhere", status=1).stderr
        volfilter(*line.split(), "--scratch", "here", env=nowhere)
    np.testing.assert_array_equal(load_nibabel(tmp_path / "c.nii")[0], load_nibabel(tmp_path / "in.nii")[0])
