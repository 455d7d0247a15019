"""What holds for every format that is a header and then voxels."""

import resource

import mrcfile
import nrrd
import numpy as np
import pytest
from flat_support import (
    LPS,
    OBLIQUE,
    assert_same,
    info,
    load_itk,
    load_nibabel,
    save_nifti,
    through_volfilter,
    voxels,
)

TYPES = "uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64".split()
NAMES = ["b.nii", "b.nii.gz", "b.nrrd", "b.mha", "b.mgh", "b.mgz", "b.mrc", "b.map.gz", "b.vtk"]


def own_reader(path):
    name = str(path)
    if ".nii" in name or ".hdr" in name or ".mg" in name:
        return load_nibabel(path)
    return load_itk(path)


@pytest.mark.parametrize(
    "name", ["b.nii.gz", "b.hdr", "b.hdr.gz", "b.nrrd", "b.nhdr", "b.mha", "b.mhd", "b.mgz", "b.mgh"]
)
@pytest.mark.parametrize("shape", [(7, 6, 5), (7, 6, 5, 4), (7, 6, 5, 1, 3)])
def test_others_open_what_we_write(volfilter, tmp_path, name, shape):
    expected = (voxels(shape), OBLIQUE)
    save_nifti(tmp_path / "a.nii", *expected)
    volfilter("a.nii", "-o", name)
    assert_same(own_reader(tmp_path / name), expected)
    assert_same(through_volfilter(volfilter, tmp_path, name), expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_types(volfilter, tmp_path, dtype):
    array = voxels(dtype=dtype)
    array[0, 0, 0] = (np.finfo if "float" in dtype else np.iinfo)(dtype).max
    save_nifti(tmp_path / "a.nii", array, LPS)
    for name in ["b.nii", "b.nrrd", "b.mha", "b.vtk"]:
        assert volfilter("a.nii", "-o", name).stderr == ""
        assert_same(own_reader(tmp_path / name), (array, LPS))
        assert info(volfilter, name)["type"] == dtype


def test_a_type_is_changed_only_if_no_value_is(volfilter, tmp_path):
    array = voxels(dtype="uint32")
    save_nifti(tmp_path / "a.nii", array, np.eye(4))
    assert "as float32" in volfilter("a.nii", "-o", "b.mrc").stderr
    np.testing.assert_array_equal(mrcfile.read(tmp_path / "b.mrc").T, array)
    save_nifti(tmp_path / "a.nii", array + 2**24, np.eye(4))
    assert "cast float32" in volfilter("a.nii", "-o", "c.mrc", status=1).stderr


@pytest.mark.parametrize("dtype", ["i1", ">i2", "u2", "f2", "f4"])
def test_mrc(volfilter, tmp_path, dtype):
    array = voxels(dtype=dtype)
    with mrcfile.new(tmp_path / "a.mrc", array.T.copy()) as mrc:
        mrc.header.mapc, mrc.header.mapr, mrc.header.maps = 3, 1, 2
        mrc.voxel_size = (1, 2, 3)
        mrc.header.nxstart = 4
    affine = np.array([[0, 1e-7, 0, 0], [0, 0, 2e-7, 0], [3e-7, 0, 0, 12e-7], [0, 0, 0, 1]])
    assert volfilter("a.mrc", "-o", "b.mrc").stderr == ""
    for name in ["a.mrc", "b.mrc"]:
        assert_same(through_volfilter(volfilter, tmp_path, name), (array, affine))
    assert mrcfile.validate(tmp_path / "b.mrc")
    with mrcfile.open(tmp_path / "b.mrc") as mrc:
        np.testing.assert_array_equal(mrc.data.T, array)
        assert (mrc.header.mapc, mrc.header.nxstart, mrc.header.dmax) == (3, 4, array.max())


@pytest.mark.parametrize("name", ["b.mrc", "b.vtk"])
def test_lost_rotation_gets_a_warning(volfilter, tmp_path, name):
    save_nifti(tmp_path / "a.nii", voxels())
    assert "rotation" in volfilter("a.nii", "-o", name).stderr
    assert info(volfilter, name)["spacing"] == pytest.approx([0.8, 2.2, 3.5])


@pytest.mark.parametrize("name", NAMES)
def test_cut_in_half(volfilter, tmp_path, name):
    save_nifti(tmp_path / "a.nii", voxels((20, 20, 20)))
    volfilter("a.nii", "-o", name)
    whole = (tmp_path / name).read_bytes()
    for size in [len(whole) // 2, 60]:
        (tmp_path / name).write_bytes(whole[:size])
        assert "cut short" in volfilter(name, "-o", "out.nii", status=1).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"a.nii", name}


@pytest.mark.parametrize(
    "name,part",
    [
        ("b.nrrd", "b.nrrd"),
        ("b.nhdr", "b.raw.gz"),
        ("b.mha", "b.mha"),
        ("b.mhd", "b.zraw"),
        ("b.hdr", "b.img"),
    ],
)
def test_compress_and_a_data_file_cut_in_half(volfilter, tmp_path, name, part):
    expected = (voxels((20, 20, 20)), OBLIQUE)
    save_nifti(tmp_path / "a.nii", *expected)
    heeded = "--compress" not in volfilter("a.nii", "--compress", "-o", name).stderr
    whole = (tmp_path / part).read_bytes()
    assert heeded == (len(whole) < expected[0].nbytes) == (name != "b.hdr")
    assert_same(own_reader(tmp_path / name), expected)
    (tmp_path / part).write_bytes(whole[: len(whole) // 2])
    assert "cut short" in volfilter(name, "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize("name", NAMES[:-1])
def test_no_spacing_stays_no_spacing(volfilter, tmp_path, name):
    (tmp_path / "a.raw").write_bytes(bytes(24))
    volfilter("a.raw", "--raw", "2x3x4:uint8", "-o", name)
    assert info(volfilter, name)["spacing"] is None
    assert info(volfilter, name, "--spacing", "5um")["spacing"] == [0.005] * 3


@pytest.mark.parametrize("name", ["OUT.NII", "a.img.nii.gz", "größe 1.nrrd"])
def test_output_has_exactly_its_name(volfilter, tmp_path, name):
    save_nifti(tmp_path / "a.nii", voxels())
    volfilter("a.nii", "-o", name)
    assert {path.name for path in tmp_path.iterdir()} == {"a.nii", name}
    (tmp_path / name).rename(tmp_path / "nameless")
    assert_same(through_volfilter(volfilter, tmp_path, "nameless"), (voxels(), OBLIQUE))


@pytest.mark.parametrize("name", ["b.nii", "b.nii.gz", "b.mhd"])
def test_failed_output_leaves_the_old_one(volfilter, tmp_path, name):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    save_nifti(tmp_path / "a.nii", voxels((128, 128, 64)))
    (tmp_path / name).write_text("old")
    # Python ignores SIGXFSZ, and the command inherits that if signals are not restored.
    assert (
        "too large"
        in volfilter("a.nii", "-o", name, status=1, preexec_fn=little_room, restore_signals=False).stderr
    )
    assert (tmp_path / name).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
    error = volfilter("a.nii", "-o", f"missing/{name}", status=1).stderr
    assert f"missing/{name}" in error and "No such file" in error


def test_raw(volfilter, tmp_path):
    (tmp_path / "a.bin").write_bytes(b"abc" + voxels(dtype=">i2").tobytes("F"))
    volfilter("a.bin", "--raw", "7x6x5:int16:be:skip=3", "-o", "b.raw")
    assert (tmp_path / "b.raw").read_bytes() == voxels(dtype="<i2").tobytes("F")
    for layout, size in [("7x6x5:uint8", "210"), ("7x6x5:float32", "840")]:
        error = volfilter("info", "b.raw", "--raw", layout, status=1).stderr
        assert size in error and "420" in error
    for name in ["a.bin", "b.raw"]:
        assert "--raw" in volfilter("info", name, status=1).stderr
    assert "raw layout" in volfilter("info", "b.raw", "--raw", "7x6x5", status=2).stderr


def test_raw_with_bytes_left_over(volfilter, tmp_path):
    (tmp_path / "a.raw").write_bytes(voxels().tobytes("F"))
    words = ["a.raw", "--raw", "7x6x2:int16"]
    assert "--lenient" in volfilter("info", *words, status=1).stderr
    assert_same(through_volfilter(volfilter, tmp_path, *words, "--lenient"), (voxels()[..., :2], None))


def test_picking(volfilter, tmp_path):
    array = voxels((7, 6, 5, 4, 3))
    save_nifti(tmp_path / "a.nii.gz", array)
    for words, part in [(["--time", 2], array[..., 2, :]), (["--channel", 1], array[..., 1])]:
        assert_same(through_volfilter(volfilter, tmp_path, "a.nii.gz", *words), (part, OBLIQUE))
    for option in ["--time", "--channel", "--level", "--series"]:
        assert option in volfilter("info", "a.nii.gz", option, 4, status=2).stderr
    assert "No such file" in volfilter("info", "missing", status=1).stderr


REAL = """real/t1_head_ch2.nii.gz real/ct_lung.mha real/mra_carotid.vtk real/labels_allen_atlas.nii.gz
real/tooth.nrrd real/fmri_sag_4d.nii dicom/ct_compressed_labels.nii.gz dicom/mr_enhanced_4d_ref.nii
formats/nifti/*.nii* formats/nifti/*.hdr formats/analyze/*.hdr.gz formats/meta/*.mh? formats/vtk/*.vtk"""


@pytest.mark.parametrize("pattern", REAL.split())
def test_real_volumes(volfilter, tmp_path, data, pattern):
    paths = list(data.glob(pattern))
    assert paths
    for path in paths:
        volfilter(path, "-o", "b.nii.gz")
        assert_same(load_nibabel(tmp_path / "b.nii.gz"), own_reader(path))


def test_real_nrrd_and_mrc(volfilter, tmp_path, data):
    for path in [*data.glob("formats/nrrd/*.nrrd"), *data.glob("formats/nrrd/*.nhdr")]:
        assert_same(through_volfilter(volfilter, tmp_path, path), (nrrd.read(str(path))[0], None))
    head = data / "formats/nrrd/headsq"
    slices = [np.fromfile(head / f"quarter.{z}", "<i2").reshape(64, 64).T for z in range(1, 94)]
    expected = (np.stack(slices, -1), LPS @ np.diag([3.2, 3.2, 1.5, 1]))
    assert_same(through_volfilter(volfilter, tmp_path, head / "quarter.nhdr"), expected)

    assert volfilter(data / "formats/mrc/EMD-3001.mrc", "-o", "b.mrc").stderr == ""
    with mrcfile.open(data / "formats/mrc/EMD-3001.mrc") as given, mrcfile.open(tmp_path / "b.mrc") as ours:
        np.testing.assert_array_equal(ours.data, given.data)
        assert ours.voxel_size.item() == pytest.approx(given.voxel_size.item())
        for field in ["cellb", "mapc", "mapr", "nystart", "nzstart"]:
            assert ours.header[field].item() == pytest.approx(given.header[field].item())


PARTS = {"b.hdr": "b.img", "b.hdr.gz": "b.img.gz", "b.nhdr": "b.raw", "b.mhd": "b.raw"}


@pytest.mark.parametrize("name", [*PARTS, "b.raw", "b.raw.gz", "b.tif", "b.ome.tif", "b.png", "b.dcm"])
def test_other_files_cut_in_half_leave_no_output(volfilter, tmp_path, name):
    depth = 1 if name in ("b.png", "b.dcm") else 5
    save_nifti(tmp_path / "a.nii", voxels((40, 40, depth), "uint8"), LPS)
    volfilter("a.nii", "-o", name)
    part = tmp_path / PARTS.get(name, name)
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 2])
    before = set(tmp_path.iterdir())
    layout = ["--raw", "40x40x5:uint8"] if ".raw" in name else []
    assert "cut short" in volfilter(name, *layout, "-o", "out.nii", status=1).stderr
    assert set(tmp_path.iterdir()) == before
