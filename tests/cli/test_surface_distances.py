"""compare --surface against the surface-distance package."""

import json

import nibabel as nib
import numpy as np
import pytest
import surface_distance as peer
from scipy import ndimage
from test_shape import GRIDS, least_memory, save, table, touching_labels

COLUMNS = ["hausdorff", "hausdorff95", "mean_surface_distance", "surface_dice"]
SPACING = (0.5, 0.75, 2.5)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def expected(pairs, spacing, tolerance):
    """With the surface elements of all pairs pooled."""
    found = [peer.compute_surface_distances(truth, mask, spacing) for mask, truth in pairs]
    pooled = {key: np.concatenate([one[key] for one in found]) for key in found[0]}
    for distances, areas in [("gt_to_pred", "gt"), ("pred_to_gt", "pred")]:
        order = np.argsort(pooled[f"distances_{distances}"], kind="stable")
        for key in (f"distances_{distances}", f"surfel_areas_{areas}"):
            pooled[key] = pooled[key][order]
    totals = [pooled["surfel_areas_gt"].sum(), pooled["surfel_areas_pred"].sum()]
    values = [
        peer.compute_robust_hausdorff(pooled, 100),
        peer.compute_robust_hausdorff(pooled, 95),
        np.average(peer.compute_average_surface_distance(pooled), weights=totals),
        peer.compute_surface_dice_at_tolerance(pooled, tolerance),
    ]
    return pytest.approx(values, rel=1e-6)


def surface_of(row):
    return [row[column] for column in COLUMNS]


def disturbed(labels):
    other = np.roll(labels, (2, -1, 0), (0, 1, 2))
    other[-3:, :2] = 1
    return other


@pytest.mark.parametrize(
    ("shape", "grid"),
    [((49, 44, 29), "anisotropic"), ((30, 28, 21), "oblique and mirrored"), ((70, 63, 1), "anisotropic")],
)
def test_labels_equal_the_packages(volfilter, tmp_path, shape, grid):
    labels = save(tmp_path / "a.nii", touching_labels(shape), GRIDS[grid])
    truth = save(tmp_path / "b.nii", disturbed(labels), GRIDS[grid])
    spacing = np.linalg.norm(GRIDS[grid], axis=0)[: labels.squeeze().ndim]
    words = ["a.nii", "compare", "b.nii", "--labels", "--surface", "--tolerance", "1.5mm"]
    rows = table(volfilter, *words)
    assert [row["label"] for row in rows] == np.unique([labels, truth])[1:].tolist()
    for row in rows:
        pair = labels.squeeze() == row["label"], truth.squeeze() == row["label"]
        assert surface_of(row) == expected([pair], spacing, 1.5), row["label"]
    assert table(volfilter, *words, "--memory", least_memory(volfilter, *words)) == rows


@pytest.mark.parametrize("options", [[], ["--labels"]])
def test_a_unit_changes_only_the_distances(volfilter, tmp_path, options):
    mask = (touching_labels((20, 18, 12)) % 2).astype(np.uint8)
    save(tmp_path / "a.nii", mask, np.eye(3) * 2e-4)
    truth = save(tmp_path / "b.nii", disturbed(mask), np.eye(3) * 2e-4)
    words = ["a.nii", "compare", "b.nii", "--surface", *options, "--unit"]
    for unit, side in [("um", 0.2), ("nm", 200), ("vox", 1)]:
        found = table(volfilter, *words, unit)
        row = found[0] if options else found
        assert surface_of(row) == expected([(mask > 0, truth > 0)], [side] * 3, side * 1.001), unit
    save(tmp_path / "b.nii", save(tmp_path / "a.nii", mask))
    assert "sides differ" in volfilter(*words, "vox", status=2).stderr


def test_masks_are_pooled_over_time_or_kept_apart_and_heed_a_mask(volfilter, tmp_path):
    labels = touching_labels((30, 28, 22))
    masks = save(tmp_path / "a.nii", np.stack([labels % 2 * 5, labels // 3], 3).astype(np.uint8))
    truth = save(tmp_path / "b.nii", (disturbed(labels) % 2).astype(np.uint8)) > 0
    pairs = [(masks[..., time] > 0, truth) for time in range(2)]
    words = ["a.nii", "compare", "b.nii", "--surface"]
    assert surface_of(table(volfilter, *words)) == expected(pairs, SPACING, 1)
    within = save(tmp_path / "within.nii", (labels != 1).astype(np.uint8)) > 0
    rows = table(volfilter, *words, "--per-time", "--mask", "within.nii", "--tolerance", "2500um")
    for row, (mask, _) in zip(rows, pairs, strict=True):
        assert surface_of(row) == expected([(mask & within, truth & within)], SPACING, 2.5)


def test_an_empty_mask_is_told_of(volfilter, tmp_path):
    save(tmp_path / "none.nii", np.zeros((9, 8, 7), np.uint8))
    save(tmp_path / "all.nii", np.ones((9, 8, 7), np.uint8))
    for words, values, message in [
        ("none.nii compare all.nii", ["Infinity"] * 3 + [0], "empty in one"),
        ("all.nii compare none.nii", ["Infinity"] * 3 + [0], "empty in one"),
        ("all.nii compare none.nii --labels", ["Infinity"] * 3 + [0], "empty in one"),
        ("none.nii compare none.nii", [None] * 4, "both masks are empty"),
        ("all.nii compare all.nii", [0, 0, 0, 1], ""),
    ]:
        done = volfilter(*words.split(), "--surface", "--json")
        found = json.loads(done.stdout)
        assert surface_of(found[0] if "--labels" in words else found) == values
        assert message in done.stderr and bool(message) == bool(done.stderr)


def test_a_tolerance_of_one_voxel_holds_a_shift_of_one(volfilter, tmp_path):
    box = np.pad(np.ones((5, 5, 5), np.uint8), 3)
    save(tmp_path / "a.nii", box, np.eye(3) * 0.8)
    save(tmp_path / "b.nii", np.roll(box, 1, 0), np.eye(3) * 0.8)
    for tolerance, is_within in [("0.8mm", True), ("1vox", True), ("0.79mm", False)]:
        row = table(volfilter, "a.nii", "compare", "b.nii", "--surface", "--tolerance", tolerance)
        assert (row["surface_dice"] == 1) == is_within


def test_what_has_no_answer_is_refused(volfilter, tmp_path):
    ones = save(tmp_path / "a.nii", np.ones((4, 4, 4), np.uint8))
    save(tmp_path / "sheared.nii", ones, GRIDS["sheared"])
    for words, status, message in [
        ("a.nii compare a.nii --tolerance 1mm", 2, "without --surface"),
        ("a.nii compare a.nii --surface --tolerance 1vox", 2, "one length in all directions"),
        ("sheared.nii compare sheared.nii --surface", 2, "resample"),
    ]:
        assert message in volfilter(*words.split(), status=status).stderr


def test_two_thresholds_of_a_real_head(volfilter, tmp_path, data):
    head = np.asarray(nib.load(data / "real/t1_head_ch2.nii.gz").dataobj)[20:90, 60:130, 90:150]
    mask, truth = head > 100, ndimage.gaussian_filter(head, 1) > 90
    save(tmp_path / "a.nii", mask.astype(np.uint8))
    save(tmp_path / "b.nii", truth.astype(np.uint8))
    row = table(volfilter, "a.nii", "compare", "b.nii", "--surface")
    assert surface_of(row) == expected([(mask, truth)], SPACING, 1)
