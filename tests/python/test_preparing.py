"""Compiling ahead, and what a run says while it waits for the compiler."""

import os
import pty
import subprocess
import sys

import pytest

import volfilter

SCRIPT = """
import numpy as np, volfilter
{}
seen = []
volfilter.flip(np.zeros((4, 4, 4), np.uint8), axis="x", on_progress=seen.append)
fraction, elapsed, remaining = seen[-1]
print(fraction, any(one.compiling for one in seen))
"""


@pytest.mark.parametrize(
    ("before", "waits"),
    [
        ("", True),
        ("volfilter.prepare('flip', types=[np.uint8])", False),
        ("volfilter.prepare(volfilter.Pipeline().flip(axis='y'), types=['bool'])", False),
    ],
)
def test_only_an_unprepared_run_waits(tmp_path, before, waits):
    env = os.environ | {"VOLFILTER_CACHE": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT.format(before)], env=env, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (f"1.0 {waits}\n", "")


def test_a_terminal_is_told_of_a_long_wait(tmp_path):
    ours, theirs = pty.openpty()
    script = "import volfilter; volfilter._job._SILENCE = 0; volfilter.prepare('flip', types=['uint8'])"
    env = os.environ | {"VOLFILTER_CACHE": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    subprocess.run([sys.executable, "-c", script], env=env, stderr=theirs, check=True)
    assert os.read(ours, 4096).startswith(b"volfilter: compiling kernels, on first use\r\033[K")
    os.close(ours)
    os.close(theirs)


def test_what_prepare_refuses(tmp_path):
    with pytest.raises(volfilter.ArgumentError, match="keep.largest"):
        volfilter.prepare("keep_lagest")
    with pytest.raises(volfilter.ArgumentError, match="writes a file"):
        volfilter.prepare(volfilter.Pipeline(["save", str(tmp_path / "out.nii")]))
    with pytest.raises(TypeError, match="types"):
        volfilter.prepare(types="uint8")
    assert os.listdir(tmp_path) == []
