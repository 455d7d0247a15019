"""The surfaces of `mesh`, beside VTK's and scikit-image's, and beside what is known of them."""

import nibabel as nib
import numpy as np
import pytest
import trimesh
from flat_support import OBLIQUE, save_nifti
from label_support import patches, save_labels
from mesh_support import as_trimesh, assert_sound, flying_edges, read_with_vtk, surfaces_in
from scipy import ndimage, spatial
from skimage import measure

MIRRORED = OBLIQUE @ np.diag([-1, 1, 1, 1])


@pytest.fixture
def iso(volfilter, tmp_path):
    def surface(array, level, *words, affine=None):
        save_nifti(tmp_path / "in.nii", array, np.eye(4) if affine is None else affine)
        volfilter("in.nii", "mesh", "out.vtp", "--iso", level, *words)
        return as_trimesh(*read_with_vtk(tmp_path / "out.vtp"))

    return surface


@pytest.fixture
def each(volfilter, tmp_path):
    def surfaces(array, *words, steps=None, marked=True):
        save_labels(tmp_path / "in.nii", array, steps, marked)
        volfilter("in.nii", "mesh", "out.vtp", *words)
        return surfaces_in(tmp_path / "out.vtp")

    return surfaces


def clouds(shape, dtype="int16", sigma=1.5):
    smooth = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=shape), sigma)
    return np.pad(100 + 40 * smooth / smooth.std(), 1, constant_values=-100).astype(dtype)


def assert_as_flying_edges(mesh, array, level):
    """They may differ by the step that keeps a vertex off a voxel at the level."""
    theirs = flying_edges(array, level)
    assert (len(mesh.vertices), len(mesh.faces)) == (len(theirs.vertices), len(theirs.faces))
    assert spatial.KDTree(theirs.vertices).query(mesh.vertices)[0].max() < 6e-4
    assert (mesh.area, mesh.volume) == pytest.approx((theirs.area, theirs.volume), rel=1e-3)


@pytest.mark.parametrize("dtype, level", [("int16", 110), ("int16", 90.3), ("float32", 110.1)])
def test_an_iso_surface_is_that_of_marching_cubes(iso, dtype, level):
    array = clouds((66, 30, 24), dtype)
    mesh = iso(array, level)
    assert_sound(mesh)
    assert_as_flying_edges(mesh, array, level)
    theirs = trimesh.Trimesh(*measure.marching_cubes(array, level - 1e-3)[:2], process=False)
    assert (mesh.area, mesh.volume) == pytest.approx((theirs.area, abs(theirs.volume)), rel=3e-3)


@pytest.mark.parametrize("shape", [(30, 14, 12), (31, 5, 4), (32, 5, 4), (33, 4, 5), (64, 3, 3), (9, 8, 1)])
def test_noise_gives_manifolds_that_face_outward(iso, each, shape):
    random = np.random.default_rng(shape)
    noise = random.integers(0, 5, shape).astype("int16")
    for rounds in (0, 3):
        assert_sound(iso(noise, 2, "--smooth", rounds, affine=MIRRORED))
    labels = np.where(random.random(shape) < 0.6, 1, noise).astype("uint8")
    for rounds, tolerance in ((0, 2e-3), (6, 0.05)):
        surfaces = each(labels, "--smooth", rounds, steps=MIRRORED[:3, :3])
        assert list(surfaces) == [1, 2, 3, 4]
        for label, mesh in surfaces.items():
            assert_sound(mesh)
            voxels = np.sum(labels == label) * np.linalg.det(OBLIQUE)
            assert mesh.volume == pytest.approx(voxels, rel=tolerance)


def test_a_surface_is_closed_at_the_border_and_around_what_is_no_number(iso):
    array = np.full((5, 4, 3), 3e38, "float32")
    assert iso(array, 1).bounds.tolist() == [[-0.5] * 3, [4.5, 3.5, 2.5]]
    array[:] = -3e38
    array[1, 1:3, 1], array[2, 1:3, 1], array[0, 1:3, 1] = 3e38, np.inf, np.nan
    array[3, 1, 1] = -np.inf
    mesh = iso(array, 0)
    assert_sound(mesh)
    np.testing.assert_allclose(mesh.bounds, [[0.5, 0.5, 0.5], [2.5, 2.5, 1.5]], atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("level", [0.1, 0.7])
def test_a_level_encloses_what_threshold_marks(iso, dtype, level):
    """As float32, 0.1 is rounded up and 0.7 down."""
    array = np.zeros((9, 4, 4), dtype)
    array[1:3, 1:3, 1:3] = level
    array[5:8, 1:3, 1:3] = np.nextafter(array.max(), array.min())
    mesh = iso(array, level)
    assert_sound(mesh)
    np.testing.assert_allclose(mesh.bounds, [[1, 1, 1], [2, 2, 2]], atol=1e-3)


def small_and_thin_labels():
    labels = np.zeros((72, 52, 24), "uint8")
    x, y, z = np.indices(labels.shape)
    labels[2, 2, 2], labels[5:7, 2:4, 2:4], labels[10:13, 2:5, 2:5] = 1, 2, 3
    labels[16:40, 2, 2], labels[2:20, 8:20, 2] = 4, 5
    labels[(x - 30) ** 2 + (y - 12) ** 2 + (z - 6) ** 2 <= 5] = 6
    labels[(x - 58) ** 2 + (y - 14) ** 2 + (z - 12) ** 2 <= 100] = 7
    labels[2:12, 30:40, 2:12], labels[12:22, 30:40, 2:12] = 8, 9
    labels[11, 34, 6], labels[12, 36:38, 4:6], labels[6, 35, 12] = 10, 11, 12
    ball = (x - 40) ** 2 + (y - 40) ** 2 + (z - 10) ** 2 <= 50
    labels[ball] = (14 + np.sign(x + y + z - 90))[ball]
    return labels


def test_smoothing_rounds_labels_and_shrinks_none(each):
    labels = small_and_thin_labels()
    surfaces = each(labels)
    for label, mesh in surfaces.items():
        assert_sound(mesh)
        assert mesh.volume == pytest.approx(np.sum(labels == label), rel=0.025), label
    smooth, raw = (
        np.linalg.norm(ball.vertices - [58, 14, 12], axis=1)
        for ball in (surfaces[7], each(labels, "--smooth", 0)[7])
    )
    assert smooth.std() < raw.std() / 3
    assert surfaces[7].area == pytest.approx(4 * np.pi * 100, rel=0.02)


def test_slanting_junctions_and_rims_leave_no_flat_triangle(each):
    x, y, z = np.indices((24, 24, 12))
    labels = np.where(z < 5, 1 + (x + y < 20), 3 * ((z == 8) & (abs(x - 12) + abs(y - 12) < 10)))
    for mesh in each(labels.astype("uint8")).values():
        assert mesh.area_faces.min() > 0.01


def test_smoothing_shrinks_no_iso_surface(iso):
    for array in (clouds((30, 20, 20)), np.pad(np.full((9, 2, 2), 200, "int16"), 2)):
        raw, smooth = iso(array, 100), iso(array, 100, "--smooth", 10)
        assert smooth.volume == pytest.approx(raw.volume, rel=0.02)
        assert smooth.area < raw.area


def test_walls_stay_shared(each):
    """No label meets itself only along an edge here, where its surface would have to part."""
    x, y, z = np.indices((30, 24, 20))
    labels = np.where(2 * x + y < 40, 1, np.where(z < 9, 2, 3)).astype("uint8")
    surfaces = each(labels)
    assert sum(mesh.volume for mesh in surfaces.values()) == pytest.approx(labels.size, rel=1e-6)
    corners = np.concatenate([mesh.triangles for mesh in surfaces.values()])
    numbers = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)[1].reshape(-1, 3)
    uses = np.unique(np.sort(numbers, axis=1), axis=0, return_counts=True)[1]
    assert np.sum(uses == 2) == 2 * sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(3))


@pytest.mark.parametrize(
    "words", ["out.stl --iso 100", "out.ply --iso 100 --smooth 2", "out.glb --smooth 2", "out.obj --smooth 0"]
)
def test_the_bytes_are_the_same_in_any_memory(volfilter, tmp_path, words):
    """The meshes are large enough to be smoothed and sorted in several slabs."""
    array = clouds((126, 110, 96), sigma=2)
    if "--iso" in words:
        save_nifti(tmp_path / "in.nii.gz", array)
    else:
        save_labels(tmp_path / "in.nii.gz", (array // 45).clip(0).astype("uint8"))
    file = tmp_path / words.split()[0]
    volfilter("in.nii.gz", "mesh", *words.split())
    ample = file.read_bytes()
    volfilter("in.nii.gz", "-o", "in.nii")
    budget = f"{(tmp_path / 'in.nii').stat().st_size // 16 // 1024}KiB"
    volfilter("in.nii", "mesh", *words.split(), "--memory", budget, env={"POCL_MAX_PTHREAD_COUNT": "1"})
    assert file.read_bytes() == ample


def test_unmarked_labels_masks_and_other_types(each, volfilter, tmp_path):
    labels = patches(np.random.default_rng(1), (8, 8, 6), [3, 50], "uint8").repeat(6, 0)
    assert list(each(labels, marked=False)) == [3, 50]
    assert list(each((labels == 3).astype("uint8") * 255, marked=False)) == [255]
    assert list(each(labels, "--content", "mask")) == [1]
    for dtype in ("int32", "float64"):
        assert list(each(np.where(labels == 3, 2**24 + 1, (labels > 0) << 24).astype(dtype))) == [
            2**24,
            2**24 + 1,
        ]
    for wrong in (-labels.astype("int32"), labels + 0.5):
        save_labels(tmp_path / "in.nii", wrong)
        assert "whole numbers" in volfilter("in.nii", "treat-as", "labels", "mesh", "no.stl", status=1).stderr


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("scan.nii mesh out.stl", 2, "Give --iso"),
        ("scan.nii mesh --iso 100", 2, "file is missing"),
        ("scan.nii mesh --iso 100 out.stl", 2, "'mesh out.stl'"),
        ("scan.nii mesh --iso 100 -o out.stl", 2, "'mesh out.stl'"),
        ("scan.nii threshold 100 -o out.stl", 2, "'mesh out.stl'"),
        ("scan.nii mesh out.vtk --iso 100", 2, "must end in .stl"),
        ("scan.nii mesh out.stl --iso 900", 1, "no surface, as no voxel is 900 or more"),
        ("scan.nii mesh out.stl --iso 40000", 1, "no surface, as no int16 reaches 40000"),
        ("scan.nii threshold 900 mesh out.stl", 1, "no surface, as every voxel is 0"),
        ("scan.nii --content labels mesh out.stl --iso 1", 2, "leave out --iso"),
        ("series.nii mesh out.stl --iso 100", 2, "--time"),
        ("far.nii mesh out.stl --iso 100", 1, "too small"),
    ],
)
def test_refusals_leave_an_earlier_file_alone(volfilter, tmp_path, line, status, cause):
    scan = clouds((20, 20, 20))
    save_nifti(tmp_path / "scan.nii", scan)
    save_nifti(tmp_path / "series.nii", np.stack([scan, scan], -1))
    save_nifti(tmp_path / "far.nii", scan, nib.affines.from_matvec(np.eye(3) * 1e-5, [900, 0, 0]))
    (tmp_path / "out.stl").write_text("earlier")
    assert cause in volfilter(*line.split(), status=status).stderr
    assert (tmp_path / "out.stl").read_text() == "earlier"


def test_a_real_tooth(iso, volfilter, tmp_path, data):
    volfilter(data / "real/tooth.nrrd", "pad", "1vox", "-o", "tooth.nii")
    array = np.asarray(nib.load(tmp_path / "tooth.nii").dataobj).copy()
    mesh = iso(array, 130)
    assert_sound(mesh)
    assert_as_flying_edges(mesh, array, 130)
