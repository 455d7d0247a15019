"""Tests of the installed package, which scripts/check-python builds and runs. References are SciPy's."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PHANTOM = ROOT / "data/phantom.nii.gz"
# The one that was installed with the package, or else that of a build folder on the path.
COMMAND = Path(shutil.which("volfilter", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}"))
os.environ.setdefault("VOLFILTER_CACHE", str(ROOT / "build/cache"))
# A test is meant for one kernel, so none may stand in for it.
os.environ.setdefault("VOLFILTER_STAND_INS", "off")
# The tests are themselves the check of a driver.
os.environ.setdefault("VOLFILTER_CHECK", "off")


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).uniform(0, 120, shape).astype(dtype)


def patches(dtype=np.uint8):
    """Labels 0, 10, 50 and 90 in flat blocks, which nothing marks as labels."""
    return np.kron([[[0, 10], [50, 90]], [[90, 0], [10, 50]]], np.ones((4, 6, 8), int)).astype(dtype)


def assert_close(actual, expected):
    """The accuracy of linear filters, for values from `noise`."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=120e-5)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(code, **options):
    """Runs code in an interpreter of its own, which must end well and print no error."""
    head = "import os, sys, time, numpy as np, volfilter\n"
    command = [sys.executable, "-c", head + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
