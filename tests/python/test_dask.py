"""volfilter.dask gives the bytes of the plain functions, whatever the chunks."""

import itertools
import warnings
import weakref

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
from cluster_support import running_cluster
from conftest import assert_equal, noise, patches
from dask.callbacks import Callback

import volfilter
import volfilter.dask as vd
from volfilter import Pipeline

ARRAY = volfilter.gaussian(noise(21, 26, 35), sigma=1)
CHUNKS = (8, 16, 12)


def lazy(array=ARRAY, chunks=CHUNKS):
    return da.from_array(array, chunks)


@pytest.mark.parametrize(
    "words",
    [
        "median 1vox gaussian 2vox",
        "gaussian 2vox --border wrap",
        "gaussian 2vox --border constant median 1vox --border mirror",
        "gaussian 9vox gaussian 9vox gaussian 9vox --border reflect",
        "as a gaussian 2vox subtract @a",
        "threshold otsu",
        "rescale 0 255 --from 1% 99%",
        "threshold 62 label",
        "threshold 62 label --connectivity 26",
        "threshold otsu fill-holes remove-small 5vox clear-border label dilate 1vox",
        "threshold 62 keep-largest --count 3",
        "local-maxima 2vox",
        "tv --iterations 40 --border wrap",
        "diffusion threshold otsu",
        "resample --size 60x20x9",
        "resample --size 5x4x3",
        "rotate 30deg --axis z",
        "crop 3:30,:,5:9 pad 4vox flip x",
        "project z",
        "project x --mode std",
        "cast float32 divide 7 project y --mode mean gaussian 1vox",
    ],
)
def test_blocks_give_the_bytes_of_the_whole(words):
    result = vd.apply(words, lazy())
    expected = Pipeline(words)(ARRAY)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_equal(result.compute(), expected)


@pytest.mark.parametrize(
    "words",
    [
        "stats",
        "gaussian 1vox histogram",
        "cast float32 divide 7 stats threshold otsu stats",
        "threshold 62 label label-stats --intensity @input",
        "gaussian 1vox compare @input",
        "threshold 62 label label-stats --intensity @input --percentiles 5,50 --shape",
        "threshold 62 as found use @input threshold 70 compare @found --surface",
    ],
)
def test_measurements_are_those_of_the_whole(words):
    np.testing.assert_equal(vd.measure(words, lazy()).compute(), Pipeline(words).measure(ARRAY))


def test_a_field_in_memory_warps_blocks_and_one_from_a_step_is_refused():
    field = volfilter.Volume(noise(3, 5, 6, 7).astype("f4") / 40, axes="czyx", spacing=(5, 5, 5))
    expected = volfilter.warp(ARRAY, field=field, spacing=(1, 1, 1))
    assert_equal(vd.warp(lazy(), field=field, spacing=(1, 1, 1)).compute(), expected)
    steps = Pipeline().use(volume=field).multiply(operand=2) | Pipeline("as field use @input warp @field")
    with pytest.raises(volfilter.ArgumentError, match="save that volume first"):
        vd.apply(steps, lazy(), spacing=(1, 1, 1))


def test_every_step_has_a_function():
    assert all(callable(getattr(vd, name)) for name in volfilter._steps.__all__)
    assert vd.stats(lazy()).compute() == volfilter.stats(ARRAY)
    expected = volfilter.gaussian(ARRAY, sigma="2mm", spacing=(2, 1, 1))
    assert_equal(vd.gaussian(lazy(), sigma="2mm", spacing=(2, 1, 1)).compute(), expected)


@pytest.mark.parametrize("chunks", [((1, 0, 17, 3), (26,), (2, 33)), (1, 26, 35), -1])
def test_any_chunks_do(chunks):
    pipeline = Pipeline("median 1vox threshold otsu label")
    assert_equal(vd.apply(pipeline, lazy(chunks=chunks)).compute(), pipeline(ARRAY))
    blocked = vd.apply(pipeline, lazy(chunks=chunks), chunks=(16, 16, 32))
    assert blocked.chunks == ((16, 5), (16, 10), (32, 3))
    assert_equal(blocked.compute(), pipeline(ARRAY))


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ("zyxc", "gaussian 2vox threshold otsu"),
        ("tzyx", "threshold 62 label"),
        ("tzyx", "as a project t --mode mean as m use @a subtract @m"),
        ("ctyx", "project c"),
        ("xy", "median 1vox"),
    ],
)
def test_axes_mean_what_they_do_for_arrays(axes, words):
    array = noise(*({"c": 3, "t": 4}.get(axis, 14) for axis in axes))
    result = vd.apply(words, lazy(array, (3, 6, 9, 2)[: len(axes)]), axes=axes)
    assert_equal(result.compute(), Pipeline(words)(array, axes=axes))


@pytest.mark.parametrize("dtype", [bool, np.float64, np.int64, ">u2"])
def test_types_are_taken_as_for_arrays(dtype):
    array = (ARRAY // 62).astype(dtype)
    assert_equal(vd.flip(lazy(array), axis="x").compute(), volfilter.flip(array, axis="x"))


@pytest.mark.parametrize("words", ["median 1vox", "project z", "mask @input threshold otsu", "gaussian 1vox"])
def test_doubles_give_the_bytes_of_the_whole(words):
    array = 1e9 + np.random.default_rng(0).normal(size=ARRAY.shape)
    result, expected = vd.apply(words, lazy(array)), Pipeline(words)(array)
    assert result.dtype == expected.dtype
    assert_equal(result.compute(), expected)


def test_ids_past_53_bits_are_kept_and_counted():
    ids = ARRAY.astype(np.uint64) + np.uint64(2**63)
    assert_equal(
        vd.median(lazy(ids), radius=1).compute(), volfilter.median(ARRAY, radius=1) + np.uint64(2**63)
    )
    rows = volfilter.label_stats(ids)
    assert [row["label"] for row in rows] == np.unique(ids).tolist()
    assert vd.label_stats(lazy(ids)).compute() == rows


def test_operands_may_be_dask_arrays():
    other = noise(*ARRAY.shape, seed=1)
    expected = volfilter.subtract(ARRAY, operand=other)
    assert_equal(vd.subtract(lazy(), operand=lazy(other, 10)).compute(), expected)
    assert_equal(vd.subtract(lazy(), operand=other).compute(), expected)


def counted():
    """An array whose chunks note each time that they are made."""
    log = []

    def read(block_info):
        log.append(block_info[None]["chunk-location"])
        return ARRAY[tuple(slice(*span) for span in block_info[None]["array-location"])]

    return da.map_blocks(read, chunks=lazy().chunks, meta=ARRAY[:0, :0, :0]), log


def test_a_chain_is_one_task_for_each_block_and_reads_only_its_halo():
    array, log = counted()
    result = vd.apply("median 1vox gaussian 1vox add 1 multiply 2", array)
    assert not log
    assert sum(key[0].startswith("volfilter-chain") for key in result.dask) == array.npartitions
    result.blocks[0, 0, 0].compute()
    assert sorted(log) == list(itertools.product((0, 1), repeat=3))


def test_a_second_pass_reads_again_rather_than_keep_the_volume():
    array, log = counted()
    mask = vd.apply("threshold otsu", array[:, :, :-1] + np.uint8(0))
    labels = vd.label(mask).compute(scheduler="synchronous")
    assert_equal(labels, Pipeline("threshold otsu label")(ARRAY[:, :, :-1]))
    count = array.npartitions
    assert len(log) == 3 * count
    assert all(len(set(log[start : start + count])) == count for start in range(0, len(log), count))


class Store:
    """Notes how many of the chunks that it has given are alive at once."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
        self.given, self.most_alive = [], 0

    def __getitem__(self, slices):
        chunk = self.array[slices].copy()
        self.given.append(weakref.ref(chunk))
        self.most_alive = max(self.most_alive, sum(one() is not None for one in self.given))
        return chunk


@pytest.mark.parametrize("part", [np.s_[:], np.s_[8:, :-1]])
@pytest.mark.parametrize("words", ["median 1vox", "median 1vox threshold otsu"])
def test_chunks_of_a_store_are_not_kept_for_their_neighbours(words, part):
    store = Store(noise(24, 48, 48))
    array = da.from_array(store, 8, name=False, meta=ARRAY[:0, :0, :0])[part]
    assert_equal(vd.apply(words, array).compute(scheduler="synchronous"), Pipeline(words)(store.array[part]))
    assert store.most_alive <= 2


@pytest.mark.parametrize("words", ["fill-holes dilate 1vox", "remove-small 3vox label"])
def test_blocks_between_passes_are_not_kept_for_their_neighbours(words):
    class Watcher(Callback):
        most = 0

        def _posttask(self, key, result, graph, state, worker):
            arrays = [one for one in state["cache"].values() if isinstance(one, np.ndarray)]
            self.most = max(self.most, sum(one.size == 8**3 for one in arrays))

    mask = (noise(32, 32, 32) > 128).astype(np.uint8)
    result = vd.apply(words, da.from_array(Store(mask), 8, name=False, meta=mask[:0, :0, :0]))
    target = np.zeros(result.shape, result.dtype)
    with Watcher() as watcher:
        da.store(result, target, scheduler="synchronous")
    assert_equal(target, Pipeline(words)(mask))
    assert watcher.most <= 3


@pytest.mark.parametrize("chunks", [None, (5, 12, 7)])
@pytest.mark.parametrize(
    "words",
    ["gaussian 1vox", "gaussian 4vox", "median 1vox threshold otsu fill-holes remove-small 3vox erode 1vox"],
)
def test_a_result_may_be_stored_over_its_input(words, chunks):
    store = Store(ARRAY.copy())
    result = vd.apply(words, da.from_array(store, 8, name=False, meta=ARRAY[:0, :0, :0]), chunks=chunks)
    da.store(result, store.array, scheduler="synchronous")
    assert_equal(store.array, Pipeline(words)(ARRAY).astype(np.uint8))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("n4 --save-field field.nii", "n4 cannot be distributed"),
        ("save other.nii", "save cannot be distributed"),
        ("stats --csv table.csv", "writes no file"),
    ],
)
def test_what_cannot_be_distributed_says_so_at_once(words, message):
    array, log = counted()
    with pytest.raises(volfilter.ArgumentError, match=message):
        vd.apply(words, array)
    assert not log


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="image: it takes a Dask array"):
        vd.median(ARRAY, radius=1)
    with pytest.raises(volfilter.ArgumentError, match="chunks"):
        vd.median(lazy(), radius=1, chunks=(8, 8))
    with pytest.raises(volfilter.ArgumentError, match="spacing="):
        vd.median(lazy(), radius="1mm")
    with pytest.raises(volfilter.ArgumentError, match="compute_chunk_sizes"):
        vd.median(lazy().ravel()[lazy().ravel() > 60], radius=1)
    with pytest.raises(volfilter.ArgumentError, match="whole before the work starts"):
        vd.convolve(lazy(), kernel=da.ones((3, 3, 3)))


@pytest.mark.parametrize(
    "words",
    [
        "treat-as mask",
        "median 1vox treat-as labels",
        "treat-as labels resample --size 23x9x11",
        "threshold 20 cast float32 treat-as labels gaussian 1vox",
        "threshold 20 label treat-as intensity gaussian 1vox",
        "project z treat-as labels resample --size 23x9x1",
    ],
)
def test_a_stated_content_holds_across_blocks(words):
    result, expected = vd.apply(words, lazy(patches(), 5)), Pipeline(words)(patches())
    assert result.dtype == expected.dtype
    assert result.compute().tobytes() == expected.tobytes()


def test_labels_that_lie_in_different_blocks_are_not_averaged():
    result = vd.gaussian(lazy(patches(), (4, 6, 8)), sigma=1, content="labels")
    with pytest.raises(volfilter.ArgumentError, match='^gaussian: .*content="intensity"'):
        result.compute()


def test_unmarked_labels_are_judged_once_and_only_where_they_are_at_hand():
    store, size = Store(patches(np.float64)), (9, 13, 17)
    for array in (lazy(patches(), 5), da.from_array(store, 5, name=False, meta=store.array[:0, :0, :0])):
        with pytest.raises(volfilter.ArgumentError, match="looks like labels"):
            vd.resample(array, size=size)
    assert set(np.unique(vd.resample(array, size=size, content="labels").compute())) == {0, 10, 50, 90}
    computed, log = counted()
    vd.resample(computed, size=size)
    assert not log

    def reads(**options):
        store = Store(ARRAY)
        vd.resample(
            da.from_array(store, -1, name=False, meta=ARRAY[:0, :0, :0]),
            size=size,
            chunks=(3, 4, 5),
            **options,
        ).compute()
        return len(store.given)

    assert reads() == reads(content="intensity") + 1


def test_a_data_array_stays_lazy_and_keeps_its_meaning():
    coords = {"x": ("x", np.arange(35) * 2.0, {"units": "um"}), "y": ("y", np.arange(26.0), {"units": "um"})}
    image = xarray.DataArray(ARRAY, coords, ("channel", "y", "x"), "cells").chunk(x=12)
    steps = Pipeline().mask(mask=image > 55).gaussian(sigma="2um").threshold(level=50).label()
    result = vd.apply(steps, image)
    assert result.chunks
    # Only values that are there can be sampled for the fingerprint.
    expected = steps(image).assign_attrs(volfilter_values='{"dtype": "uint32"}')
    xarray.testing.assert_identical(result.compute(), expected)
    with pytest.raises(volfilter.ArgumentError, match="average labels"):
        vd.gaussian(result, sigma=1).compute()


def test_on_a_cluster(tmp_path):
    def settings():
        import os

        from volfilter._cluster import worker

        return worker._claim[0], os.environ["POCL_MAX_PTHREAD_COUNT"]

    (tmp_path / "workers").mkdir()
    volfilter.write(ARRAY, "beside_the_client.nii")
    words = "median 1vox threshold otsu label multiply beside_the_client.nii"
    with running_cluster(tmp_path / "workers") as cluster, cluster.client() as client:
        kept = lazy().persist()
        result, row = dask.compute(vd.apply(words, kept), vd.stats(kept))
        assert_equal(result, Pipeline(words)(ARRAY))
        assert row == volfilter.stats(ARRAY)
        (first, threads), (second, _) = client.run(settings).values()
        assert first != second
        assert threads == "1"
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            vd.apply("multiply 9 cast uint8", kept).compute()
        assert any(warning.category is volfilter.VolumeWarning for warning in said)


@pytest.mark.parametrize("chunks", [(1, 1, 1), (1, 1, 2), (3, 1, 1)])
@pytest.mark.parametrize("steps", ["label", "keep-largest", "fill-holes", "label label-stats dilate 1vox"])
def test_objects_in_chunks_of_one_voxel(steps, chunks):
    mask = (noise(3, 4, 5) > 60).astype(np.uint8)
    found = volfilter.dask.apply(steps, da.from_array(mask, chunks)).compute()
    assert_equal(found, volfilter.Pipeline(steps)(mask))


def test_regions_grow_across_blocks():
    seed = np.unravel_index(ARRAY.argmax(), ARRAY.shape)
    how = {"seed": tuple(map(int, seed)), "range": (int(np.median(ARRAY)) + 3, 255)}
    grown = volfilter.grow(ARRAY, **how)
    assert grown[seed] and 100 < grown.sum() < (ARRAY >= how["range"][0]).sum()
    assert_equal(vd.grow(lazy(), **how).compute(), grown)
    levels = {"low": how["range"][0], "high": int(ARRAY.max()) - 5}
    assert_equal(vd.hysteresis(lazy(), **levels).compute(), volfilter.hysteresis(ARRAY, **levels))
