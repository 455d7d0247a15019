"""Steps that reach across a whole frame, on Dask: distances go by lines, and the others by frames."""

import subprocess
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import zarr
from cluster_support import running_cluster
from conftest import COMMAND, assert_equal, noise
from dask.callbacks import Callback

import volfilter
import volfilter.dask as vd
from volfilter import Pipeline

SCAN = volfilter.gaussian(noise(36, 40, 70), sigma=1.5)
SERIES = volfilter.gaussian(noise(2, 3, 12, 14, 20), sigma=1, axes="ctzyx")
SEEDS = "as a threshold 70 label as seeds use @a"


class Tasks(Callback):
    """Notes each task that runs, and the largest array that any is handed or gives."""

    def __init__(self):
        super().__init__()
        self.names, self.largest = [], 0

    def _posttask(self, key, result, graph, state, worker):
        self.names.append(key[0] if isinstance(key, tuple) else key)
        if self.names[-1].startswith("volfilter-chain"):
            handed = sum(getattr(state["cache"].get(one), "size", 0) for one in state["dependencies"][key])
            self.largest = max(self.largest, handed, result.size)

    def count(self, kind):
        return sum(name.startswith(f"volfilter-{kind}-") for name in self.names)


@pytest.mark.parametrize(
    "words",
    [
        "threshold 55 distance",
        "distance --signed",
        "threshold 55 distance --nearest",
        "threshold 55 as a distance gaussian 1vox mask @a",
        "threshold 66 label expand-labels 3mm",
        "threshold 66 label expand-labels 50mm",
    ],
)
def test_distances_go_across_blocks(words):
    image, spacing = SCAN * (SCAN > 58), (1.5, 0.7, 0.7)
    result = vd.apply(words, da.from_array(image, (12, 16, 32)), spacing=spacing)
    with Tasks() as tasks:
        assert_equal(result.compute(scheduler="synchronous"), Pipeline(words)(image, spacing=spacing))
    assert sorted(result.chunksize)[-3:] == [12, 16, 32]
    assert 0 < tasks.largest < image.size / 3


def test_a_long_length_in_a_longer_volume_needs_no_whole_lines():
    labels = np.where(noise(300, 3, 330) > 118, noise(300, 3, 330, seed=1), 0)
    labels[40:200, :, 100:250] = 0
    result = vd.expand_labels(da.from_array(labels, 64), length=34)
    assert_equal(result.compute(), volfilter.expand_labels(labels, length=34))


def test_distances_are_measured_in_each_frame():
    words = "threshold 55 distance stats --per-time"
    found = vd.measure(words, da.from_array(SERIES, 8), axes="ctzyx").compute()
    np.testing.assert_equal(found, Pipeline(words).measure(SERIES, axes="ctzyx"))


@pytest.mark.parametrize(
    ("words", "groups"),
    [
        (f"{SEEDS} watershed @seeds --invert", 6),
        ("as a subtract 5 cast uint8 as b use @a reconstruct @b median 1vox threshold otsu", 6),
        ("as a project t --mode min as b use @a reconstruct @b treat-as intensity reconstruct @b", 6),
        ("threshold 55 skeletonize", 6),
        ("threshold 55 thickness", 6),
        ("hysteresis 55 70", 0),
        ("grow 5,5,5vox --range 40..120", 0),
        ("h-maxima 3", 6),
        ("median 1vox n4 --levels 1 --iterations 3", 2),
        ("diffusion --tolerance 0.1", 1),
    ],
)
def test_a_step_that_cannot_be_cut_has_a_task_for_each_group_of_frames(words, groups):
    result = vd.apply(words, da.from_array(SERIES, (2, 2, 8, 8, 16)), axes="ctzyx")
    with Tasks() as tasks:
        assert_equal(result.compute(scheduler="synchronous"), Pipeline(words)(SERIES, axes="ctzyx"))
    assert tasks.count("whole") == groups
    assert result.chunksize == (1, 1, 8, 8, 16)


@pytest.mark.parametrize("words", ["branches", "skeletonize --prune 2vox branches"])
def test_a_table_of_whole_frames_keeps_its_columns(words):
    tubes = np.zeros(SERIES.shape, bool)
    for channel, time in np.ndindex(2, 3):
        tubes[channel, time, 3 : 8 + channel, 4:9, 2 : 14 + 2 * time] = True
    with Tasks() as tasks:
        found = vd.measure(words, da.from_array(tubes, 8), axes="ctzyx").compute(scheduler="synchronous")
    np.testing.assert_equal(found, Pipeline(words).measure(tubes, axes="ctzyx"))
    assert tasks.count("whole") == 6


def test_peaks_are_those_of_each_frame_alone():
    series = SERIES.astype("int16")
    series[0, 1], series[1, 0] = 300, series[1, 0] - 200
    found = vd.apply("h-maxima 3", da.from_array(series, 8), axes="ctzyx").compute(scheduler="synchronous")
    assert not found[0, 1].any() and found[1, 0].any()
    for frame in np.ndindex(2, 3):
        assert_equal(found[frame], volfilter.h_maxima(series[frame], height=3))


def test_one_frame_of_the_result_takes_one_task():
    result = vd.apply(f"{SEEDS} watershed @seeds", da.from_array(SERIES, 8), axes="ctzyx")
    with Tasks() as tasks:
        result[1, 2].compute(scheduler="synchronous")
    assert tasks.count("whole") == 1


@pytest.mark.parametrize("frames", [np.s_[:], np.s_[:1, :1], np.s_[:, :1]])
@pytest.mark.parametrize("kind", ["dask", "memory", "file"])
def test_a_second_volume_is_parted_into_the_same_frames(kind, frames):
    markers = np.where(SERIES > 70, noise(*SERIES.shape), 0)[frames]
    expected = volfilter.watershed(SERIES, markers=markers, axes="ctzyx")
    volfilter.write(markers, "markers.zarr", axes="ctzyx")
    given = {"dask": da.from_array(markers, 7), "memory": markers, "file": "markers.zarr"}[kind]
    assert_equal(vd.watershed(da.from_array(SERIES, 10), markers=given, axes="ctzyx").compute(), expected)


def test_on_a_real_cluster(tmp_path):
    def printed(command, words, *more):
        done = subprocess.run([command, *words.split(), *more], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    volfilter.write(SERIES, "in.zarr", axes="ctzyx", spacing=(2, 1, 1))
    words = (
        "in.zarr threshold 58 as mask distance as depth threshold 1.5 label expand-labels 1mm as seeds "
        "use @depth watershed @seeds --invert --mask @mask label-stats --csv {0}.csv -o {0}.zarr"
    )
    printed(COMMAND, words.format("expected"))
    (tmp_path / "workers").mkdir()
    with running_cluster(tmp_path / "workers") as cluster:
        options = "--scheduler", cluster.address, "--block", "16x8x8"
        printed(COMMAND.with_name("volfilter-cluster"), words.format("out"), *options)
        with cluster.client():
            found = vd.apply("threshold 55 distance --nearest", da.from_array(SCAN, 24)).compute()
    assert_equal(zarr.open_array("out.zarr/0")[:], zarr.open_array("expected.zarr/0")[:])
    assert Path("out.csv").read_text() == Path("expected.csv").read_text()
    assert Path("out.csv").read_text().startswith("channel,time,")
    assert_equal(found, Pipeline("threshold 55 distance --nearest")(SCAN))
