"""Skeletons, branches and thickness of shapes whose size is known."""

import csv
import json

import numpy as np
import pytest
from flat_support import OBLIQUE, load_nibabel, save_nifti
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage.measure import euler_number
from tube_support import lathed, side_by_side, torus, tree, tubes

GRIDS = pytest.mark.parametrize("spacing", [(1, 1, 1), (1, 1, 2.5)], ids=["isotropic", "thick slices"])
CUBE = np.ones((3, 3, 3), "uint8")


def directions(random, count):
    chosen = np.array([(1, 0, 0), (0, 0, 1), (1, 1, 1), *random.normal(size=(count - 3, 3))])
    return chosen / np.linalg.norm(chosen, axis=1, keepdims=True)


def skeleton_of(volfilter, folder, array, *options, affine=None):
    save_nifti(folder / "in.nii", array, np.eye(4) if affine is None else affine)
    volfilter("in.nii", "skeletonize", *options, "-o", "out.nii")
    return load_nibabel(folder / "out.nii")[0]


def table(volfilter, *words):
    return json.loads(volfilter(*words, "--json").stdout)


def place(row, end):
    return np.array([row[f"{end}_{axis}"] for axis in "xyz"])


def tables_of_each(volfilter, folder, drawings):
    """Measures masks on one grid in one run. Each gets its rows, with their ends in its own world."""
    volume, starts = side_by_side([mask for mask, _ in drawings])
    save_nifti(folder / "in.nii", volume, np.diag(np.diag(drawings[0][1])))
    rows = table(volfilter, "in.nii", "branches")
    for (mask, affine), start in zip(drawings, starts, strict=True):
        own = [row for row in rows if start - 0.5 <= row["start_x"] < start + len(mask) - 0.5]
        shift = affine[:3, 3] - [start, 0, 0]
        yield [row | {"ends": np.array([place(row, "start"), place(row, "end")]) + shift} for row in own]


def tips_of(skeleton):
    inside = (skeleton > 0).astype("uint8")
    return np.argwhere(inside & (ndimage.convolve(inside, CUBE, mode="constant") == 2))


def topology(mask):
    padded = np.pad(mask > 0, 1)
    return ndimage.label(padded, CUBE)[1], ndimage.label(~padded)[1], euler_number(padded, 3)


@GRIDS
@pytest.mark.parametrize("flat", [False, True], ids=["round", "flat"])
def test_tubes_give_their_length_and_radius(volfilter, tmp_path, spacing, flat):
    random = np.random.default_rng(0)
    segments = [(np.zeros(3), 70 * way, radius) for radius in (3.2, 4.5, 7) for way in directions(random, 6)]
    drawings = [tubes([segment], spacing, random.random(3), flat) for segment in segments]
    for (_, end, radius), (row,) in zip(segments, tables_of_each(volfilter, tmp_path, drawings), strict=True):
        assert row["length_mm"] == pytest.approx(70, rel=0.03)
        assert row["tortuosity"] == pytest.approx(1, abs=0.02)
        assert row["start_kind"] == row["end_kind"] == "tip"
        assert np.linalg.norm(row["ends"].sum(0) - end) < 2 * max(spacing)
        # Every section of a tube along an axis has the same few voxels, which is all that there is to know.
        assert row["mean_radius_mm"] == pytest.approx(
            radius, rel=0.03 if np.all(end) else 0.15 / radius * max(spacing)
        )


@GRIDS
@pytest.mark.parametrize("flat", [False, True], ids=["round", "flat"])
def test_tubes_whose_width_varies(volfilter, tmp_path, spacing, flat):
    random = np.random.default_rng(6)
    profiles = [
        lambda way: 8 - 3 * way / 70,
        lambda way: 4 + 4 * way / 70,
        lambda way: 7 - 3 * np.exp(-(((way - 35) / 5) ** 2)),
    ]
    cases = [(way, profile) for profile in profiles for way in directions(random, 4)]
    drawings = [lathed(way, 70, profile, spacing, random.random(3), flat) for way, profile in cases]
    for (_, profile), (row,) in zip(cases, tables_of_each(volfilter, tmp_path, drawings), strict=True):
        assert row["length_mm"] == pytest.approx(70, rel=0.03)
        assert row["mean_radius_mm"] == pytest.approx(profile(np.linspace(0, 70, 500)).mean(), rel=0.03)


def test_the_border_may_cut_a_cap_or_a_tube(volfilter, tmp_path):
    end = 44 * np.array([0, 0.6, 0.8])
    mask, affine = tubes([(np.zeros(3), end, 5)], (1, 1, 1), (0.3, 0.2, 0.4))
    for cut, length in (4, 44), (16, (end[2] - affine[2, 3] - 15.5) / 0.8):
        save_nifti(tmp_path / "in.nii", mask[:, :, cut:], np.eye(4))
        (row,) = table(volfilter, "in.nii", "branches")
        assert row["length_mm"] == pytest.approx(length, rel=0.015)


def test_a_short_twig_has_its_own_radius_and_tip(volfilter, tmp_path):
    across, up, slanted = np.array([(1, 0, 0), (0, 1, 0), (0.6, 0.64, 0.48)])
    twigs = [(10, 16 * up, 2), (10, 18 * up, 2), (6, 10 * up, 2), (10, 24 * slanted, 3), (6, 17 * slanted, 2)]
    drawings = [
        tubes([(-33 * across, 33 * across, trunk), (np.zeros(3), tip, radius)], (1, 1, 1), (0.8, 0.7, 0.7))
        for trunk, tip, radius in twigs
    ]
    for (trunk, tip, radius), rows in zip(twigs, tables_of_each(volfilter, tmp_path, drawings), strict=True):
        twig, *halves = sorted(rows, key=lambda row: row["length_mm"])
        assert twig["length_mm"] == pytest.approx(np.linalg.norm(tip), abs=1)
        assert twig["mean_radius_mm"] == pytest.approx(radius, abs=0.15)
        assert np.linalg.norm(twig["ends"] - tip, axis=1).min() < 1
        assert [row["mean_radius_mm"] for row in halves] == pytest.approx([trunk] * 2, rel=0.03)


def test_a_short_bridge_has_its_own_radius_or_none(volfilter, tmp_path):
    def bridged(gap):
        across, up = np.array([(30, 0, 0), (0, 16 + gap, 0)])
        segments = [(-across, across, 8), (up - across, up + across, 8), (np.zeros(3), up, 3)]
        return tubes(segments, (1, 1, 1), (0.8, 0.7, 0.7))

    for rows in tables_of_each(volfilter, tmp_path, [bridged(5)]):
        (bridge,) = (row for row in rows if row["start_kind"] == row["end_kind"])
        assert (bridge["length_mm"], bridge["mean_radius_mm"]) == pytest.approx((21, 3), rel=0.04)
    # This one crosses a slab, so that each of its sections runs along that.
    thick = np.zeros((60, 30, 12), "uint8")
    thick[2:58, 2:20, 1:11] = 1
    thin = np.zeros_like(thick)
    thin[5:55, 6, 5] = thin[5:55, 15, 5] = thin[30, 6:15, 5] = 1
    save_nifti(tmp_path / "thin.nii", thin, np.eye(4))
    save_nifti(tmp_path / "thick.nii", thick, np.eye(4))
    rows = table(volfilter, "thin.nii", "branches", "--mask", "thick.nii")
    assert [row["mean_radius_mm"] for row in rows if row["start_kind"] == row["end_kind"]] == [None]


@GRIDS
def test_no_listed_spur_is_shorter_than_the_pruning(volfilter, tmp_path, spacing):
    noise = ndimage.gaussian_filter(np.random.default_rng(7).normal(size=(70, 70, 50)), 1.5)
    save_nifti(tmp_path / "in.nii", (noise > noise.std()).astype("uint8"), np.diag([*spacing, 1]))
    rows = table(volfilter, "in.nii", "branches", "--prune", "6mm")
    spurs = [row["length_mm"] for row in rows if row["start_kind"] != row["end_kind"]]
    assert 6 - 1e-4 < min(spurs) < 7
    assert table(volfilter, "in.nii", "skeletonize", "--prune", "6mm", "branches") == rows


@pytest.mark.parametrize(
    "dtype, values", [("float32", (1, 1)), ("float32", (2, 3)), ("float64", (1e-300, 1e-300))]
)
def test_nan_is_background(volfilter, tmp_path, dtype, values):
    bars = np.zeros((40, 14, 9), dtype)
    bars[2:38, 2:7, 2:7], bars[2:38, 7:12, 2:7] = values
    found = []
    for background in 0, np.nan:
        save_nifti(tmp_path / "in.nii", np.where(bars > 0, bars, background).astype(dtype), np.eye(4))
        steps = (
            "thickness save wide.nii use @input skeletonize save thin.nii use @input branches --mask @input"
        )
        rows = table(volfilter, "in.nii", *steps.split())
        found.append(
            [rows, *(load_nibabel(tmp_path / name)[0].tolist() for name in ("wide.nii", "thin.nii"))]
        )
    assert found[0] == found[1]
    assert len(rows) == len(set(values))


@GRIDS
def test_a_torus_is_one_loop(volfilter, tmp_path, spacing):
    random = np.random.default_rng(1)
    cases = [(*radii, axis) for radii in [(13, 4), (22, 3)] for axis in directions(random, 5)]
    drawings = [torus(*case, spacing, random.random(3)) for case in cases]
    for (major, minor, _), (row,) in zip(cases, tables_of_each(volfilter, tmp_path, drawings), strict=True):
        assert row["length_mm"] == pytest.approx(2 * np.pi * major, rel=0.01)
        assert row["mean_radius_mm"] == pytest.approx(minor, rel=0.03)
        assert (row["start_kind"], row["end_kind"], row["tortuosity"]) == ("loop", "loop", None)


@GRIDS
def test_a_tree_gives_each_branch(volfilter, tmp_path, spacing):
    random = np.random.default_rng(2)
    trees = [tree(Rotation.random(random_state=random).as_matrix(), angle) for angle in (30, 40, 55)]
    drawings = [tubes(segments, spacing, random.random(3)) for segments in trees]
    for segments, rows in zip(trees, tables_of_each(volfilter, tmp_path, drawings), strict=True):
        junctions = [row[f"{end}_junction"] for row in rows for end in ("start", "end")]
        assert np.unique(junctions, return_counts=True)[1].tolist() == [5, 3, 3, 3]
        for start, end, radius in segments:
            row = min(rows, key=lambda row: np.linalg.norm(row["ends"].sum(0) - start - end))  # noqa: B023
            assert row["length_mm"] == pytest.approx(np.linalg.norm(end - start), rel=0.03)
            assert row["mean_radius_mm"] == pytest.approx(radius, rel=0.03)


def test_a_crossing_is_one_junction(volfilter, tmp_path):
    arms = [np.array(way) / np.linalg.norm(way) * 30 for way in [(1, 0.2, 0.1), (0.1, 1, 0.4)]]
    drawing = tubes([(-arm, arm, 3.5) for arm in arms], (1, 1, 1), (0.3, 0.6, 0.1))
    (rows,) = tables_of_each(volfilter, tmp_path, [drawing])
    assert [row["start_junction"] + row["end_junction"] for row in rows] == [1, 1, 1, 1]
    assert [row["length_mm"] for row in rows] == pytest.approx([30] * 4, rel=0.03)


@GRIDS
def test_the_skeleton_of_a_tube_lies_on_its_axis(volfilter, tmp_path, spacing):
    for way in directions(np.random.default_rng(3), 5):
        mask, affine = tubes([(np.zeros(3), 50 * way, 6)], spacing, (0.2, 0.7, 0.4))
        skeleton = skeleton_of(volfilter, tmp_path, mask, affine=affine)
        points = np.argwhere(skeleton) * spacing + affine[:3, 3]
        assert len(tips_of(skeleton)) == 2
        assert np.linalg.norm(np.cross(points, way), axis=1).mean() < max(spacing)
        assert np.ptp(points @ way) > 50 - 2 * 6  # each tip is within a radius of its end


def test_the_long_way_is_that_in_millimetres(volfilter, tmp_path):
    block = np.pad(np.ones((21, 21, 15), "uint8"), 1)
    voxels = np.argwhere(skeleton_of(volfilter, tmp_path, block, affine=np.diag([1, 1, 3, 1])))
    assert np.all(voxels[:, :2] == 11)
    assert len(voxels) >= 7


def test_no_object_is_erased(volfilter, tmp_path):
    mask = np.zeros((40, 30, 12), "uint8")
    mask[2:4, 2:4, 2:4] = mask[6:36, 6:10, 4:8] = mask[10:30, 14:16, 2:4] = mask[:, 26:, 8:] = 255
    mask[0, 20, 0] = mask[31:33, 20, 5] = 255
    skeleton = skeleton_of(volfilter, tmp_path, mask, "--prune", "1000mm")
    assert topology(skeleton) == topology(mask)
    assert set(skeleton.ravel()) == {0, 255}
    assert np.count_nonzero(skeleton[6:36, 6:10]) >= 26
    assert len(table(volfilter, "in.nii", "branches")) == 6


def test_pruning_takes_spurs_and_shortens_nothing(volfilter, tmp_path):
    lines = np.zeros((50, 30, 1), "uint8")
    lines[2:40, 10] = lines[10, 11:14] = lines[25, 11:28] = 1
    for i in range(1, 5):  # a fork at the end, of which the longer prong stays
        lines[39 + i, 10 + i] = lines[39 + min(i, 2), 10 - min(i, 2)] = 1
    assert len(tips_of(skeleton_of(volfilter, tmp_path, lines))) == 5
    pruned = skeleton_of(volfilter, tmp_path, lines, "--prune", "8mm")
    assert tips_of(pruned)[:, :2].tolist() == [[2, 10], [25, 27], [43, 14]]
    assert len(tips_of(skeleton_of(volfilter, tmp_path, lines, "--prune", "1.5vox"))) == 5


def test_an_image_gives_half_of_the_width(volfilter, tmp_path):
    x, y = np.indices((90, 70))
    along, aside = 0.8 * (x - 12) + 0.6 * (y - 10), 0.6 * (x - 12) - 0.8 * (y - 10)
    strip = (np.abs(aside) < 4.3) & (along > 0) & (along < 80)
    save_nifti(tmp_path / "in.nii", strip.astype("uint8")[..., None], np.diag([2e-4, 2e-4, 1, 1]))
    (row,) = table(volfilter, "in.nii", "branches", "--unit", "um")
    assert (row["length_um"], row["mean_radius_um"]) == pytest.approx((16, 0.86), rel=0.03)


def test_every_way_to_branches_has_true_radii_or_none(volfilter, tmp_path):
    mask, _ = tubes(tree(np.eye(3), radii=(4, 3), lengths=(30, 25)), (0.8, 2.2, 3.5), (0.1, 0.2, 0.3))
    save_nifti(tmp_path / "in.nii", mask, OBLIQUE * [-1, 1, 1, 1])
    rows = table(volfilter, "in.nii", "branches")
    assert sorted(row["length_mm"] for row in rows) == pytest.approx([25, 25, 30], rel=0.12)
    assert table(volfilter, "in.nii", "skeletonize", "save", "thin.nii", "branches") == rows
    assert table(volfilter, "thin.nii", "branches", "--mask", "in.nii") == rows
    assert table(volfilter, "in.nii", "cast", "float64", "skeletonize", "branches") == rows
    for steps in [], ["skeletonize", "--prune", "2mm"]:
        done = volfilter("thin.nii", *steps, "branches", "--csv", "out.csv")
        assert "--mask" in done.stderr
        bare = list(csv.DictReader((tmp_path / "out.csv").open()))
        assert [np.isnan(float(row["mean_radius_mm"] or "nan")) for row in bare] == [True] * 3
    save_nifti(tmp_path / "other.nii", mask[1:])
    assert "grid" in volfilter("thin.nii", "branches", "--mask", "other.nii", status=1).stderr


@pytest.mark.parametrize("dtype, first", [("uint8", 3), ("int64", 2**40)])
def test_unmarked_labels_that_touch_stay_apart(volfilter, tmp_path, dtype, first):
    labels = np.zeros((44, 14, 9, 2), dtype)
    labels[2:42, 2:7, 2:7, 0] = first
    labels[2:42, 7:12, 2:7, 0] = labels[2:22, 2:7, 2:7, 1] = first + 1
    skeleton = skeleton_of(volfilter, tmp_path, labels)
    assert skeleton.dtype == dtype
    assert skeleton[12, :, 4, 0].tolist() == [0] * 4 + [first] + [0] * 4 + [first + 1] + [0] * 4
    rows = table(volfilter, "in.nii", "branches")
    assert [(row["time"], row["label"]) for row in rows] == [(0, first), (0, first + 1), (1, 1)]
    assert [row["length_mm"] for row in rows] == pytest.approx([40, 40, 20], rel=0.03)
    assert [row["mean_radius_mm"] for row in rows] == pytest.approx([np.sqrt(25 / np.pi)] * 3, rel=0.01)
    volfilter("in.nii", "thickness", "-o", "out.nii")
    assert load_nibabel(tmp_path / "out.nii")[0].max((0, 1, 2)).tolist() == [6, 6]


def test_a_cavity_is_named(volfilter, tmp_path):
    shell = np.ones((9, 9, 9), "uint8")
    shell[4, 4, 4] = 0
    save_nifti(tmp_path / "in.nii", shell)
    assert "fill-holes" in volfilter("in.nii", "branches").stderr


def test_a_sixteenth_of_the_memory_changes_nothing(volfilter, tmp_path):
    noise = ndimage.gaussian_filter(np.random.default_rng(4).normal(size=(150, 140, 130)), 5)
    mask = (noise > np.percentile(noise, 80)).astype("uint8")
    save_nifti(tmp_path / "in.nii", mask, np.diag([1, 1, 1.5, 1]))
    for steps, need in [("skeletonize", 2), ("thickness", 5), ("skeletonize --prune 9mm branches", 6)]:
        found = []
        for memory in "1GiB", f"{mask.size * need // 16}B":
            printed = volfilter(
                "in.nii", "--content", "mask", *steps.split(), "-o", "out.nii", "--memory", memory
            ).stdout
            found.append((printed, (tmp_path / "out.nii").read_bytes()))
        assert found[0] == found[1]
    assert topology(load_nibabel(tmp_path / "out.nii")[0]) == topology(mask)


def test_thickness_of_thick_objects_is_that_of_openings_by_balls(volfilter, tmp_path):
    noise = ndimage.gaussian_filter(np.random.default_rng(5).normal(size=(50, 46, 40)), 6)
    mask = noise > np.percentile(noise, 30)
    save_nifti(tmp_path / "in.nii", mask.astype("uint8"), np.eye(4))
    volfilter("in.nii", "thickness", "-o", "out.nii")
    found = np.rint((load_nibabel(tmp_path / "out.nii")[0] / 2) ** 2)
    squares = np.rint(ndimage.distance_transform_edt(mask) ** 2)
    expected = np.zeros(mask.shape)
    for square in np.unique(squares[mask]):
        expected[np.rint(ndimage.distance_transform_edt(squares != square) ** 2) < square] = square
    assert squares.max() > 150
    assert np.array_equal(found, expected)


def test_thickness_refuses_a_sheared_grid(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", CUBE, np.eye(4) + 0.3 * np.eye(4, k=1))
    assert "resample" in volfilter("in.nii", "thickness", "-o", "out.nii", status=2).stderr


def test_real_vessels_keep_their_topology(volfilter, tmp_path, data):
    steps = "threshold 190 fill-holes save mask.nii skeletonize --prune 4mm -o thin.nii branches"
    rows = table(volfilter, data / "real/mra_carotid.vtk", *steps.split())
    assert topology(load_nibabel(tmp_path / "thin.nii")[0]) == topology(
        load_nibabel(tmp_path / "mask.nii")[0]
    )
    assert 1 < max(rows, key=lambda row: row["length_mm"])["mean_radius_mm"] < 3
