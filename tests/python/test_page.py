"""The examples of docs/python.md run as they stand, one after the other."""

import re
import shutil

from conftest import PHANTOM, ROOT, assert_close, assert_equal
from scipy import ndimage

import volfilter


def test_the_examples_run():
    shutil.copy(PHANTOM, "head.nii.gz")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(code, names)
    assert_close(names["smooth"], ndimage.gaussian_filter(names["array"].astype(float), 2, mode="nearest"))
    median = ndimage.median_filter(names["head"].array, (1, 3, 3), mode="nearest")
    assert_equal(volfilter.read("out.nii.gz").array, median)
    assert_equal(volfilter.read("smooth.zarr").array, names["denoised"].array)
