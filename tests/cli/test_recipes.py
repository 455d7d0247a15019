"""The commands of docs/recipes.md and docs/segmenting.md, exactly as the pages have them."""

import os
import re
import shlex

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from conftest import ROOT
from PIL import Image
from scipy import ndimage
from skimage import filters, measure, segmentation

CORNERS = np.ones((3, 3, 3))


def commands(page, heading):
    text = (ROOT / "docs" / page).read_text().split(f"\n## {heading}")[1].split("\n## ")[0]
    lines = re.findall(r"^    volfilter (.*)", text.replace("\\\n", ""), re.MULTILINE)
    assert lines
    return [shlex.split(line) for line in lines]


def follow(volfilter, tmp_path, heading, scan):
    """Gives what each command printed."""
    recipe = commands("recipes.md", heading)
    (tmp_path / recipe[0][0]).symlink_to(scan)
    return [volfilter(*words).stdout for words in recipe]


def load(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def without_small(mask, voxels, structure=None):
    labels = ndimage.label(mask, structure)[0]
    return mask & (np.bincount(labels.ravel()) >= voxels)[labels]


@pytest.mark.parametrize(
    ("heading", "spacing"), [("A lung mask", "1mm"), ("Vessels", "1mm"), ("A table of objects", "0.3um")]
)
def test_recipes_are_accepted(volfilter, tmp_path, heading, spacing):
    """A line is refused for its memory only once all of its steps have been set up."""
    (tmp_path / "zeros.raw").write_bytes(bytes(2 * 8**3))
    for words in commands("recipes.md", heading):
        for name in {words[0], *(["objects.tif"] if "mask" in words else [])}:
            volfilter("zeros.raw", "--raw", "8x8x8:int16", "--spacing", spacing, "-o", name)
        assert "needs at least --memory" in volfilter(*words, "--memory", "1KiB", status=1).stderr


def test_lungs(volfilter, tmp_path, data):
    scan = data / "real/ct_lung.mha"
    (table,) = follow(volfilter, tmp_path, "A lung mask", scan)
    ct, spacing = load(scan), np.array(sitk.ReadImage(scan).GetSpacing()[::-1])
    air = ndimage.label(ct <= -500)[0]
    inner = without_small((air > 0) & ~np.isin(air, air[:, [0, -1]]), 100000 / spacing.prod())
    ball = (((np.indices((5, 5, 5)).T - 2) * spacing / 3) ** 2).sum(-1).T <= 1
    lungs = ndimage.binary_fill_holes(ndimage.grey_closing(inner, footprint=ball, mode="nearest"))
    assert np.array_equal(load(tmp_path / "lungs.nii.gz"), lungs)
    printed = [float(number) for number in re.findall(r"-?\d[\d.e+]*", table)]
    for value in (lungs.sum() * spacing.prod(), ct[lungs].mean()):
        assert pytest.approx(value, rel=1e-5) in printed


def test_vessels(volfilter, tmp_path, data):
    scan = data / "real/mra_carotid.vtk"
    follow(volfilter, tmp_path, "Vessels", scan)
    tubes, vessels = load(tmp_path / "tubes.nii.gz"), load(tmp_path / "vessels.nii.gz")
    assert np.array_equal(vessels, without_small(tubes > filters.threshold_otsu(tubes), 50, CORNERS))
    # Flowing blood is the brightest twentieth of this scan.
    assert np.mean(load(scan)[vessels == 1] > np.percentile(load(scan), 95)) > 0.9
    assert (
        np.abs(np.array(Image.open(tmp_path / "tubes.png")) - tubes.max(0) / tubes.max() * 255).max() < 0.51
    )


def test_objects(volfilter, tmp_path, data):
    scan = data / "real/microscopy_golgi.tif"
    follow(volfilter, tmp_path, "A table of objects", scan)
    with tifffile.TiffFile(scan) as file:
        stack, pixel = file.asarray(), 1 / file.pages[0].get_resolution()[0]
        spacing = np.array([file.imagej_metadata["spacing"], pixel, pixel])
    volfilter(*"cells.tif gaussian 0.3um -o smooth.tif".split())
    smooth = tifffile.imread(tmp_path / "smooth.tif").astype(int)
    exact = ndimage.gaussian_filter(stack.astype(float), 0.3 / spacing, mode="nearest")
    assert np.abs(smooth - exact).max() <= 0.5 + 1e-5 * stack.max()

    mask = without_small(smooth > filters.threshold_li(smooth), 0.5 / spacing.prod())
    bright = smooth * mask
    peaks = mask & (bright == ndimage.maximum_filter(bright, 2 * (1 / spacing).astype(int) + 1))
    parts = segmentation.watershed(-bright, ndimage.label(peaks, CORNERS)[0], mask=mask)
    for name, labels in {"objects": ndimage.label(mask)[0], "parts": parts}.items():
        assert np.array_equal(tifffile.imread(tmp_path / f"{name}.tif"), labels)
        table = np.genfromtxt(tmp_path / f"{name}.csv", delimiter=",", names=True)
        expected = measure.regionprops_table(labels, stack, ("area", "intensity_mean"), spacing=spacing)
        np.testing.assert_allclose(table["volume_um3"], expected["area"], rtol=1e-6)
        np.testing.assert_allclose(table["mean"], expected["intensity_mean"], rtol=1e-6)


@pytest.mark.skipif(not os.environ.get("VOLFILTER_TEST_LONG"), reason="it builds a dozen programs")
def test_touching_balls_are_split(volfilter, tmp_path):
    places = np.indices((20, 22, 36)).T
    distances = [np.linalg.norm(places - centre, axis=-1).T for centre in [(10, 10, 10), (10, 11, 23)]]
    mask = np.minimum(*distances) < 8
    tifffile.imwrite(tmp_path / "plain.tif", mask.astype(np.uint8), photometric="minisblack")
    volfilter(*"plain.tif --spacing 1um -o mask.tif".split())
    volfilter(*commands("segmenting.md", "Splitting")[0])
    expected = mask * (1 + (distances[1] < distances[0]))
    away_from_neck = np.abs(distances[0] - distances[1]) > 2
    assert np.array_equal(tifffile.imread(tmp_path / "cells.tif")[away_from_neck], expected[away_from_neck])
