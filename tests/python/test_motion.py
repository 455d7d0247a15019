"""motion_correct gives the series, and its table beside it."""

import numpy as np
from scipy import ndimage

import volfilter

SCENE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(80, 90)), 2).astype("float32")
SERIES = np.stack([SCENE[8:72, 8 - shift : 80 - shift] for shift in (0, 2, 5)])


def test_a_volume_has_its_table():
    still = volfilter.motion_correct(volfilter.Volume(SERIES, axes="tyx"), to=1, model="translation")
    np.testing.assert_allclose([row["shift_x"] for row in still.table], [-2, 0, 3], atol=0.01)
    np.testing.assert_allclose(np.squeeze(still.array)[2, 2:-2, :60], SERIES[1, 2:-2, :60], atol=0.002)


def test_an_array_may_be_the_reference():
    reports = []
    reference = volfilter.Volume(SERIES[2], axes="yx")
    still = volfilter.motion_correct(SERIES, axes="tyx", to=reference, on_report=reports.append)
    assert still.shape == SERIES.shape
    np.testing.assert_allclose([row["m03"] for row in reports[0].rows], [-5, -3, 0], atol=0.02)
