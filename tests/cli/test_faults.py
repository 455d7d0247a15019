"""The command with a failing driver, a failing disk and signals. Whatever happens, files are whole."""

import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from conftest import COMMAND, IS_LONG, LAYER, contents, long
from flat_support import save_nifti, voxels


class Stage:
    """A folder with an input and earlier outputs, which is put back before each run."""

    def __init__(self, tmp_path, line, shape):
        self.folder, self._kept, self._mark = tmp_path / "run", tmp_path / "kept", tmp_path / "struck"
        (self.folder / "scratch").mkdir(parents=True)
        self.line = [COMMAND, "in.nii.gz", *line.split(), "--scratch", "scratch", "--quiet"]
        array = voxels(shape, "uint8")
        save_nifti(self.folder / "in.nii.gz", array[::-1] // 2)
        subprocess.run(self.line, cwd=self.folder, check=True, capture_output=True)
        save_nifti(self.folder / "in.nii.gz", array)
        shutil.copytree(self.folder, self._kept)
        self.before = contents(self.folder)
        start = time.monotonic()
        subprocess.run(self.line, cwd=self.folder, check=True, capture_output=True)
        self.seconds, self.after = time.monotonic() - start, contents(self.folder)
        assert self.after != self.before

    def start(self, **env):
        shutil.rmtree(self.folder)
        shutil.copytree(self._kept, self.folder)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self.line, cwd=self.folder, env=os.environ | env, **pipes)

    def with_each(self, fault, stride=1, **env):
        """Gives the call that failed, the message, and what the folder holds, for each run that fails."""
        for number in itertools.count(0, 1 if IS_LONG else stride):
            self._mark.unlink(missing_ok=True)
            setting = {"VOLFILTER_TEST_FAULT": f"{fault}:{number}", "VOLFILTER_TEST_STRUCK": str(self._mark)}
            process = self.start(LD_PRELOAD=LAYER, **setting, **env)
            error = process.communicate(timeout=120)[1]
            if process.returncode == 0:
                assert contents(self.folder) == self.after, number
            else:
                assert (process.returncode, error[:11]) == (1, "volfilter: "), (number, error)
                assert error.count("\n") <= 2
                yield self._mark.read_text(), error, contents(self.folder)
            if not self._mark.exists():
                return


@pytest.mark.parametrize(
    ("fault", "line", "cached"),
    [
        ("call", "median 1vox -o out.nii", False),
        pytest.param("call", "median 1vox -o out.nii", True, marks=long),
        pytest.param("device", "median 1vox -o out.nii", False, marks=long),
        pytest.param(
            "command", "threshold otsu label label-stats --csv out.csv -o out.zarr", False, marks=long
        ),
        pytest.param(
            "command", "crop 0:9,0:9,0:9 convolve @input --method fft -o out.nii", False, marks=long
        ),
    ],
)
def test_each_call_to_the_driver_fails_in_turn(tmp_path, fault, line, cached):
    stage = Stage(tmp_path, line, (12, 11, 9))
    env = {"VOLFILTER_CACHE": str(tmp_path / "cache")} if cached else {}
    if "fft" in line:
        env["VOLFILTER_TEST_DISGUISE"] = "gpu"  # which takes VkFFT's kernels
        assert stage.start(LD_PRELOAD=LAYER, **env).wait() == 0
        stage.after = contents(stage.folder)
    failures = list(stage.with_each(fault, stride=7, **env))
    assert len(failures) > 5
    for call, error, found in failures:
        assert found == stage.before
        assert call in error or "no OpenCL device" in error or fault != "call"


@pytest.mark.parametrize("fault", ["write", "disk"])
@pytest.mark.parametrize(
    "line",
    [
        "-o out.nii.gz",
        "-o out.zarr",
        "-o out.mhd",
        "save other.nrrd -o out.tif",
        *(
            pytest.param(line, marks=long)
            for line in (
                "-o out.nii",
                "-o out.mgz",
                "-o out.mrc",
                "-o out.vtk",
                "preview look.png project z -o out.png",
                "threshold otsu label label-stats --csv out.csv -o out.nii.gz --memory 3MiB",
            )
        ),
    ],
)
def test_each_write_fails_in_turn(tmp_path, fault, line):
    stage = Stage(tmp_path, line, (120, 110, 50) if "--memory" in line else (12, 11, 20))
    failures = list(stage.with_each(fault))
    assert failures
    for call, error, found in failures:
        assert "No space left on device" in error
        assert re.search(r"(out|other|look)\.\w+|scratch", error)
        if call != "rename":
            assert found == stage.before
        # No system renames two files at once. Each is whole, and a header that is left behind is named.
        assert found.keys() == stage.before.keys()
        assert all(found[name] in (stage.before[name], stage.after[name]) for name in found)
        assert found == stage.before or "out.mhd" not in found or "was replaced already" in error


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda one: one.name)
@pytest.mark.parametrize("output", ["out.zarr", pytest.param("out.nii.gz", marks=long)])
def test_a_signal_at_any_moment_leaves_whole_files(tmp_path, ending, output):
    stage = Stage(tmp_path, f"as a threshold otsu multiply @a -o {output} --memory 20MiB", (250, 200, 150))
    moments = random.Random(int(ending))
    statuses = set()
    for _ in range(100 if IS_LONG else 6):
        process = stage.start()
        time.sleep(moments.uniform(0, stage.seconds))
        process.send_signal(ending)
        error = process.communicate(timeout=120)[1]
        statuses.add(process.returncode)
        found = contents(stage.folder)
        if ending == signal.SIGKILL:  # an unfinished store stays under its hidden name
            found = {name: data for name, data in found.items() if not name.startswith(".volfilter-")}
        allowed = {0: [stage.after], 1: [stage.before], -ending: [stage.before, stage.after]}
        assert found in allowed[process.returncode], error
    assert statuses != {0}


def test_many_processes_start_at_once_on_an_empty_cache(tmp_path):
    stage = Stage(tmp_path, "flip x -o out.nii", (12, 11, 9))
    env = os.environ | {
        "VOLFILTER_CACHE": str(tmp_path / "new/cache"),
        "POCL_CACHE_DIR": str(tmp_path / "pocl"),
    }
    for turn in range(2):
        lines = [
            [COMMAND, "in.nii.gz", "flip", "x", "-o", f"{turn}-{i}.nii"] for i in range(32 if IS_LONG else 6)
        ]
        processes = [subprocess.Popen(line, cwd=stage.folder, env=env) for line in lines]
        assert [process.wait(300) for process in processes] == [0] * len(lines)
        assert {(stage.folder / line[-1]).read_bytes() for line in lines} == {stage.after["out.nii"]}
        assert [path.suffix for path in (tmp_path / "new/cache").iterdir()] == [".program3"]
