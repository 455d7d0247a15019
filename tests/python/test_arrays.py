"""Any array in, and the right array out."""

import gc
import time
import tracemalloc
import weakref

import numpy as np
import pytest
from conftest import assert_close, assert_equal, noise
from scipy import ndimage

import volfilter

RAMP = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)


def smoothed(array, sigma, **options):
    return ndimage.gaussian_filter(array.astype(np.float64), sigma, **{"mode": "nearest", **options})


def shifted_by_a_byte(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


VIEWS = {
    "fortran": np.asfortranarray,
    "transposed": lambda a: a.transpose(2, 0, 1),
    "reversed": lambda a: a[::-1, :, ::-1],
    "strided": lambda a: a[:, 1:, ::2],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": shifted_by_a_byte,
    "list": lambda a: a.tolist(),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_gives_what_its_copy_gives(view):
    given = view(RAMP.astype(np.float32))
    copy = np.array(given, np.float32, order="C")
    result = volfilter.gaussian(given, sigma=(0.5, 1, 2))
    assert_equal(result, volfilter.gaussian(copy, sigma=(0.5, 1, 2)))
    assert_close(result, smoothed(copy, (0.5, 1, 2)))


@pytest.mark.parametrize(
    "given, gives",
    [("?", "?"), (">i2", "i2"), ("i8", "i8"), (">u8", "u8"), ("f2", "f4"), ("f8", "f8"), ("g", "f8")],
)
def test_types_are_taken_as_the_command_takes_them(given, gives):
    array = (RAMP % 7).astype(given)
    assert_equal(volfilter.use(array, volume="@input"), array.astype(gives))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_no_step_changes_no_value(dtype):
    limits = np.finfo(dtype) if "f" in dtype else np.iinfo(dtype)
    array = np.array([[[limits.min, 0, limits.max]]], dtype)
    assert_equal(volfilter.Pipeline()(array), array)


def test_what_is_no_volume_is_refused():
    for wrong in (RAMP.astype(complex), RAMP.astype(object), np.ma.masked_less(RAMP, 3), None, 3, {}):
        with pytest.raises(TypeError, match="^image: "):
            volfilter.median(wrong, radius=1)
    for wrong in (RAMP[:0], [[1, 2], [3]]):
        with pytest.raises(ValueError, match="^image: "):
            volfilter.median(wrong, radius=1)


@pytest.mark.parametrize("order, axes", [("C", "zyx"), ("F", "xyz")])
def test_packed_arrays_are_not_copied(order, axes):
    array = np.asarray(noise(64, 128, 256), order=order)
    out = np.empty_like(array)
    tracemalloc.start()  # NumPy tells it of every array
    fresh = volfilter.median(array, radius=1, axes=axes)
    assert volfilter.median(array, radius=1, axes=axes, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 8
    assert fresh.flags.writeable and fresh.strides == array.strides
    assert_equal(out, fresh)


def test_a_cpu_reads_the_array_where_it_lies(caplog):
    caplog.set_level("DEBUG", "volfilter")
    volfilter.median(noise(32, 32, 32), radius=1, device="cpu")
    assert "use (no copy)" in caplog.text


def test_a_result_outlives_its_run_and_an_input_does_not():
    array = noise(64, 64, 64)
    expected, alive = ndimage.median_filter(array, 3, mode="nearest"), weakref.ref(array)
    part = volfilter.median(array, radius=1)[5:9]
    del array
    gc.collect()
    assert_equal(part, expected[5:9])
    for _ in range(1000):  # a driver may take a moment to hand the memory back
        if alive() is None:
            break
        time.sleep(0.01)
    assert alive() is None


@pytest.mark.parametrize("name", ["fortran", "reversed", "swapped"])
def test_out_may_be_any_view(name):
    array = noise(3, 4, 5, dtype=np.float32)
    out = VIEWS[name](np.zeros_like(array))
    assert volfilter.gaussian(array, sigma=1, out=out) is out
    assert_close(out, smoothed(array, 1))


def test_out_may_overlap_an_input():
    array = noise(9, 8, 7, dtype=np.float32)
    expected = smoothed(array[1:], 1)
    volfilter.gaussian(array[1:], sigma=1, out=array[:-1])
    assert_close(array[:-1], expected)
    other, expected = np.ones_like(array), array + 1
    assert_equal(volfilter.add(array, operand=other, out=other), expected)


@pytest.mark.parametrize(
    "out, error",
    [
        (np.zeros((5, 4, 3), np.uint8), ValueError),
        (np.zeros((3, 4, 5), np.float32), ValueError),
        (np.zeros((3, 4, 10), np.float32)[..., ::2], ValueError),
        (np.zeros(60, np.uint8), ValueError),
        (np.broadcast_to(np.uint8(0), (3, 4, 5)), ValueError),
        (np.zeros((3, 4, 5), bool), ValueError),
        ([], TypeError),
    ],
)
def test_a_wrong_out_is_refused_untouched(out, error):
    with pytest.raises(error, match="^out: "):
        volfilter.median(RAMP, radius=1, out=out)
    assert not np.any(out)


def test_out_cannot_swap_channels_and_time():
    with pytest.raises(ValueError, match="^out: .*2 channels"):
        volfilter.Pipeline()(noise(2, 3, 4, 5), axes="ctyx", out=np.empty((3, 2, 4, 5), np.uint8))


def test_spacing_and_tuples_are_in_array_order():
    array = noise(9, 10, 11, dtype=np.float32)
    assert_close(volfilter.gaussian(array, sigma="2mm", spacing=(4, 2, 1)), smoothed(array, (0.5, 1, 2)))
    assert_close(volfilter.gaussian(array, sigma=2, spacing=(4, 2, 1)), smoothed(array, 2))
    assert_close(
        volfilter.gaussian(array, sigma=("1um", 0, "4um"), spacing="2um"), smoothed(array, (0.5, 0, 2))
    )
    assert_close(volfilter.gaussian(array, sigma="2x1x0.5vox"), smoothed(array, (0.5, 1, 2)))
    assert_close(
        volfilter.gaussian(array, sigma="2mm", spacing=np.array([4, 2, 1]), axes="xzy"),
        smoothed(array, (0.5, 1, 2)),
    )


@pytest.mark.parametrize(
    "shape, axes, sigma, full",
    [
        ((2, 5, 6, 7), "tzyx", 1, (0, 1, 1, 1)),
        ((5, 6, 7, 3), "ZYXC", (0.5, 1, 2), (0.5, 1, 2, 0)),
        ((5, 6, 7, 3), "zyxc", (0.5, 1, 2, 0), (0.5, 1, 2, 0)),
        ((2, 5, 3, 6, 7), "tzcyx", 1, (0, 1, 0, 1, 1)),
        ((5, 6, 7), (0, -1), (1, 2), (1, 0, 2)),
        ((6, 7), None, 1, 1),
        ((6, 7), None, "1vox", 1),
        ((7,), None, 2, 2),
    ],
)
def test_axes_say_what_is_filtered(shape, axes, sigma, full):
    array = noise(*shape, dtype=np.float32)
    result = volfilter.gaussian(array, sigma=sigma, axes=axes, border="constant", fill=3)
    assert_close(result, smoothed(array, full, mode="constant", cval=3))


@pytest.mark.parametrize("axes", [None, "zyx", "zzyx", "azyx", (2, 1, 3), (0,), (1, 2, 4)])
def test_wrong_axes_are_refused(axes):
    with pytest.raises(ValueError, match="axes"):
        volfilter.median(noise(2, 3, 4, 5), radius=1, axes=axes)


def test_operands_have_the_axes_of_the_input():
    series, mask = noise(4, 5, 6, 2), noise(4, 5, 6, seed=1) > 60
    assert_equal(volfilter.mask(series, mask=mask, axes="xyzt"), series * mask[..., None])
    assert_equal(volfilter.add(series, operand=series, axes="xyzt"), 2 * series.astype(np.float32))
    with pytest.raises(ValueError, match="<mask> lies on another grid"):
        volfilter.mask(series, mask=mask[1:], axes="xyzt")
