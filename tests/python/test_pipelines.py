"""Chains of steps, in memory and between files."""

import json
import multiprocessing
import pickle
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, PHANTOM, assert_equal, noise
from scipy import ndimage
from skimage.filters import threshold_otsu

import volfilter
from volfilter import Pipeline

ARRAY = noise(20, 30, 40)


def test_a_chain_gives_what_its_steps_give_in_one_pass(caplog):
    expected = volfilter.gaussian(volfilter.median(ARRAY, radius=1), sigma=(1, 2, 0.5))
    first = Pipeline().median(radius=1)
    caplog.set_level("DEBUG", "volfilter")
    for chain in (
        first.gaussian(sigma=(1, 2, 0.5)),
        first | Pipeline("gaussian 0.5x2x1vox"),
        Pipeline(["median", "1vox"]).gaussian(sigma=(1, 2, 0.5)),
    ):
        caplog.clear()
        assert_equal(chain(ARRAY), expected)
        assert caplog.text.count("brick(s)") == 1
        assert_equal(eval(repr(chain))(ARRAY), expected)
    assert_equal(first(ARRAY), ndimage.median_filter(ARRAY, 3, mode="nearest"))


def test_a_pipeline_keeps_the_values_that_it_was_given():
    radius = [1, 1, 1]
    chain = Pipeline().median(radius=radius)
    radius[0] = 2
    assert repr(chain) == "Pipeline().median(radius=[1, 1, 1])"


def test_a_wrong_step_is_refused_before_any_run():
    with pytest.raises(ValueError, match="border"):
        Pipeline().median(radius=1, border="round")
    with pytest.raises(ValueError, match="did you mean 'gaussian'"):
        Pipeline("gausian 1vox")
    with pytest.raises(TypeError, match="memry"):
        Pipeline()(ARRAY, memry="1GiB")
    with pytest.raises(ValueError, match="out="):
        Pipeline("median 1vox").measure(ARRAY)


def test_names_and_saves():
    chain = Pipeline().flip(axis="x").as_(name="a").save(file="a.nii").use(volume="@input").max(operand="@a")
    assert_equal(chain(ARRAY), np.maximum(ARRAY, ARRAY[..., ::-1]).astype(np.float32))
    assert_equal(volfilter.read("a.nii").array, ARRAY[..., ::-1])


def test_file_to_file_is_streamed_and_is_what_the_command_writes(caplog):
    subprocess.run([COMMAND, PHANTOM, "median", "1vox", "gaussian", "2mm", "-o", "command.nii"], check=True)
    seen = []
    caplog.set_level("DEBUG", "volfilter")
    tracemalloc.start()
    chain = Pipeline().median(radius=1).gaussian(sigma="2mm")
    assert chain(PHANTOM, out="python.nii", memory="2MiB", on_progress=seen.append) is None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert Path("python.nii").read_bytes() == Path("command.nii").read_bytes()
    assert peak < Path("python.nii").stat().st_size / 2
    assert "brick(s)" in caplog.text and ": 1 brick(s)" not in caplog.text
    fractions = [one.fraction for one in seen]
    assert fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize("options", [{"host_memory": "copy"}, {"path": "texture"}, {"memory": 200_000}])
def test_how_it_is_run_changes_nothing(options, caplog):
    caplog.set_level("DEBUG", "volfilter")
    result = volfilter.median(ARRAY, radius=1, device=volfilter.devices()[0], **options)
    assert_equal(result, ndimage.median_filter(ARRAY, 3, mode="nearest"))
    assert "memory" in options or " ".join(*options.items()).replace("_", " ") in caplog.text


def test_a_chosen_value_is_reported():
    heard, out = [], np.empty_like(ARRAY)
    (report,) = Pipeline().threshold(level="otsu").measure(ARRAY, out=out, on_report=heard.append)
    assert heard == [report]
    assert (report.step, report.rows) == ("threshold", [{report.columns[0]: threshold_otsu(ARRAY)}])
    assert_equal(out, (ARRAY > threshold_otsu(ARRAY)).view(np.uint8))


def test_a_measurement_is_a_dict_or_a_list_of_them():
    inside = ARRAY[ARRAY > 9]
    stats = volfilter.stats(ARRAY, mask=ARRAY > 9, percentiles=[10, 50])
    assert (stats["count"], stats["mean"], stats["p50"]) == (inside.size, inside.mean(), np.median(inside))
    assert json.loads(json.dumps(stats)) == stats and isinstance(stats["count"], int)
    channels = volfilter.stats(ARRAY[:2], axes="cyx", percentiles=50)
    assert [row["sum"] for row in channels] == ARRAY[:2].sum(axis=(1, 2)).tolist()
    assert "p50" not in volfilter.stats(ARRAY, percentiles=[])


@pytest.mark.parametrize("labels", [0, 1, 119])
def test_a_table_is_a_list_however_long(labels):
    array = np.minimum(ARRAY, labels)
    rows = volfilter.label_stats(array, csv="table.csv")
    assert [(row["label"], row["voxels"]) for row in rows] == list(enumerate(np.bincount(array.ravel())))[1:]
    assert len(Path("table.csv").read_text().splitlines()) == 1 + labels
    assert [report.rows for report in Pipeline("label-stats").measure(array)] == [rows]


def test_a_pickled_pipeline_runs_in_another_process():
    mask = ARRAY > 60
    chain = Pipeline("median 1vox").mask(mask=mask).crop(ranges=np.s_[2:5, ...])
    expected = (ndimage.median_filter(ARRAY, 3, mode="nearest") * mask)[2:5]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_equal(pool.apply(chain, [ARRAY]), expected)
        with pytest.raises(volfilter.VolumeError, match="another grid"):
            pool.apply(chain, [ARRAY[1:]])
    assert repr(pickle.loads(pickle.dumps(chain))) == repr(chain)


def test_threads_share_a_pipeline_and_overlapping_arrays():
    chain, parts = Pipeline().median(radius=1), [ARRAY[start % 5 :] for start in range(40)]
    with ThreadPoolExecutor(8) as pool:
        for part, result in zip(parts, pool.map(chain, parts), strict=True):
            assert_equal(result, ndimage.median_filter(part, 3, mode="nearest"))
