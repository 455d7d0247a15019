"""label-stats --shape and --percentiles against scikit-image, NumPy and IBSI's reference values."""

import csv
import json
import re

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage, spatial
from skimage import measure

GRIDS = {
    "anisotropic": np.diag([0.5, 0.75, 2.5]),
    "oblique and mirrored": np.array([[0, -1.5, 0], [0.75, 0, -2], [1, 0, 1.5]]),
    "sheared": np.array([[1, 0, 0.25], [0, 1, 0.75], [0, 0, 2]]),
}


def save(path, values, axes=GRIDS["anisotropic"]):
    nib.save(nib.Nifti1Image(values, nib.affines.from_matvec(axes, [3, -20, 7]), dtype=values.dtype), path)
    return values


def table(volfilter, *words):
    return json.loads(volfilter(*words, "--json").stdout)


def least_memory(volfilter, *words):
    return re.search(r"at least --memory (\S+)", volfilter(*words, "--memory", "1KiB", status=1).stderr)[1]


def touching_labels(shape):
    """Smooth ones that meet each other and the border, one of noise, and a single voxel."""
    rng = np.random.default_rng(0)
    labels = ndimage.gaussian_filter(rng.normal(size=(5, *shape)), (0, 4, 4, 4)).argmax(0).astype(np.uint16)
    labels[:12, :12, :12] = 300 * (rng.random(labels[:12, :12, :12].shape) > 0.5)
    labels[-1, -1, -1] = 7
    return labels


def shape_of(mask, axes):
    points, faces, *_ = measure.marching_cubes(np.pad(mask, 1).astype(np.float32), 0.5, method="lorensen")
    points = points.astype(np.float64) @ axes.T
    area, volume = measure.mesh_surface_area(points, faces), abs(np.linalg.det(points[faces]).sum()) / 6
    centres = np.argwhere(mask) @ axes.T
    spread = np.linalg.eigvalsh(np.cov(centres.T)) if len(centres) > 1 else np.zeros(3)
    least, minor, major = 4 * np.sqrt(np.where(spread > 1e-9, spread, 0))
    return {
        "mesh_volume_mm3": volume,
        "surface_mm2": area,
        "sphericity": (36 * np.pi * volume**2) ** (1 / 3) / area,
        "diameter_mm": spatial.distance.pdist(points[spatial.ConvexHull(points).vertices]).max(),
        "major_axis_mm": major,
        "minor_axis_mm": minor,
        "least_axis_mm": least,
        "elongation": minor / major if major else np.nan,
        "flatness": least / major if major else np.nan,
    }


def assert_shapes(rows, labels, axes, tolerance=1e-9):
    boxes = ndimage.find_objects(labels)
    for row in rows:
        expected = shape_of(labels[boxes[row["label"] - 1]] == row["label"], axes)
        found = {key: np.nan if row[key] is None else row[key] for key in expected}
        assert found == pytest.approx(expected, rel=tolerance, nan_ok=True), row["label"]


@pytest.mark.parametrize(
    ("grid", "shape"),
    [
        ("anisotropic", (42, 37, 29)),
        ("oblique and mirrored", (30, 28, 22)),
        ("sheared", (23, 35, 14)),
        ("oblique and mirrored", (50, 41, 1)),
        ("anisotropic", (1, 1, 1)),
    ],
)
def test_shapes_equal_scikit_images(volfilter, tmp_path, grid, shape):
    labels = save(tmp_path / "in.nii", touching_labels(shape), GRIDS[grid])
    words = ["in.nii", "label-stats", "--shape"]
    rows = table(volfilter, *words)
    assert [row["label"] for row in rows] == np.unique(labels[labels > 0]).tolist()
    # One case of a cell has triangles in two mirror images, whose areas differ only under shear. We take
    # their mean, and scikit-image either.
    assert_shapes(rows, labels, GRIDS[grid], 1e-3 if grid == "sheared" else 1e-9)
    assert table(volfilter, *words, "--memory", least_memory(volfilter, *words)) == rows


def test_a_shape_is_the_same_however_its_sheared_grid_is_stored(volfilter, tmp_path):
    labels = save(tmp_path / "a.nii", touching_labels((20, 18, 15)), GRIDS["sheared"])
    save(tmp_path / "b.nii", labels[::-1].transpose(2, 0, 1), (GRIDS["sheared"] * [-1, 1, 1])[:, [2, 0, 1]])
    a, b = (table(volfilter, name, "label-stats", "--shape") for name in ("a.nii", "b.nii"))
    for column in ("mesh_volume_mm3", "surface_mm2", "diameter_mm", "least_axis_mm"):
        assert [row[column] for row in a] == pytest.approx([row[column] for row in b], rel=1e-9)


def test_a_ball_has_its_known_shape_and_the_axes_of_regionprops(volfilter, tmp_path):
    x, y, z = np.ogrid[-45:46, -45:46, -45:46]
    ball = save(tmp_path / "in.nii", (x**2 + y**2 + z**2 <= 40.3**2).astype(np.uint16), np.eye(3) / 1024)
    (row,) = table(volfilter, "in.nii", "label-stats", "--shape", "--unit", "vox")
    assert row["mesh_volume_vox"] == pytest.approx(4 / 3 * np.pi * 40.3**3, rel=0.002)
    assert row["diameter_vox"] == pytest.approx(shape_of(ball, np.eye(3))["diameter_mm"], rel=1e-12)
    (region,) = measure.regionprops(ball)
    # Its axes are those of the solid ellipsoid, and its variances divide by the count.
    as_ibsi = np.sqrt(16 / 20 * region.area / (region.area - 1))
    assert row["major_axis_vox"] == pytest.approx(region.axis_major_length * as_ibsi, rel=1e-9)
    (small,) = table(volfilter, "in.nii", "label-stats", "--shape", "--unit", "um")
    assert small["surface_um2"] == pytest.approx(row["surface_vox"] * (1000 / 1024) ** 2, rel=1e-9)
    assert small["sphericity"] == pytest.approx(row["sphericity"], rel=1e-9)


def test_many_small_objects_pass_through_little_memory(volfilter, tmp_path):
    x, y, z = np.ogrid[:48, :48, :48]
    blocks = 1 + x // 3 + 16 * (y // 3 + 16 * (z // 3))
    is_kept = np.random.default_rng(1).random(blocks.shape) > 0.3
    labels = save(tmp_path / "in.nii", (blocks * is_kept).astype(np.uint16))
    rows = table(volfilter, "in.nii", "label-stats", "--shape")
    assert len(rows) == 16**3
    assert_shapes(rows[::97], labels, GRIDS["anisotropic"])
    assert table(volfilter, "in.nii", "label-stats", "--shape", "--memory", "512KiB") == rows


@pytest.mark.parametrize("kind", [np.int16, np.float32, np.float64])
def test_percentiles_equal_numpys_in_each_frame(volfilter, tmp_path, kind):
    labels = save(tmp_path / "labels.nii", touching_labels((30, 28, 22)))
    values = np.random.default_rng(2).normal(0, 40, (*labels.shape, 2)).astype(kind)
    if kind != np.int16:
        values[::3, 5] = values[-1, -1, -1, 0] = np.nan
    save(tmp_path / "values.nii", values)
    percents = [50, 0, 2.5, 99.9, 100]
    words = ["labels.nii", "label-stats", "--intensity", "values.nii", "--shape"]
    words += ["--percentiles", ",".join(map(str, percents))]
    rows = table(volfilter, *words)
    assert len(rows) == 2 * 6
    for row in rows:
        own = values[labels == row["label"], row["time"]].astype(np.float64)
        own = own[~np.isnan(own)]
        expected = np.percentile(own, percents).tolist() if own.size else [None] * len(percents)
        assert [row[f"p{percent}"] for percent in percents] == expected
    assert [row["surface_mm2"] for row in rows[:6]] == [row["surface_mm2"] for row in rows[6:]]
    assert table(volfilter, *words, "--memory", least_memory(volfilter, *words)) == rows


def test_labels_of_64_bits_keep_their_own_shapes_and_names(volfilter, tmp_path):
    labels = save(tmp_path / "narrow.nii", touching_labels((20, 18, 15)))
    save(tmp_path / "wide.nii", np.where(labels > 0, labels + np.uint64(2**63), np.uint64(0)))
    (tmp_path / "names.txt").write_text(f"{2**63 + 7} Speck\n")
    narrow = table(volfilter, "narrow.nii", "label-stats", "--shape")
    assert table(volfilter, "wide.nii", "label-stats", "--shape", "--names", "names.txt") == [
        row | {"label": row["label"] + 2**63, "name": "Speck" * (row["label"] == 7)} for row in narrow
    ]


def test_percentiles_need_intensities(volfilter, tmp_path):
    save(tmp_path / "in.nii", np.ones((3, 3, 3), np.uint16))
    assert "--intensity" in volfilter("in.nii", "label-stats", "--percentiles", "50", status=2).stderr


def test_the_phantom_of_ibsi_is_within_its_tolerances(volfilter, data):
    features = {
        "Volume (mesh)": "mesh_volume_mm3",
        "Surface area (mesh)": "surface_mm2",
        "Sphericity": "sphericity",
        "Maximum 3D diameter": "diameter_mm",
        "Major axis length": "major_axis_mm",
        "Minor axis length": "minor_axis_mm",
        "Least axis length": "least_axis_mm",
        "Elongation": "elongation",
        "Flatness": "flatness",
    }
    (row,) = table(volfilter, data / "ibsi/mask.nii.gz", "label-stats", "--shape")
    lines = (data / "ibsi/reference_values.csv").read_text(encoding="utf-8").splitlines()
    known = {line[1]: line[3:5] for line in csv.reader(lines)}
    for feature, column in features.items():
        value, tolerance = map(float, known[feature])
        assert row[column] == pytest.approx(value, abs=tolerance), feature


def test_the_regions_of_an_atlas(volfilter, data):
    image = nib.load(data / "real/labels_allen_atlas.nii.gz")
    rows = table(volfilter, image.get_filename(), "label-stats", "--shape")
    small = [row for row in rows if row["voxels"] < 20000]
    assert_shapes(small[::12], np.asarray(image.dataobj), image.affine[:3, :3])
