"""What ITK would let pass, print or crash on gets one clear error."""

import ctypes.util
import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from conftest import COMMAND, IS_LONG, contents
from flat_support import assert_same, save_nifti, through_volfilter, voxels
from itk_support import assert_refused, itk_image, save_biorad, save_bruker, save_lsm, save_minc1
from PIL import Image

NAMES = "a.h5 a.mnc one.mnc a.gipl a.gipl.gz a.pic a.lsm a.spr 1/2dseq a.jpg a.bmp a.jp2 a.j2k".split()
WRITTEN = ["a.h5", "a.mnc", "a.gipl", "a.pic", "a.lsm", "a.jpg", "a.bmp", "a.jp2"]


def make(folder, name):
    """Returns the file that holds the voxels."""
    array, path = voxels((40, 36, 5), "uint8"), folder / name
    if name == "one.mnc":
        save_minc1(path, array.T, [(axis + "space", 0, 1, None) for axis in "zyx"])
    elif name == "a.pic":
        save_biorad(path, array, ["AXIS_2 001 0.0 1.0 microns"])
    elif name == "a.lsm":
        save_lsm(path, voxels((40, 36, 5, 1, 3), "uint8"), (1e-6,) * 3, 0)
    elif name == "1/2dseq":
        save_bruker(path.parent, array[..., None], np.eye(4))
    elif path.suffix in (".jpg", ".bmp", ".jp2", ".j2k"):
        Image.fromarray(array[..., 0]).save(path)
    else:
        sitk.WriteImage(itk_image(array.astype("int16")), path)
    return path.with_suffix(".sdt") if name == "a.spr" else path


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_is_cut_short(volfilter, tmp_path, name):
    path = make(tmp_path, name)
    whole = path.read_bytes()
    volfilter(name, "-o", "whole.nii")
    for kept in 0, 30, len(whole) // 2, len(whole) - (400 if name == "a.lsm" else 20):
        path.write_bytes(whole[:kept])
        assert_refused(volfilter(name, "-o", "out.nii", status=1), path.name)
    assert not (tmp_path / "out.nii").exists()


@pytest.mark.parametrize("name", NAMES)
def test_damage_never_crashes_or_prints(tmp_path, name):
    path = make(tmp_path, name)
    path = {"a.spr": tmp_path / name, "1/2dseq": path.with_name("visu_pars")}.get(name, path)
    whole = np.frombuffer(path.read_bytes(), "uint8")
    (tmp_path / "scratch").mkdir()
    for seed in range(200 if IS_LONG else 3):
        random, damaged = np.random.default_rng(seed), whole.copy()
        damaged[random.integers(0, min(whole.size, 300 << seed % 3 * 2), 6)] = random.integers(0, 256, 6)
        path.write_bytes(damaged)
        words = [COMMAND, name, "-o", "out.nii", "--scratch", "scratch", "--memory", "200MiB"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=100)
        assert done.returncode in (0, 1) and done.stdout == "", (seed, done.stderr)
        assert all(line.startswith("volfilter: ") for line in done.stderr.splitlines()), (seed, done.stderr)
        assert not any((tmp_path / "scratch").iterdir())


def test_a_crash_of_itk_is_an_error(volfilter, tmp_path):
    """Runs of pixels that lead far out of the picture."""
    Image.fromarray(voxels((4, 4), "uint8")).save(tmp_path / "a.bmp")
    runs = b"\0\2\0\xff" * 100000 + b"\xff\1\0\1"
    header = bytearray((tmp_path / "a.bmp").read_bytes()[:1078])
    header[18:22], header[30:38] = (60000).to_bytes(4, "little"), np.array([1, len(runs)], "<u4").tobytes()
    (tmp_path / "a.bmp").write_bytes(header + runs)
    assert_refused(volfilter("a.bmp", "-o", "out.nii", status=1), "a.bmp", "damaged")


def test_parameters_of_bruker_that_are_cut_short(volfilter, tmp_path):
    path = make(tmp_path, "1/2dseq").with_name("visu_pars")
    path.write_bytes(path.read_bytes()[:-10])
    assert_refused(volfilter("1", "-o", "out.nii", status=1), "visu_pars", "cut short")


@pytest.mark.parametrize("name", WRITTEN)
def test_a_write_that_fails_leaves_the_old_file(volfilter, tmp_path, name):
    """There is room for the voxels, and not for ITK's file of them."""
    save_nifti(tmp_path / "in.nii", voxels((12, 8, 1), "uint8"), np.eye(4))
    (tmp_path / name).write_text("old")
    before = contents(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150))

    done = volfilter("in.nii", "-o", name, "--scratch", ".", status=1, preexec_fn=limit)
    assert_refused(done, f"cannot write {name}")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name, shape, dtype, said",
    [
        ("a.mnc", (4, 3, 2, 2), "uint8", "--time"),
        ("a.mnc", (4, 3, 2, 1, 4), "uint8", "--channel"),
        ("a.mnc", (4, 3, 2), "int64", "9007199254740993"),
        ("a.gipl", (4, 3, 2, 1, 3), "uint8", "--channel"),
        ("a.pic", (4, 3, 2), "float32", "cannot hold the value 0.5"),
        ("a.bmp", (4, 3, 2), "uint8", "one slice"),
        ("a.jpg", (4, 3, 1), "int16", "cannot hold the value -1"),
    ],
)
def test_what_a_format_cannot_hold(volfilter, tmp_path, name, shape, dtype, said):
    array = voxels(shape, dtype)
    array.flat[0] = {"int64": 2**53 + 1, "float32": 0.5, "int16": -1}.get(dtype, 1)
    save_nifti(tmp_path / "in.nii", array)
    assert_refused(volfilter("in.nii", "-o", name, status=1), name, said)
    assert not (tmp_path / name).exists()


def test_the_rules_for_files_hold(volfilter, tmp_path):
    make(tmp_path, "a.spr").chmod(0o600)
    volfilter("a.spr", "-o", "a.h5")
    assert (tmp_path / "a.h5").stat().st_mode & 0o077 == 0
    assert "--force" in volfilter("a.h5", "-o", "a.h5", status=2).stderr
    (tmp_path / "in").mkdir()
    (tmp_path / "in/b.spr").write_text(
        re.sub("stimFileName.*", "stimFileName: ../a.sdt", (tmp_path / "a.spr").read_text())
    )
    assert "--trust-paths" in volfilter("info", "in/b.spr", status=1).stderr
    volfilter("info", "in/b.spr", "--trust-paths")


LINK_OUT = """
import ctypes, sys
hdf5 = ctypes.CDLL(sys.argv[1])
hdf5.H5Fcreate.restype = ctypes.c_int64
default = ctypes.c_int64(0)
file = ctypes.c_int64(hdf5.H5Fcreate(b"link.h5", 2, default, default))
hdf5.H5Lcreate_external(b"a.h5", b"/ITKImage", file, b"ITKImage", default, default)
hdf5.H5Fclose(file)
"""


def test_hdf5_that_is_no_image_of_its_own(volfilter, tmp_path):
    make(tmp_path, "a.h5")
    library = ctypes.util.find_library("hdf5_serial") or ctypes.util.find_library("hdf5")
    subprocess.run([sys.executable, "-c", LINK_OUT, library], cwd=tmp_path, check=True)
    assert_refused(volfilter("info", "link.h5", status=1), "--trust-paths")
    assert_same(
        through_volfilter(volfilter, tmp_path, "link.h5", "--trust-paths"), (voxels((40, 36, 5)), None)
    )
    sitk.WriteTransform(sitk.Euler3DTransform(), tmp_path / "t.h5")
    assert_refused(volfilter("info", "t.h5", status=1), "holds a transform")


def test_uneven_slices_in_minc(volfilter, tmp_path):
    path = make(tmp_path, "one.mnc")
    path.write_bytes(path.read_bytes().replace(b"regular__", b"irregular", 1))
    assert_refused(volfilter("info", "one.mnc", status=1), "not evenly spaced")


def test_pictures_of_two_sizes_are_no_volume(volfilter, tmp_path):
    (tmp_path / "stack").mkdir()
    for z, shape in enumerate([(4, 6), (6, 4)]):
        Image.fromarray(voxels(shape, "uint8")).save(tmp_path / f"stack/z{z}.bmp")
    assert_refused(volfilter("stack", "-o", "out.nii", status=1), "z1.bmp", "not one volume")


def test_a_format_that_cannot_stream_says_so(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", np.zeros((512, 512, 300), "uint8"), np.diag([-1, -1, 1, 1]))
    done = volfilter("in.nii", "-o", "a.gipl", "--memory", "64MiB", status=1)
    assert_refused(done, "a.gipl cannot be streamed")
    volfilter("in.nii", "-o", "a.gipl", "--memory", done.stderr.split()[-1])
    assert_refused(
        volfilter("a.gipl", "-o", "a.nii", "--memory", "64MiB", status=1), "a.gipl cannot be streamed"
    )
    volfilter("in.nii", "-o", "a.h5", "--memory", "64MiB")
    volfilter("a.h5", "-o", "a.nii", "--memory", "64MiB")


def test_without_the_module(volfilter, tmp_path):
    make(tmp_path, "a.mnc")
    save_nifti(tmp_path / "in.nii", voxels())
    assert "ITK" not in subprocess.check_output(["ldd", COMMAND], text=True)
    volfilter("in.nii", "-o", "out.nii", env={"VOLFILTER_ITK_MODULE": "missing"})
    assert_refused(
        volfilter("in.nii", "-o", "a.h5", status=1, env={"VOLFILTER_ITK_MODULE": "missing"}),
        "a.h5",
        "ITK module",
    )
    if Path("/usr/libexec/volfilter").exists():
        return
    alone = shutil.copy(COMMAND, tmp_path)
    bare = {name: value for name, value in os.environ.items() if name != "VOLFILTER_ITK_MODULE"}
    done = subprocess.run([alone, "info", "a.mnc"], cwd=tmp_path, capture_output=True, text=True, env=bare)
    assert_refused(done, "a.mnc", "libinsighttoolkit5-dev")
