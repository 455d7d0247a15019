"""What a header claims once another program has reused it, or a step has outdated it."""

import nibabel as nib
import nrrd
import numpy as np
import pytest
from flat_support import LPS, OBLIQUE, info, load_nibabel, save_nifti, voxels
from nibabel.nifti1 import Nifti1Extension
from test_gradient_tables import assert_table, save_dwi, shown
from test_marks import CARET, LABELS, SPACE, save_with, segment

FRAME = "1.2.3"
AFTER_A_LIST = SPACE | {"space directions": np.vstack([[np.nan] * 3, np.eye(3)])}


def save_ct(folder, dtype="int16"):
    nrrd.write(str(folder / "ct.nrrd"), voxels(dtype=dtype), SPACE | {"sample units": "HU"})


def with_frame_of_reference(folder, name):
    """The file as volfilter would write it, had it come from DICOM."""
    image = nib.load(folder / name, mmap=False)
    size = [*image.shape, 1, 1][:5]
    affine = ",".join(map(str, image.affine[:3].ravel()))
    key = f'{{"volfilter":1,"size":{size},"affine":"{affine}","frame_of_reference":"{FRAME}"}}'
    image.header.extensions.append(Nifti1Extension(0, key.encode()))
    nib.save(image, folder / name)


def reuse(folder, name, array, dtype):
    nib.save(nib.Nifti1Image(array, None, nib.load(folder / name).header, dtype=dtype), folder / "reused.nii")


@pytest.mark.parametrize("in_key", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_z_score_is_not_in_hounsfield_units(volfilter, tmp_path, in_key, dtype):
    save_ct(tmp_path)
    volfilter("ct.nrrd", "-o", "ct.nii")
    if in_key:
        with_frame_of_reference(tmp_path, "ct.nii")
        volfilter("ct.nii", "-o", "ct.nii", "--force")
    assert len(nib.load(tmp_path / "ct.nii").header.extensions) == in_key
    reuse(tmp_path, "ct.nii", voxels(), "int16")
    assert info(volfilter, "reused.nii")["unit"] == "HU"
    reuse(tmp_path, "ct.nii", (voxels() - 60) / 35, dtype)  # as int16, it gets a scaling
    assert not info(volfilter, "reused.nii")["unit"]
    volfilter("reused.nii", "rotate", "30deg", "-o", "b.nii")
    assert load_nibabel(tmp_path / "b.nii")[0].min() > -2


def test_sample_units_under_a_reused_header(volfilter, tmp_path):
    save_ct(tmp_path)
    volfilter("ct.nrrd", "-o", "a.nrrd")
    header = nrrd.read_header(str(tmp_path / "a.nrrd"))
    for array, edit, unit in [
        (voxels(), {}, "HU"),
        (voxels() / 7, {}, ""),
        (voxels(), {"sample units": "Gy"}, "Gy"),
        (voxels() / 7, {"sample units": "Gy"}, "Gy"),
    ]:
        nrrd.write(str(tmp_path / "b.nrrd"), array, header | edit)
        assert (info(volfilter, "b.nrrd")["unit"] or "") == unit


@pytest.mark.parametrize("ending", ["nii", "mha", "mgz", "mrc", "vtk", "tif", "ome.tif", "zarr", "dcm"])
def test_a_unit_outlives_the_type_that_a_format_picks(volfilter, tmp_path, ending):
    for dtype in ["int8", "uint8", "uint32", "float64"]:
        save_ct(tmp_path, dtype)
        volfilter("ct.nrrd", "-o", f"{dtype}.{ending}")
        assert info(volfilter, f"{dtype}.{ending}")["unit"] == "HU"


def test_a_unit_with_a_scaling(volfilter, tmp_path):
    nib.save(nib.Nifti1Image(voxels() / 7, LPS, dtype="int16"), tmp_path / "a.nii")
    content = bytearray((tmp_path / "a.nii").read_bytes())
    key = b'{"volfilter":1,"size":[7,6,5,1,1],"unit":"HU"}'.ljust(56, b"\0")
    content[108:112] = np.float32(416).tobytes()
    content[348:352] = np.int32([1, 64, 0]).tobytes() + key
    (tmp_path / "a.nii").write_bytes(content)
    volfilter("a.nii", "-o", "b.nii")
    assert nib.load(tmp_path / "b.nii").dataobj.slope != 1 and info(volfilter, "b.nii")["unit"] == "HU"
    reuse(tmp_path, "b.nii", voxels() / 70, "int16")
    assert not info(volfilter, "reused.nii")["unit"]


@pytest.mark.parametrize("content", ["mask", "labels"])
def test_a_probability_is_no_mask_and_no_labels(volfilter, tmp_path, content):
    save_with(tmp_path / "a.nii", LABELS, (30, CARET))
    volfilter("a.nii", "--content", content, "-o", "b.nii")
    for array, dtype, expected in [
        (LABELS, "uint8", content),
        (LABELS, "int16", "labels" if content == "labels" else "intensity"),
        (LABELS / 9, "uint8", "intensity"),
        (LABELS / 9, "float32", "intensity"),
    ]:
        reuse(tmp_path, "b.nii", array, dtype)
        found = info(volfilter, "reused.nii")
        assert (found["content"], bool(found["label_names"])) == (expected, expected == "labels")


def test_the_marks_of_others_need_a_whole_scaling(volfilter, tmp_path):
    save_with(tmp_path / "a.nii", LABELS, intent=1002)
    reuse(tmp_path, "a.nii", LABELS, "float32")
    assert info(volfilter, "reused.nii")["content"] == "labels"
    reuse(tmp_path, "a.nii", LABELS / 9, "int16")
    (tmp_path / "reused.nii").rename(tmp_path / "a_dseg.nii")
    assert info(volfilter, "a_dseg.nii")["content"] == "intensity"
    volfilter("a_dseg.nii", "-o", "b.nii")
    assert nib.load(tmp_path / "b.nii").header["intent_code"] == 0


def placed(image, matrix):
    return nib.Nifti1Image(image.dataobj, matrix @ image.affine, image.header)


def resampled(image):
    affine = image.affine @ nib.affines.from_matvec(np.diag([0.5, 1, 1]), [-0.25, 0, 0])
    return nib.Nifti1Image(np.repeat(image.dataobj, 2, 0), affine, image.header)


@pytest.mark.parametrize(
    "change,has_table,has_frame",
    [
        (nib.as_closest_canonical, True, True),
        (lambda image: image.as_reoriented([[2, -1], [0, 1], [1, -1]]), True, True),
        (lambda image: image.slicer[::-1], True, True),
        (lambda image: image.slicer[1:5, ::-2], True, True),
        (resampled, True, True),
        (lambda image: placed(image, nib.affines.from_matvec(np.eye(3), [0, 0, 7])), True, False),
        (lambda image: placed(image, np.diag([2, 2, 2, 1])), True, False),
        (lambda image: placed(image, LPS), False, False),
        (lambda image: placed(image, nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1))), False, False),
    ],
)
def test_gradients_on_a_grid_that_another_program_has_changed(
    volfilter, tmp_path, change, has_table, has_frame
):
    save_dwi(tmp_path)
    with_frame_of_reference(tmp_path, "dwi.nii")
    (tmp_path / "a.nii").write_bytes(volfilter("dwi.nii", "-o", "-", text=False).stdout)
    nib.save(change(nib.load(tmp_path / "a.nii")), tmp_path / "b.nii")
    assert ("gradients of b.nii are left out" in volfilter("b.nii", "-o", "c.nii").stderr) != has_table
    assert (info(volfilter, "b.nii")["frame_of_reference"] == FRAME) == has_frame
    assert (tmp_path / "c.bvec").exists() == has_table
    if has_table:
        assert_table(shown(volfilter, "c.nii"))


def test_a_key_outlives_a_permutation(volfilter, tmp_path):
    save_nifti(tmp_path / "a.nii", voxels((7, 6, 5, 1, 3)))
    volfilter("a.nii", "--content", "vectors", "-o", "b.nii")
    nib.save(nib.load(tmp_path / "b.nii").as_reoriented([[1, 1], [2, 1], [0, 1]]), tmp_path / "c.nii")
    assert info(volfilter, "c.nii")["content"] == "vectors"


def save_tensors(folder, kind="3D-symmetric-matrix", count=6, **more):
    header = AFTER_A_LIST | {"kinds": [kind] + ["domain"] * 3} | more
    nrrd.write(str(folder / "a.nrrd"), voxels((count, 4, 4, 4), "float32"), header)


@pytest.mark.parametrize("space", ["left-posterior-superior", "right-anterior-superior"])
@pytest.mark.parametrize("kind,count", [("3D-symmetric-matrix", 6), ("covariant-vector", 3)])
def test_a_turn_becomes_a_measurement_frame(volfilter, tmp_path, space, kind, count):
    save_tensors(tmp_path, kind, count, space=space)
    assert volfilter("a.nrrd", "rotate", "90deg", "-o", "b.nrrd", "--strip-metadata").stderr == ""
    turned, header = nrrd.read(str(tmp_path / "b.nrrd"))
    assert kind in header["kinds"] and header["space"] == space
    # The frame takes the place of each voxel to where its value has gone.
    before = np.indices((4, 4, 4)).reshape(3, -1)
    after = np.rint(header["measurement frame"].T @ (before - 1.5) + 1.5).astype(int)
    assert (after != before).any()
    np.testing.assert_allclose(turned[tuple(after)], voxels((count, 4, 4, 4)).reshape(count, -1).T, atol=1e-3)


def test_a_turn_that_cannot_be_recorded(volfilter, tmp_path):
    save_tensors(tmp_path)
    save_with(tmp_path / "a.nii", voxels((4, 4, 4, 1, 6), "float32"), intent=1005, affine=OBLIQUE)
    for source, output in [("a.nrrd", "b.mha"), ("a.nii", "b.zarr"), ("a.nii", "b.nrrd"), ("a.nii", "b.nii")]:
        assert "not turned" in volfilter(source, "flip", "x", "-o", output).stderr
    assert nib.load(tmp_path / "b.nii").header["intent_code"] == 1007
    assert volfilter("a.nii", "reorient", "LPS", "-o", "b.nii").stderr == ""
    assert nib.load(tmp_path / "b.nii").header["intent_code"] == 1005

    volfilter("a.nrrd", "flip", "x", "-o", "b.nrrd")
    assert "measurement frame" in volfilter("b.nrrd", "-o", "b.nii").stderr
    save_with(tmp_path / "f.nii", np.zeros((4, 4, 4, 1, 3), "float32"), intent=1006, affine=LPS)
    for kind, count, steps in [("3D-symmetric-matrix", 6, "warp f.nii"), ("2D-matrix", 4, "flip x")]:
        save_tensors(tmp_path, kind, count)
        assert "not turned" in volfilter("a.nrrd", *steps.split(), "-o", "b.nrrd").stderr
        assert kind not in nrrd.read_header(str(tmp_path / "b.nrrd"))["kinds"]


@pytest.mark.parametrize("name", ["b.nii", "b.zarr", "b.mha"])
def test_segments_that_come_to_share_a_name(volfilter, tmp_path, name):
    for value, warns in [(2, False), (1, True)]:
        header = AFTER_A_LIST | {"kinds": ["list"] + ["domain"] * 3}
        header |= segment(0, 1, 0, "liver") | segment(1, value, 1, "tumour")
        nrrd.write(str(tmp_path / "a.seg.nrrd"), np.uint8([LABELS == 1, (LABELS > 0) * value]), header)
        assert ("'liver / tumour'" in volfilter("a.seg.nrrd", "-o", name).stderr) == warns
    assert "layers" not in volfilter("a.seg.nrrd", "--time", 1, "-o", name).stderr
    assert info(volfilter, name)["label_names"] == {"1": "tumour"}
    assert volfilter("a.seg.nrrd", "-o", "b.nrrd").stderr == ""
