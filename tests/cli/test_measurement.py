"""stats, histogram, compare and label-stats against NumPy, SciPy and scikit-image, and what they print."""

import csv
import json
import math

import nibabel as nib
import numpy as np
import pytest
import tifffile
from flat_support import save_nifti
from scipy import ndimage
from skimage import measure, metrics

AFFINE = np.array([[0, -2, 0.5, 30], [1.5, 0, 0, -20], [0, 0, 0.25, 7], [0, 0, 0, 1]])
SHAPE = (45, 38, 11)


@pytest.fixture
def save(tmp_path):
    def write(name, values):
        nib.save(nib.Nifti1Image(values, AFFINE, dtype=values.dtype), tmp_path / name)
        return values

    return write


def noise(shape=SHAPE):
    return np.random.default_rng(0).normal(30000, 3, shape).astype(np.float32)


def blobs():
    smooth = ndimage.gaussian_filter(noise() - 30000, 1.5)
    return ndimage.label(smooth > 0.3)[0].astype(np.uint32)


def parsed(done):
    return json.loads(done.stdout, parse_constant=pytest.fail)


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_stats_equal_numpys_by_channel_and_by_time(volfilter, save):
    values = noise((*SHAPE, 3, 2))
    values[::7, 3] = np.nan
    save("in.nii.gz", values)
    mask = save("mask.nii", (blobs() > 0).astype(np.uint8)) > 0

    def expected(part):
        part = part[mask].astype(np.float64)
        numbers = part[~np.isnan(part)]
        row = {"count": numbers.size, "min": numbers.min(), "max": numbers.max(), "mean": numbers.mean()}
        row |= {"std": numbers.std(), "sum": math.fsum(numbers), "nan_count": part.size - numbers.size}
        return row | {f"p{percent}": np.percentile(numbers, percent) for percent in (0.5, 50)}

    words = ["stats", "--mask", "mask.nii", "--percentiles", "0.5,50%", "--json"]
    pooled, apart = parsed(volfilter("in.nii.gz", *words, *words, "--per-time"))
    assert pooled == [pytest.approx({"channel": c} | expected(values[..., c]), rel=1e-13) for c in range(2)]
    assert apart == [
        pytest.approx({"channel": c, "time": t} | expected(values[..., t, c]), rel=1e-13)
        for c in range(2)
        for t in range(3)
    ]
    assert parsed(volfilter("in.nii.gz", *words, "--memory", "512KiB")) == pooled


def test_histograms_equal_numpys(volfilter, save):
    values = save("floats.nii", noise()).astype(np.float64)
    for words, bins, ends in [
        ("", 256, None),
        ("--bins 1000 --range 1% 30001", 1000, (np.percentile(values, 1), 30001)),
    ]:
        rows = parsed(volfilter("floats.nii", "histogram", *words.split(), "--json"))
        counts, edges = np.histogram(values, bins, ends)
        assert np.array_equal(column(rows, "count"), counts)
        assert np.array_equal([*column(rows, "low"), rows[-1]["high"]], edges)

    whole = save("whole.nii", ((values - 30000) * 30).astype(np.int16))
    rows = list(csv.DictReader(volfilter("whole.nii", "histogram", "--csv", "-").stdout.splitlines()))
    width = math.ceil((np.ptp(whole) + 1) / 256)
    assert np.array_equal(column(rows, "count"), np.bincount((whole.ravel() - whole.min()) // width))
    assert np.array_equal(column(rows, "low"), np.arange(whole.min(), whole.max() + 1, width))


def test_compare_equals_scikit_images_and_gives_dice_for_files(volfilter, save):
    reference = save("reference.nii", noise())
    smooth = save("smooth.nii", ndimage.gaussian_filter(reference, 1)).astype(np.float64)
    found = parsed(volfilter("smooth.nii", "compare", "reference.nii", "--json"))
    psnr = metrics.peak_signal_noise_ratio(
        reference.astype(np.float64), smooth, data_range=float(np.ptp(reference))
    )
    assert found["psnr"] == pytest.approx(psnr, rel=1e-13)
    assert found["rmse"] == pytest.approx(math.sqrt(metrics.mean_squared_error(reference, smooth)), rel=1e-13)
    assert (found["max_difference"], found["dice"]) == (np.abs(smooth - reference).max(), None)

    a = save("a.nii", blobs().astype(np.float32))
    b = save("b.nii", np.roll(a, 2, axis=0))
    both, each = parsed(volfilter(*"a.nii compare b.nii --json compare b.nii --labels --json".split()))
    marked = np.count_nonzero(a) + np.count_nonzero(b)
    assert both["dice"] == 2 * np.count_nonzero(a * b) / marked
    assert both["label_dice"] == 2 * np.count_nonzero((a == b) & (a > 0)) / marked
    dice = [2 * np.sum((a == n) & (b == n)) / (np.sum(a == n) + np.sum(b == n)) for n in np.unique(a)[1:]]
    assert np.array_equal(column(each, "dice"), dice)


def test_label_stats_equal_scikit_images_at_each_time(volfilter, save, tmp_path):
    labels = save("labels.nii.gz", blobs())
    series = save("series.nii.gz", noise((*SHAPE, 2)))
    done = volfilter(*"labels.nii.gz label-stats --intensity series.nii.gz --unit um --csv out.csv".split())
    assert done.stdout == ""
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    regions = [
        (t, one) for t in range(2) for one in measure.regionprops(labels, series[..., t].astype(np.float64))
    ]
    assert len(rows) == len(regions) > 20
    for row, (time, region) in zip(rows, regions, strict=True):
        values = region.image_intensity[region.image]
        expected = {
            "time": time,
            "label": region.label,
            "voxels": region.area,
            "volume_um3": region.area * 0.75e9,
        }
        for i, axis in enumerate("xyz"):
            expected[f"centroid_{axis}"] = (AFFINE @ [*region.centroid, 1])[i]
            expected[f"{axis}_start"], expected[f"{axis}_stop"] = region.bbox[i::3]
        expected |= {"min": values.min(), "max": values.max(), "mean": values.mean(), "std": values.std()}
        expected |= {"sum": values.sum(), "nan_count": 0}
        assert {name: float(value) for name, value in row.items()} == pytest.approx(expected, rel=1e-12)


def test_tables_are_aligned_and_json_stands_alone(volfilter, save):
    save("odd.nii", np.array([[[1, np.inf, np.nan]]], np.float32))
    assert volfilter("odd.nii", "stats", "--percentiles", "none").stdout == (
        "count  min  max  mean  std  sum  nan_count\n    2    1  inf   inf  nan  inf          1\n"
    )
    done = volfilter(*"odd.nii stats --percentiles none --json histogram".split())
    assert (parsed(done)["max"], parsed(done)["std"]) == ("Infinity", None)
    assert "2 voxel(s) are NaN or infinite" in done.stderr and "low" in done.stderr

    save("many.nii", np.arange(3000, dtype=np.uint32).reshape(30, 10, 10))
    assert np.array_equal(
        column(parsed(volfilter("many.nii", "label-stats", "--json")), "label"), range(1, 3000)
    )
    assert len(volfilter("many.nii", "label-stats").stdout.splitlines()) == 3000
    save("none.nii", np.zeros((3, 3, 3), np.uint32))
    assert parsed(volfilter("none.nii", "label-stats", "--json")) == []


def test_a_csv_file_appears_whole_and_replaces_no_input(volfilter, save, tmp_path):
    save("in.nii", np.full((4, 4, 4), 1.5, np.float32))
    save("mask.nii", np.ones((4, 4, 4), np.uint8))
    (tmp_path / "old.csv").write_text("old")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for words, status, message in [
        ("stats --csv ./in.nii", 2, "would replace an input"),
        ("stats --mask mask.nii --csv mask.nii", 2, "would replace an input"),
        ("stats --csv a.csv histogram --csv a.csv", 2, "two outputs"),
        ("stats --csv --json", 2, "--csv needs"),
        ("stats --csv missing/a.csv", 1, "missing/a.csv"),
        ("stats --percentiles none --csv old.csv label-stats --csv new.csv", 1, "1.5 is no label"),
    ]:
        assert message in volfilter("in.nii", *words.split(), status=status).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_stack_becomes_a_table_of_cells(volfilter, tmp_path):
    stack = np.full((20, 40, 40), 100, np.float32)
    stack[4:10, 5:15, 5:15] = stack[10:16, 25:35, 20:36] = 900
    sizes = {"axes": "ZYX", "spacing": 1, "unit": "um"}
    tifffile.imwrite(tmp_path / "cells.tif", stack, imagej=True, resolution=(2, 2), metadata=sizes)
    done = volfilter(
        *"cells.tif gaussian 1um threshold otsu label label-stats --intensity @input --csv cells.csv".split()
    )
    smooth = ndimage.gaussian_filter(stack, (1, 2, 2), mode="nearest")
    labels, count = ndimage.label(smooth > float(done.stdout.split()[-1]))
    rows = list(csv.DictReader((tmp_path / "cells.csv").read_text().splitlines()))
    assert len(rows) == count == 2
    assert column(rows, "volume_mm3") == pytest.approx(
        np.bincount(labels.ravel())[1:] * 0.25e-9, rel=1e-6, abs=0
    )
    assert np.array_equal(column(rows, "sum"), ndimage.sum_labels(stack, labels, [1, 2]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_lies_outside_a_mask(volfilter, tmp_path, dtype):
    volume = np.arange(60, dtype="uint8").reshape(5, 4, 3)
    save_nifti(tmp_path / "in.nii", volume)
    save_nifti(tmp_path / "zeros.nii", (volume > 20).astype("uint8"))
    save_nifti(tmp_path / "nans.nii", np.where(volume > 20, -0.25, np.nan).astype(dtype))
    save_nifti(tmp_path / "seeds.nii", (volume == 59).astype("uint8"))
    steps = "stats {0} histogram {0} compare seeds.nii {0} watershed seeds.nii {0} stats"
    with_zeros, with_nans = (
        volfilter("in.nii", *steps.format(f"--mask {name}").split()).stdout
        for name in ("zeros.nii", "nans.nii")
    )
    assert with_nans == with_zeros
    assert json.loads(volfilter("in.nii", "stats", "--mask", "nans.nii", "--json").stdout)["count"] == 39
