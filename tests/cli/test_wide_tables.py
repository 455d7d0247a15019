"""The tables of float64 and 64-bit integers, beside exact fractions."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from skimage import filters
from test_wide_values import SHAPE, TYPES, load, noise, save


@pytest.fixture
def table(volfilter):
    return lambda *words: json.loads(volfilter("in.nii", *words, "--json").stdout)


def assert_moments(row, values):
    exact = [Fraction(value) for value in values.astype(object).flat]
    mean = sum(exact) / len(exact)
    unit = max(map(abs, exact)) or 1
    deviation = math.sqrt(sum((value - mean) ** 2 for value in exact) / len(exact) / unit**2) * float(unit)
    assert (row["min"], row["max"]) == (min(exact), max(exact))
    assert [row["mean"], row["std"], row["sum"]] == pytest.approx(
        [float(mean), deviation, float(sum(exact))], rel=1e-15, abs=0
    )


def test_a_small_spread_far_from_zero(table, volfilter, tmp_path):
    save(tmp_path / "in.nii", v := 1e9 + np.arange(3.0).reshape(3, 1, 1))
    row = table("stats")
    assert (row["std"], row["p25"]) == (pytest.approx(math.sqrt(2 / 3), rel=1e-15), 1e9 + 0.5)
    assert [row["count"] for row in table("histogram", "--bins", 3)] == [1, 1, 1]
    volfilter("in.nii", "threshold", "otsu", "-o", "out.nii")
    np.testing.assert_array_equal(load(tmp_path / "out.nii"), v > filters.threshold_otsu(v))


@pytest.mark.parametrize("dtype", TYPES)
def test_stats_and_histogram(table, tmp_path, dtype):
    v = noise(dtype, (70, 50, 41))
    save(tmp_path / "in.nii", v)
    save(tmp_path / "mask.nii", mask := (np.random.default_rng(1).random(v.shape) < 0.02) * 1e-300)
    row = table("stats", "--mask", "mask.nii")
    assert_moments(row, v[mask != 0])
    assert [row["p1"], row["p50"], row["p75"]] == pytest.approx(
        np.percentile(v[mask != 0].astype(float), [1, 50, 75]), rel=1e-15, abs=0
    )
    assert table("stats", "--mask", "mask.nii", "--memory", "1M") == row
    found = table("histogram", "--bins", 7, "--range", -1, 2**32)
    assert [row["count"] for row in found] == list(np.histogram(v.astype(float), 7, (-1, 2**32))[0])


def test_ids_are_printed_in_full(table, volfilter, tmp_path):
    ids = [5, 7_000_000_001, 2**53 + 1, 2**64 - 2, 2**64 - 1]
    v = np.array(ids, "uint64").repeat([1, 2, 3, 4, 5]).reshape(15, 1, 1)
    save(tmp_path / "in.nii", v)
    found = table("crop", "1:,:,:", "label-stats")
    assert [(row["label"], row["voxels"]) for row in found] == list(zip(ids[1:], [2, 3, 4, 5], strict=True))
    for options in [], ["--csv", "-"]:
        lines = volfilter("in.nii", "label-stats", *options).stdout.replace(",", " ").splitlines()
        assert [int(line.split()[0]) for line in lines[1:]] == ids
    bins = table("crop", "6:,:,:", "histogram")
    assert [(row["low"], row["count"]) for row in bins] == [(2**64 - 2, 4), (2**64 - 1, 5)]


def test_compare(table, tmp_path):
    a = np.array([16777216, 16777217, 614454272, 614454277, 0], "float64").reshape(5, 1, 1)
    save(tmp_path / "in.nii", a)
    save(
        tmp_path / "b.nii", np.array([16777217, 16777217, 614454277, 614454277, 0], "uint32").reshape(a.shape)
    )
    row = table("compare", "b.nii")
    found = [
        row[name]
        for name in ("count", "different", "max_difference", "mean_difference", "dice", "label_dice")
    ]
    assert found == [5, 2, 5, 1.2, 1, 0.5]
    assert row["psnr"] == pytest.approx(20 * math.log10(614454277 / math.sqrt(26 / 5)))
    rows = [
        (row["label"], row["voxels"], row["reference_voxels"])
        for row in table("compare", "b.nii", "--labels")
    ]
    assert rows == [(16777216, 1, 0), (16777217, 1, 2), (614454272, 1, 0), (614454277, 1, 2)]

    save(tmp_path / "in.nii", v := noise("int64"))
    save(tmp_path / "b.nii", other := noise("int64", seed=1))
    row = table("compare", "b.nii")
    assert (row["different"], row["max_difference"]) == (
        (v != other).sum(),
        abs(v.astype(object) - other.astype(object)).max(),
    )


def test_labels_with_wide_intensities_on_a_sheared_grid(table, tmp_path):
    affine = np.array([[0.5, 0.25, 0, 3], [0, 1, 0.5, -2], [0, 0, 2, 7], [0, 0, 0, 1]])
    labels = np.random.default_rng(2).integers(0, 40, SHAPE).astype("uint8")
    save(tmp_path / "in.nii", labels, affine)
    save(tmp_path / "values.nii", values := 1e9 + np.random.default_rng(3).normal(size=SHAPE), affine)
    rows = table("label-stats", "--intensity", "values.nii", "--memory", "1M")
    assert [row["label"] for row in rows] == list(range(1, 40))
    for row, plain in zip(rows, table("label-stats"), strict=True):
        assert plain.items() <= row.items()
        assert_moments(row, values[labels == row["label"]])
        places = np.argwhere(labels == row["label"])
        assert row["volume_mm3"] == len(places)
        assert [row[f"centroid_{axis}"] for axis in "xyz"] == pytest.approx(
            (affine @ [*places.mean(0), 1])[:3]
        )


@pytest.mark.parametrize("value", [-1, 16777216.5])
def test_what_is_no_label(volfilter, tmp_path, value):
    save(tmp_path / "in.nii", np.full((2, 2, 2), value, "float64"))
    assert "no label" in volfilter("in.nii", "label-stats", status=1).stderr
