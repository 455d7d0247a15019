"""The wheel of scripts/wheel: it is self-contained, and finds the drivers of pip and conda."""

import json
import os
import re
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from conftest import COMMAND, PHANTOM, python

import volfilter

SITE = Path(volfilter.__file__).parents[1]
pytestmark = pytest.mark.skipif(not (SITE / "volfilter.libs").exists(), reason="this is no repaired wheel")

# Of those that PEP 600 lets a wheel take from the system.
SYSTEM = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"}
SITES = {
    "venv": "lib/python3.12/site-packages",
    "user": "lib64/python3.12/site-packages",
    "conda": "lib/python3.13/site-packages",
    "target": ".",
    "spaced": "lib/python3.12/site-packages",
}


def needs_of(program):
    listed = subprocess.run(["ldd", program], capture_output=True, text=True, check=True)
    assert listed.stderr == ""
    return dict(re.findall(r"(\S+) => (\S+)", listed.stdout))


@pytest.fixture(scope="module")
def pocl():
    found = re.search(r"=> (\S+/libpocl.so.2)$", subprocess.getoutput("/sbin/ldconfig -p"), re.MULTILINE)
    return Path(found[1]) if found else pytest.skip("POCL is not installed")


def install_cpu_runtime(prefix, pocl):
    """A library that only needs POCL plays Intel's, which spares a large download."""
    (prefix / "lib").mkdir(parents=True, exist_ok=True)
    link = ["cc", "-shared", "-Wl,--no-as-needed", pocl, "-o", prefix / "lib/libintelocl.so"]
    subprocess.run(link, check=True)


class Copy:
    """The package, installed in one of the ways on a machine with no driver."""

    def __init__(self, folder, way):
        self.prefix = folder / {"user": ".local", "spaced": "my venv"}.get(way, "it's[here]")
        for name in ("volfilter", "volfilter.libs"):
            shutil.copytree(SITE / name, self.prefix / SITES[way] / name)
        for name in ("bin", "lib", *["conda-meta", "etc/OpenCL/vendors"] * (way == "conda")):
            (self.prefix / name).mkdir(parents=True, exist_ok=True)
        if way in ("venv", "conda", "spaced"):
            (self.prefix / "bin/python3").touch()
        shutil.copy(COMMAND, self.prefix / "bin")
        (folder / "link").symlink_to(self.prefix / "bin/volfilter")
        self.command = folder / "link"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("OCL_ICD")}
        self.env |= {"OPENCL_VENDOR_PATH": str(folder / "none"), "HOME": str(folder)}
        self.env["PYTHONPATH"] = str(self.prefix / SITES[way])

    def run(self, *words):
        return subprocess.run([self.command, *words], env=self.env, capture_output=True, text=True).stdout

    def platforms(self):
        of_command = [one["platform"] for one in json.loads(self.run("devices", "--json"))]
        assert (
            python("print([one.platform for one in volfilter.devices()])", env=self.env) == f"{of_command}\n"
        )
        return of_command


def test_it_takes_next_to_nothing_from_the_system():
    for program in (volfilter._core.__file__, SITE / "volfilter/volfilter-itk"):
        needs = needs_of(program)
        assert {name for name, path in needs.items() if "/volfilter.libs/" not in path} <= SYSTEM < set(needs)


def test_the_command_shows_no_carried_library_to_a_driver():
    assert set(needs_of(COMMAND)) == {"libc.so.6"}


def test_it_carries_the_notices_and_nothing_for_the_web():
    notices = {one.name for one in next(SITE.glob("volfilter-*.dist-info/licenses/bundled")).iterdir()}
    assert {"dcmtk.txt", "insighttoolkit5.txt", "Apache-2.0", "vkfft.txt", "bzip2.txt"} <= notices
    carried = [one.name for one in (SITE / "volfilter.libs").iterdir()]
    assert not [name for name in carried if re.match("lib(icu|ssl|crypto|curl|gnutls|jbig)", name)]


def test_a_page_in_jbig_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((8, 8), bool), photometric="minisblack")
    plain, jbig = (struct.pack("<HHIH", 259, 3, 1, compression) for compression in (1, 34661))
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes().replace(plain, jbig))
    with pytest.raises(volfilter.FileError, match="no JBIG"):
        volfilter.read(tmp_path / "a.tif")


@pytest.mark.parametrize("way", SITES)
def test_the_remedy_and_the_driver_that_it_brings(tmp_path, way, pocl):
    copy = Copy(tmp_path, way)
    assert copy.platforms() == []
    remedy = {
        "venv": ["pip", "install", "volfilter[cpu]"],
        "user": ["pip", "install", "--user", "volfilter[cpu]"],
        "conda": ["conda", "install", "-c", "conda-forge", "pocl-cpu"],
        "target": ["pip", "install", "--ignore-installed", "--prefix", str(copy.prefix)],
        "spaced": ["pip", "install", "--ignore-installed", "--prefix", str(tmp_path / ".local")],
    }[way]
    assert shlex.split(copy.run("devices").splitlines()[1])[: len(remedy)] == remedy

    if way == "conda":
        (copy.prefix / "etc/OpenCL/vendors/pocl.icd").write_text(str(pocl))
    else:
        install_cpu_runtime(copy.prefix, pocl)
    if way == "spaced":  # Intel's runtime cannot run from there
        assert copy.platforms() == []
        install_cpu_runtime(tmp_path / ".local", pocl)
    assert copy.platforms() == ["Portable Computing Language"]
    copy.run(PHANTOM, "-o", tmp_path / "a.h5")
    assert volfilter.read(tmp_path / "a.h5").array.any()


def test_pips_driver_is_tried_only_if_the_machine_has_none_for_the_cpu(tmp_path, pocl):
    copy = Copy(tmp_path, "venv")
    (copy.prefix / "lib/libintelocl.so").write_text("damaged")
    assert "intel-opencl-rt: it cannot be loaded" in copy.run("devices")
    copy.env["OCL_ICD_FILENAMES"] = str(pocl)
    assert copy.platforms() == ["Portable Computing Language"]
    copy.env["VOLFILTER_DEVICE"] = "nothing"  # its error lists the faults of drivers
    said = subprocess.run([copy.command, "devices"], env=copy.env, capture_output=True, text=True).stderr
    assert "no OpenCL device matches" in said and "intel-opencl-rt" not in said
