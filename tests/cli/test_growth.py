"""Work follows the job. It is counted in bytes, programs and launches, and never timed."""

import gzip
import itertools
import json
import os
import re
import subprocess

import nrrd
import numpy as np
import pytest
import tifffile
import zarr
from conftest import COMMAND, LAYER
from flat_support import load_itk, load_nibabel, save_nifti, voxels
from scipy import ndimage


def bytes_moved(folder, *words):
    """What the command reads and writes. Linux keeps the count until the process is reaped."""
    with subprocess.Popen([COMMAND, *words, "-q"], cwd=folder) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with open(f"/proc/{process.pid}/io") as file:
            counts = dict(line.split(": ") for line in file)
    assert process.returncode == 0
    return int(counts["rchar"]) + int(counts["wchar"])


def frames(count, shape=(24, 20, 16)):
    """Indexed x, y, z, frame."""
    return voxels((*shape, count), "uint8")


def list_first(encoding):
    def write(folder, array):
        header = {"kinds": ["list", "domain", "domain", "domain"], "encoding": encoding}
        nrrd.write(str(folder / "in.nrrd"), np.moveaxis(array, 3, 0), header)
        return "in.nrrd"

    return write


def one_chunk_for_all(folder, array):
    names = ("t", "z", "y", "x")
    zarr.create_array(
        folder / "in.zarr", data=array.T, chunks=(len(array.T), 8, 16, 16), dimension_names=names
    )
    return "in.zarr"


def samples_of_a_pixel(compression):
    def write(folder, array):
        pages = array.transpose(2, 1, 0, 3)
        tifffile.imwrite(
            folder / "in.tif", pages, photometric="minisblack", planarconfig="contig", compression=compression
        )
        return "in.tif"

    return write


@pytest.mark.parametrize(
    "write",
    [
        list_first("raw"),
        list_first("gzip"),
        one_chunk_for_all,
        samples_of_a_pixel(None),
        samples_of_a_pixel("zlib"),
    ],
    ids=["NRRD", "gzipped NRRD", "Zarr", "TIFF", "deflated TIFF"],
)
def test_frames_that_are_stored_together_are_read_a_few_times(tmp_path, write):
    array = frames(200)
    assert bytes_moved(tmp_path, write(tmp_path, array), "-o", "out.nii") < 8 * array.nbytes
    np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0].squeeze(), array)


@pytest.mark.parametrize("options", [(), ("--compress",)])
def test_many_channels_are_interleaved_in_one_pass(tmp_path, options):
    array = frames(200)
    save_nifti(tmp_path / "in.nii", array[:, :, :, None])
    assert bytes_moved(tmp_path, "in.nii", "-o", "out.mha", *options) < 8 * array.nbytes
    np.testing.assert_array_equal(load_itk(tmp_path / "out.mha")[0], array)


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_every_order_of_axes_is_parted_rightly(volfilter, tmp_path, encoding):
    array = voxels((37, 21, 9, 11, 10), "int16") * 200
    for time, channel in itertools.permutations(range(5), 2):
        stored = np.moveaxis(array, (3, 4), (time, channel))
        kinds = ["list" if i == time else "vector" if i == channel else "domain" for i in range(5)]
        header = f"NRRD0004\ntype: short\ndimension: 5\nsizes: {' '.join(map(str, stored.shape))}\n"
        header += f"kinds: {' '.join(kinds)}\nendian: big\nencoding: {encoding}\n\n"
        data = stored.astype(">i2").tobytes("F")
        (tmp_path / "in.nrrd").write_bytes(
            header.encode() + (data if encoding == "raw" else gzip.compress(data, 1))
        )
        volfilter("in.nrrd", "-o", "out.nii")
        np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], array)
        if abs(time - channel) == 1:
            volfilter("in.nrrd", "crop", "3:30,5:20,6:8", "--channel", "7", "-o", "out.nii")
            np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], array[3:30, 5:20, 6:8, :, 7])


@pytest.mark.parametrize("chunks", [(4, 3, 5, 8, 8), (1, 9, 9, 7, 30), (11, 1, 2, 21, 9)])
def test_chunks_of_many_frames_serve_bricks_with_halos(volfilter, tmp_path, chunks):
    array = voxels((30, 21, 9, 11, 10), "uint8")
    stored = array.transpose(3, 4, 2, 1, 0)
    zarr.create_array(tmp_path / "in.zarr", data=stored, chunks=chunks)
    volfilter("in.zarr", "crop", "1:29,2:20,1:8", "gaussian", "1vox", "-o", "out.nii")
    save_nifti(tmp_path / "in.nii", array)
    volfilter("in.nii", "crop", "1:29,2:20,1:8", "gaussian", "1vox", "-o", "right.nii")
    np.testing.assert_array_equal(*(load_nibabel(tmp_path / name)[0] for name in ("out.nii", "right.nii")))


@pytest.mark.parametrize(
    ("dtype", "chunk", "steps"),
    [("|u1", 1, ""), ("|u1", 1, "gaussian 1vox"), ("|u1", 2, "flip x"), ("<f8", 64, "")],
)
def test_a_crop_of_a_vast_store_costs_the_crop(volfilter, tmp_path, dtype, chunk, steps):
    (tmp_path / "vast.zarr").mkdir()
    array = {"zarr_format": 2, "shape": [100_000] * 3, "chunks": [chunk] * 3, "dtype": dtype, "fill_value": 7}
    (tmp_path / "vast.zarr/.zarray").write_text(json.dumps(array))
    volfilter("vast.zarr", *steps.split(), "crop", "0:9,0:9,0:9", "-o", "out.nii", "--memory", "128MiB")
    np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], np.full((9, 9, 9), 7))


@pytest.mark.parametrize(
    "one_round",
    [
        "as a gaussian 1vox add @a multiply 0.5",
        "as a multiply 0.5 as b use @a gaussian 1vox multiply 0.5 add @b",
    ],
)
def test_a_chain_that_comes_back_to_a_name_computes_each_round_once(volfilter, tmp_path, one_round):
    array = voxels((20, 19, 18), "float32")
    save_nifti(tmp_path / "in.nii", array)
    env = {"LD_PRELOAD": LAYER, "VOLFILTER_CACHE": "off", "VOLFILTER_TEST_LOG": str(tmp_path / "log")}
    volfilter("in.nii", *one_round.split() * 20, "-o", "out.nii", env=env)
    assert len(re.findall("^built with", (tmp_path / "log").read_text(), re.MULTILINE)) == 2
    for _ in range(20):
        array = (array + ndimage.gaussian_filter(array, 1, mode="nearest")) / 2
    np.testing.assert_allclose(load_nibabel(tmp_path / "out.nii")[0], array, rtol=1e-5)
