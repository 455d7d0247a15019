"""Diffusion gradient tables in NRRD's keys and in FSL's files, judged by the tensors that they give."""

import nibabel as nib
import nrrd
import numpy as np
import pytest
from conftest import contents
from flat_support import LPS, OBLIQUE, info, save_nifti, voxels
from scipy.spatial.transform import Rotation

DIRECTIONS = np.vstack([np.zeros(3), Rotation.random(7, random_state=1).apply([1, 0, 0])])  # in RAS
B_VALUES = np.array([0, 1000, 1000, 1000, 1000, 2000, 2000, 500])


def fsl_axes(affine):
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return axes * [-np.sign(np.linalg.det(axes)), 1, 1]


def save_dwi(folder, affine=OBLIQUE, stem="dwi", ending=".nii"):
    save_nifti(folder / (stem + ending), voxels((7, 6, 5, 8)), affine)
    np.savetxt(folder / f"{stem}.bval", B_VALUES[None])
    np.savetxt(folder / f"{stem}.bvec", fsl_axes(affine).T @ DIRECTIONS.T)


def table_of(path):
    """B-values, and directions in RAS, by each format's own convention."""
    if path.suffix == ".nrrd":
        header = nrrd.read_header(str(path))
        stored = np.array([header[key].split() for key in sorted(header) if "DWMRI_gradient" in key], float)
        lengths = np.linalg.norm(stored, axis=1)
        to_ras = LPS[:3, :3] if header["space"].startswith("left-post") else np.eye(3)
        directions = stored @ header["measurement frame"] @ to_ras / np.maximum(lengths, 1e-30)[:, None]
        return float(header["DWMRI_b-value"]) * lengths**2, directions
    stem = str(path).partition(".nii")[0]
    bvec = np.loadtxt(stem + ".bvec").reshape(3, -1)
    return np.loadtxt(stem + ".bval", ndmin=1), (fsl_axes(nib.load(path).affine) @ bvec).T


def shown(volfilter, *words):
    table = info(volfilter, *words)["gradients"]
    return [row["b_value"] for row in table], [row["direction"] for row in table]


def assert_table(found, b_values=B_VALUES, directions=DIRECTIONS):
    np.testing.assert_allclose(found[0], b_values, rtol=1e-6)
    np.testing.assert_allclose(found[1], directions, atol=1e-6)


@pytest.mark.parametrize("affine", [OBLIQUE, OBLIQUE @ np.diag([1, -1, 1, 1])])
def test_tables_survive_conversion(volfilter, tmp_path, affine):
    save_dwi(tmp_path, affine)
    assert_table(shown(volfilter, "dwi.nii"))
    volfilter("dwi.nii", "-o", "a.nrrd")
    assert_table(table_of(tmp_path / "a.nrrd"))
    volfilter("a.nrrd", "-o", "b.mha", "--strip-metadata")
    volfilter("b.mha", "-o", "c.nii.gz")
    assert_table(table_of(tmp_path / "c.nii.gz"))
    assert not nib.load(tmp_path / "c.nii.gz").header.extensions
    for name in ["one.nrrd", "one.nii"]:
        volfilter("a.nrrd", "--time", 5, "-o", name)
        assert_table(table_of(tmp_path / name), B_VALUES[5:6], DIRECTIONS[5:6])
        assert_table(shown(volfilter, name), B_VALUES[5:6], DIRECTIONS[5:6])


def test_a_table_goes_through_a_pipe(volfilter, tmp_path):
    save_dwi(tmp_path)
    piped = volfilter("dwi.nii", "-o", "-", text=False).stdout
    volfilter("-", "-o", "b.nii", input=piped, text=False)
    assert_table(table_of(tmp_path / "b.nii"))
    assert set(contents(tmp_path)) == {
        f"{stem}.{end}" for stem in ("dwi", "b") for end in ("nii", "bval", "bvec")
    }


@pytest.mark.parametrize(
    "style", [dict(delimiter="\t", newline="\r\n"), dict(delimiter=", ", header="x y z"), dict(newline="\r")]
)
def test_fsl_files_as_people_save_them(volfilter, tmp_path, style):
    save_dwi(tmp_path)
    columns = np.loadtxt(tmp_path / "dwi.bvec").T
    columns[0] = np.nan
    np.savetxt(tmp_path / "dwi.bvec", columns, **style)
    np.savetxt(tmp_path / "dwi.bval", B_VALUES, **style)
    assert_table(shown(volfilter, "dwi.nii"))


@pytest.mark.parametrize(
    "bval,bvec,cause",
    [
        ("0 1000", "0 1\n0 0\n0 0", "8 time points"),
        ("0 " * 8, "0 1\n0 0\n0 0", "3 numbers for each"),
        ("0 b", "", "not a number"),
    ],
)
def test_a_table_that_does_not_fit(volfilter, tmp_path, bval, bvec, cause):
    save_dwi(tmp_path)
    (tmp_path / "dwi.bval").write_text(bval)
    (tmp_path / "dwi.bvec").write_text(bvec)
    error = volfilter("dwi.nii", "-o", "b.nii", status=1).stderr
    assert cause in error and "--lenient" in error
    assert cause in volfilter("dwi.nii", "-o", "b.nii", "--lenient").stderr
    assert not (tmp_path / "b.bval").exists()


@pytest.mark.parametrize("kind", ["list", "vector"])
@pytest.mark.parametrize("matrices", [False, True])
def test_nrrd_keys(volfilter, tmp_path, kind, matrices):
    frame = Rotation.from_euler("xz", [20, 50], degrees=True).as_matrix()
    stored = (DIRECTIONS * np.sqrt(B_VALUES / 2000)[:, None]) @ LPS[:3, :3] @ frame * 3
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), np.eye(3)]),
        "kinds": [kind, "domain", "domain", "domain"],
        "measurement frame": frame.T,
        "modality": "DWMRI",
        "DWMRI_b-value": "2000",
        "DWMRI_NEX_0000": "2",
    }
    for place, gradient in zip([0, *range(2, 9)], stored, strict=True):
        numbers = np.outer(gradient, gradient)[np.triu_indices(3)] if matrices else gradient
        header[f"DWMRI_{'B-matrix' if matrices else 'gradient'}_{place:04}"] = " ".join(map(str, numbers))
    nrrd.write(str(tmp_path / "a.nrrd"), voxels((9, 4, 4, 4)), header)
    volfilter("a.nrrd", "-o", "b.nii")
    assert nib.load(tmp_path / "b.nii").shape == (4, 4, 4, 9)
    b_values, directions = table_of(tmp_path / "b.nii")
    directions = directions[1:] * (np.sign((directions[1:] * DIRECTIONS).sum(1))[:, None] if matrices else 1)
    assert b_values[0] == 0
    assert_table((b_values[1:], directions))

    nrrd.write(str(tmp_path / "a.nrrd"), voxels((3, 4, 4, 4)), header)
    assert "no gradient table" in volfilter("a.nrrd", "-o", "b.nrrd").stderr
    assert b"DWMRI" not in (tmp_path / "b.nrrd").read_bytes()


def test_whose_files_they_are(volfilter, tmp_path):
    save_dwi(tmp_path)
    save_nifti(tmp_path / "plain.nii", voxels())
    for _ in range(2):
        volfilter("dwi.nii", "-o", "b.nii.gz")
    before = contents(tmp_path)
    for line in [
        "dwi.nii flip x -o dwi.nii.gz",
        "dwi.nii flip x -o b.nii",
        "plain.nii -o b.hdr",
        "dwi.nii -o plain.nii.gz",
    ]:
        assert "--force" in volfilter(*line.split(), status=2).stderr
    (tmp_path / "cut.nii").write_bytes(before["plain.nii"][:-9])
    volfilter("cut.nii", "-o", "b.nii.gz", status=1)
    assert contents(tmp_path).items() >= before.items()
    volfilter("plain.nii", "-o", "b.nii.gz")
    assert not list(tmp_path.glob("b.bv*"))


@pytest.mark.parametrize(
    "line", ["dwi.nii -o dwi.nii.gz", "dwi.nii crop 1:5,:,: -o dwi.hdr --strip-metadata"]
)
@pytest.mark.parametrize("half", [False, True])
def test_files_that_are_right_stay_untouched(volfilter, tmp_path, line, half):
    save_dwi(tmp_path)
    if half:
        (tmp_path / "dwi.bvec").unlink()
    before = contents(tmp_path)
    for _ in range(2):
        volfilter(*line.split())
    assert contents(tmp_path).items() > before.items()


@pytest.mark.parametrize("steps", ["flip x", "project t --mode mean", "threshold 5"])
@pytest.mark.parametrize("options", [[], ["--force"], ["--strip-metadata"]])
def test_outputs_of_one_stem_with_two_tables(volfilter, tmp_path, steps, options):
    save_dwi(tmp_path)
    error = volfilter(
        "dwi.nii", "save", "b.nii", *steps.split(), "-o", "./b.nii.gz", *options, status=2
    ).stderr
    assert "b.bv" in error and not list(tmp_path.glob("b.*"))


def test_outputs_of_one_stem_with_one_table(volfilter, tmp_path):
    save_dwi(tmp_path)
    for _ in range(2):
        volfilter("dwi.nii", "save", "b.nii", "crop", "1:5,:,:", "-o", "b.nii.gz")
        for name in ["b.nii", "b.nii.gz"]:
            assert_table(table_of(tmp_path / name))


def principal_axis(path):
    """Of the tensor of the mean signal in a ball about the centre, which no turn moves."""
    image = nib.load(path)
    centred = (
        np.indices(image.shape[:3]).T - (np.array(image.shape[:3]) - 1) / 2
    ) * image.header.get_zooms()[:3]
    signal = image.get_fdata()[(np.linalg.norm(centred, axis=-1) < 20).T].mean(0)
    b_values, directions = table_of(path)
    directions = directions / np.maximum(np.linalg.norm(directions, axis=1), 1e-30)[:, None]
    design = [[1, *(-b * np.outer(g, g)).ravel()] for b, g in zip(b_values, directions, strict=True)]
    tensor = np.linalg.lstsq(design, np.log(signal), rcond=None)[0][1:].reshape(3, 3)
    return np.linalg.eigh(tensor)[1][:, -1]


@pytest.mark.parametrize("real", [False, True])
def test_a_tensor_keeps_its_way_in_the_world(volfilter, tmp_path, request, real):
    if real:
        path = request.getfixturevalue("data") / "scanners/dwi_canon.ref.nii.gz"
    else:
        save_dwi(tmp_path)
        path = tmp_path / "dwi.nii"
        signal = 1000 * np.exp(-B_VALUES * (3e-4 + 1e-3 * (DIRECTIONS @ [0.48, 0.6, 0.64]) ** 2))
        save_nifti(path, np.tile(signal, (7, 6, 5, 1)).astype("int16"))
    axis = principal_axis(path)

    def assert_turned(matrix, *steps):
        volfilter(path, *steps, "-o", "b.nii")
        assert abs(principal_axis(tmp_path / "b.nii") @ matrix @ axis) > np.cos(np.radians(0.2))

    for letters in ["RAS", "LAS", "SPL", "AIR"]:
        assert_turned(np.eye(3), "reorient", letters)
    grid = fsl_axes(nib.load(path).affine)
    assert_turned(grid @ np.diag([1, -1, 1]) @ grid.T, "flip", "y")
    # The others sample anew, so the table is judged by itself.
    b_values, directions = table_of(path)
    directions /= np.maximum(np.linalg.norm(directions, axis=1), 1e-30)[:, None]
    turn = Rotation.from_euler("xy", [25, 40], degrees=True).as_matrix()
    np.savetxt(tmp_path / "turn.txt", nib.affines.from_matvec(turn))
    volfilter(path, "transform", "turn.txt", "--convention", "ras", "-o", "b.nrrd")
    assert_table(table_of(tmp_path / "b.nrrd"), b_values, directions @ turn)


def test_gradients_turn_as_the_contents_do(volfilter, tmp_path):
    array = np.zeros((9, 9, 9, 1), "int16")
    array[7, 5, 6] = 100
    affine = nib.affines.from_matvec(np.eye(3)[[1, 0, 2]], [-4, -4, -4])
    save_nifti(tmp_path / "a.nii", array, affine)
    (tmp_path / "a.bval").write_text("1000")
    np.savetxt(tmp_path / "a.bvec", np.array([3, 1, 2]) / 14**0.5)
    volfilter("a.nii", "rotate", "90deg", "-o", "b.nii")
    image = nib.load(tmp_path / "b.nii")
    dot = nib.affines.apply_affine(image.affine, np.argwhere(image.get_fdata() > 50)[:, :3])
    assert not np.allclose(dot, [1, 3, 2])
    assert_table(table_of(tmp_path / "b.nii"), [1000], dot / 14**0.5)
