"""Tests that run the command as a user does, and judge it by other libraries' readers and filters."""

import json
import locale
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("VOLFILTER_COMMAND", str(ROOT / "build/bin/volfilter"))
os.environ.setdefault("VOLFILTER_CACHE", str(ROOT / "build/cache"))
# A test is meant for one kernel, so none may stand in for it.
os.environ.setdefault("VOLFILTER_STAND_INS", "off")
# The tests are themselves the check of a driver.
os.environ.setdefault("VOLFILTER_CHECK", "off")

# The layer in front of the driver and the file system: tests/driver.
LAYER = str(Path(COMMAND).with_name("libtest_layer.so"))
IS_SANITIZED = "ASAN_OPTIONS" in os.environ
IS_LONG = bool(os.environ.get("VOLFILTER_TEST_LONG"))

long = pytest.mark.skipif(not IS_LONG, reason="takes gigabytes or minutes")


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def volfilter(tmp_path):
    """Runs the command in the test's own folder, and checks its exit status."""

    def run(*words, status=0, env=None, text=True, **options):
        done = subprocess.run(
            [COMMAND, *map(str, words)],
            cwd=tmp_path,
            capture_output=True,
            text=text,
            env={**os.environ, **(env or {})},
            timeout=300,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def data():
    """The folder of real volumes, which are not part of the repository."""
    folder = os.environ.get("VOLFILTER_TEST_DATA")
    if not folder:
        pytest.skip("VOLFILTER_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def same_locale():
    """ITK's VTK reader leaves the process in the C locale, in which Python reads text as ASCII."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.fixture
def on_pocl(volfilter):
    (device,) = [one for one in json.loads(volfilter("devices", "--json").stdout) if one["default"]]
    if device["platform"] != "Portable Computing Language":
        pytest.skip("it is about POCL")
