"""The files of `mesh`, as trimesh and VTK read them."""

import nrrd
import numpy as np
import pytest
import trimesh
from flat_support import OBLIQUE, save_nifti
from mesh_support import as_trimesh, assert_sound, part_of, read_with_vtk
from vtkmodules.util.numpy_support import vtk_to_numpy

NAME = 'Hépar "left" <a&b> #1 end_header \\'


def read_with_trimesh(path):
    """It merges equal positions within each object."""
    scene = trimesh.load_scene(
        path, file_type=path.suffix[1:].lower(), split_objects=True, group_material=False
    )
    return scene.dump()


@pytest.mark.parametrize("name", ["a.stl", "a.PLY", "a.obj", "a.vtp", "a.Glb"])
def test_a_ball_is_watertight_and_in_its_place(volfilter, tmp_path, name):
    affine, centre = OBLIQUE @ np.diag([1, -1, 1, 1]), np.array([9, 11, 10])
    distance = np.linalg.norm(np.indices((20, 23, 21)).T - centre, axis=-1).T
    save_nifti(tmp_path / "in.nii", np.rint(100 - 10 * distance).astype("int16"), affine)
    volfilter("in.nii", "mesh", name, "--iso", 20)
    meshes = [as_trimesh(*read_with_vtk(tmp_path / name))]
    meshes += [] if name == "a.vtp" else read_with_trimesh(tmp_path / name)
    is_lps = name == "a.stl"
    assert (b"SPACE=LPS" if is_lps else b"SPACE=RAS") in (tmp_path / name).read_bytes()[
        : 80 if is_lps else 200
    ]
    for mesh in meshes:
        assert_sound(mesh)
        assert mesh.is_watertight
        assert mesh.volume == pytest.approx(4 / 3 * np.pi * 512 * np.linalg.det(OBLIQUE), rel=0.015)
        in_ras = mesh.center_mass * ([-1, -1, 1] if is_lps else 1)
        np.testing.assert_allclose(in_ras, (affine @ [*centre, 1])[:3], atol=0.01)


@pytest.fixture
def written(volfilter, tmp_path):
    """Two labels of 120 and 80 voxels that touch. The second has a name and a colour."""
    labels = np.zeros((12, 7, 6), "uint8")
    labels[1:7, 1:6, 1:5], labels[7:11, 1:6, 1:5] = 2, 7
    header = {"space": "RAS", "space directions": np.eye(3), "encoding": "raw"}
    header |= {
        "Segment0_ID": "a",
        "Segment0_LabelValue": "7",
        "Segment0_Name": "NAME",
        "Segment0_Color": "1 0.2 0",
    }
    path = tmp_path / "in.seg.nrrd"
    nrrd.write(str(path), labels, header)
    path.write_bytes(path.read_bytes().replace(b"NAME", NAME.replace("\\", "\\\\").encode()))

    def write(name, *words):
        volfilter(path, "mesh", name, "--smooth", 0, *words)
        return tmp_path / name

    return write


def assert_both(meshes):
    assert [mesh.volume for mesh in meshes] == pytest.approx([120, 80], rel=1e-3)
    for mesh in meshes:
        assert_sound(mesh)


def test_stl_keeps_labels_apart(written):
    path = written("a.stl")
    for mesh in (*read_with_trimesh(path), as_trimesh(*read_with_vtk(path))):
        assert_sound(mesh)
        assert_both(sorted(mesh.split(), key=lambda one: -one.volume))


@pytest.mark.parametrize("name", ["a.stl", "a.ply", "a.obj", "a.glb"])
@pytest.mark.parametrize("rounds, spacing", [(0, 1), (6, 1), (6, 8e-6)])
def test_labels_that_touch_are_watertight_with_trimeshs_defaults(volfilter, tmp_path, name, rounds, spacing):
    labels = np.random.default_rng(0).integers(0, 4, (9, 8, 7)).astype("uint8").repeat(2, 0)
    save_nifti(tmp_path / "in.nii", labels, np.diag([spacing] * 3 + [1]))
    volfilter("in.nii", "--content", "labels", "mesh", name, "--smooth", rounds)
    loaded = trimesh.load(tmp_path / name)
    meshes = list(loaded.geometry.values()) if name == "a.glb" else [loaded]
    assert all(mesh.is_watertight for mesh in [*meshes, trimesh.load_mesh(tmp_path / name)])
    assert sum(mesh.volume for mesh in meshes) / spacing**3 == pytest.approx(np.sum(labels > 0), rel=0.05)


def test_ply_has_labels_and_colours_for_its_faces(written):
    path = written("a.ply")
    mesh = trimesh.load(path, process=False)
    labels = mesh.metadata["_ply_raw"]["face"]["data"]["label"]
    assert_both([part_of(mesh, labels == label) for label in (2, 7)])
    assert mesh.visual.face_colors[labels == 7][0].tolist() == [255, 51, 0, 255]
    assert as_trimesh(*read_with_vtk(path)).is_watertight
    assert f"comment label 7 {NAME.replace('_', '-')}\n".encode() in path.read_bytes()
    assert b"left" not in written("b.ply", "--strip-metadata").read_bytes()


def test_obj_has_an_object_for_each(written):
    path = written("a.obj")
    assert_both(sorted(read_with_trimesh(path), key=lambda one: -one.volume))
    assert as_trimesh(*read_with_vtk(path)).is_watertight
    objects = [line for line in path.read_text("utf-8").splitlines() if line.startswith("o ")]
    assert objects == ["o label_2", 'o Hépar_"left"_<a&b>__1_end_header__']


def test_vtp_has_a_table_of_labels(written):
    (polygons,) = read_with_vtk(written("a.vtp"))
    fields = polygons.GetFieldData()
    assert fields.GetAbstractArray("SPACE").GetValue(0) == "RAS"
    assert vtk_to_numpy(fields.GetArray("label_values")).tolist() == [2, 7]
    assert [fields.GetAbstractArray("label_names").GetValue(i) for i in range(2)] == ["label_2", NAME]
    assert vtk_to_numpy(fields.GetArray("label_colours"))[1].tolist() == [255, 51, 0]
    labels = vtk_to_numpy(polygons.GetCellData().GetArray("label"))
    assert_both([part_of(as_trimesh(polygons), labels == label) for label in (2, 7)])


def test_glb_has_a_named_mesh_for_each(written):
    path = written("a.glb")
    scene = trimesh.load_scene(path)
    assert list(scene.geometry) == ["label_2", NAME]
    assert_both(list(scene.geometry.values()))
    assert_both([as_trimesh(one) for one in read_with_vtk(path)])
    assert scene.geometry[NAME].visual.material.baseColorFactor.tolist() == [255, 8, 0, 255]  # linear
