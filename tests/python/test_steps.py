"""Every step is a function, and each type of parameter takes the values that Python's users would give."""

import inspect
import json
import keyword
import pickle
import pydoc
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, ROOT, assert_close, assert_equal, noise
from scipy import ndimage

import volfilter
from volfilter import Pipeline, Volume

STEPS = json.loads(subprocess.check_output([COMMAND, "list", "--json"]))
ARRAY = noise(8, 9, 10)
FLOATS = noise(8, 9, 10, dtype=np.float32)


def python_name(name):
    return {"axes": "border_axes"}.get(name, name).replace("-", "_") + "_" * keyword.iskeyword(name)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["name"])
def test_a_step_is_a_function_and_a_method(step):
    name = python_name(step["name"])
    assert name in volfilter.__all__
    assert f"def {name}(" in Path(volfilter.__file__).with_suffix(".pyi").read_text()
    for function in (getattr(volfilter, name), getattr(Pipeline, name)):
        parameters = dict(list(inspect.signature(function).parameters.items())[1:])
        assert all(one.kind is one.KEYWORD_ONLY for one in parameters.values())
        assert function.__doc__.startswith(step["summary"])
        assert pickle.loads(pickle.dumps(function)) is function
        for declared in step["parameters"]:
            if declared["name"] != "json":
                one = parameters[python_name(declared["name"])]
                assert (one.default is one.empty) == declared["required"]
                assert f"\n{one.name}\n" in inspect.getdoc(function)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["name"])
def test_a_value_of_the_wrong_type_is_refused_by_name(step):
    method = getattr(Pipeline(), python_name(step["name"]))
    parameters = inspect.signature(method).parameters
    required = [name for name, one in parameters.items() if one.default is one.empty]
    if not required:
        assert repr(method()) == f"Pipeline().{method.__name__}()"  # so every default is taken
    for name in required[:1] or parameters:
        with pytest.raises(TypeError, match=f"^{method.__name__}: {name}: it takes .*, not object$"):
            method(**dict.fromkeys([*required, name], object()))


def test_help_lists_the_steps():
    assert "gaussian(image" in pydoc.render_doc(volfilter, renderer=pydoc.plaintext)


@pytest.mark.parametrize(
    "name, values, error, message",
    [
        ("median", {}, TypeError, "'radius'"),
        ("median", {"radius": 1, "size": 3}, TypeError, "'size'"),
        ("median", {"radius": None}, TypeError, "radius: .* not None"),
        ("median", {"radius": True}, TypeError, "radius: .* not bool"),
        ("median", {"radius": -1}, ValueError, "radius: .*not negative"),
        ("median", {"radius": float("nan")}, ValueError, "radius: .*finite"),
        ("median", {"radius": 0.2}, ValueError, "radius"),
        ("median", {"radius": "2"}, ValueError, "radius: .*no unit"),
        ("median", {"radius": "2mm"}, ValueError, "radius: .*give one with spacing="),
        ("median", {"radius": (1, 2)}, ValueError, r"radius: 2 values .*\(z, y, x\)"),
        ("median", {"radius": ("1mm", 1, 1)}, ValueError, "radius: .*one unit"),
        ("median", {"radius": (1, 1, 1), "axes": "tyx"}, ValueError, "radius: .*value for t"),
        ("median", {"radius": 1, "border": "reflct"}, ValueError, "border: .*did you mean 'reflect'"),
        ("median", {"radius": 1, "fill": "3"}, TypeError, "fill: "),
        ("median", {"radius": 1, "spacing": (1, 0, 1)}, ValueError, "^spacing: "),
        ("median", {"radius": 1, "spacing": "1vox"}, ValueError, "^spacing: "),
        ("median", {"radius": 1, "spacing": {}}, TypeError, "^spacing: "),
        ("median", {"radius": 1, "axes": 3}, TypeError, "^axes: "),
        ("median", {"radius": 1, "memory": "lots"}, ValueError, "^memory: "),
        ("median", {"radius": 1, "memory": 0}, ValueError, "^memory: "),
        ("median", {"radius": 1, "memory": 10}, MemoryError, 'at least memory="'),
        ("median", {"radius": 1, "path": "fast"}, ValueError, "^path: "),
        ("median", {"radius": 1, "host_memory": 1}, TypeError, "^host_memory: "),
        ("median", {"radius": 1, "device": 1.5}, TypeError, "^device: "),
        ("median", {"radius": 1, "device": "none such"}, volfilter.DeviceError, "no OpenCL device matches"),
        ("median", {"radius": 1, "on_progress": 1}, TypeError, "^on_progress: "),
        ("gaussian", {}, ValueError, "sigma"),
        ("gaussian", {"sigma": 1, "truncate": 1000}, ValueError, "truncate must be from"),
        ("percentile", {"radius": 1}, ValueError, "rank"),
        ("tv", {"iterations": 2.5}, TypeError, "iterations: "),
        ("threshold", {"level": 1, "below": "no"}, TypeError, "below: "),
        ("threshold", {"level": (1, 2, 3)}, ValueError, "level: "),
        ("rescale", {"low": 0, "high": 1, "from_": ("a", 1)}, ValueError, "from_: "),
        ("cast", {"type": np.float16}, ValueError, "type: "),
        ("crop", {"ranges": np.s_[::2]}, ValueError, "ranges: "),
        ("crop", {"ranges": np.s_[1, :, :]}, TypeError, "ranges: "),
        ("flip", {"axis": 3}, ValueError, "axis: "),
        ("resample", {"spacing": "1mm"}, ValueError, "give one with input_spacing="),
        ("transform", {"matrix": np.eye(3)}, ValueError, "matrix: "),
        ("add", {"operand": FLOATS.astype(complex)}, TypeError, "operand: "),
        ("convolve", {"kernel": 3}, ValueError, "kernel"),
    ],
)
def test_wrong_arguments_are_named(name, values, error, message):
    with pytest.raises(error, match=message):
        getattr(volfilter, name)(ARRAY, **values)


def test_parameters_are_keyword_only():
    with pytest.raises(TypeError, match="positional"):
        volfilter.gaussian(ARRAY, 2)


@pytest.mark.parametrize(
    "name, values, expected",
    [
        ("median", {"radius": np.int64(1), "border": "wrap"}, ndimage.median_filter(ARRAY, 3, mode="wrap")),
        ("crop", {"ranges": np.s_[1:3, :, -4:]}, ARRAY[1:3, :, -4:]),
        ("crop", {"ranges": np.s_[2:5]}, ARRAY[2:5]),
        ("crop", {"ranges": np.s_[..., 2:5]}, ARRAY[..., 2:5]),
        ("crop", {"ranges": np.s_[2:5], "axes": "xyz"}, ARRAY[2:5]),
        ("crop", {"ranges": np.s_[1:3, 2:5], "axes": "tyx"}, ARRAY[:, 1:3, 2:5]),
        ("crop", {"ranges": "1:3,:,:"}, ARRAY[:, :, 1:3]),
        ("pad", {"length": (1, 0, 2)}, np.pad(ARRAY, [(1, 1), (0, 0), (2, 2)])),
        ("flip", {"axis": 0}, ARRAY[::-1]),
        ("flip", {"axis": "z", "axes": "xyz"}, ARRAY[:, :, ::-1]),
        ("resample", {"size": (16, 9, 10), "interpolation": "nearest"}, ARRAY.repeat(2, 0)),
        ("threshold", {"level": 60, "below": np.True_}, ARRAY <= 60),
        ("threshold", {"level": (20, 60.5)}, (ARRAY >= 20) & (ARRAY <= 60)),
        ("clamp", {"low": 20, "high": "100%"}, ARRAY.clip(20)),
        ("cast", {"type": np.int16}, ARRAY.astype(np.int16)),
        ("calc", {"expression": "v * a + b", "with_": {"a": ARRAY, "b": 2}}, ARRAY.astype("f4") ** 2 + 2),
    ],
)
def test_values_mean_what_they_do_in_numpy(name, values, expected):
    assert_equal(getattr(volfilter, name)(ARRAY, **values), expected)


def test_values_mean_what_the_commands_words_do():
    volume = Volume(FLOATS, spacing=(2, 1, 0.5))
    shift = np.eye(4)
    shift[0, 3] = 1.5
    np.savetxt("shift.txt", shift)
    sharpen = ROOT / "apps/examples/sharpen.cl"
    for values, words in [
        (Pipeline().rotate(angle=30, axis=1), "rotate 30deg --axis y"),
        (Pipeline().resample(spacing=(1, 2, 0.25)), "resample 0.25x2x1mm"),
        (Pipeline().transform(matrix=shift, convention="ras"), "transform shift.txt --convention ras"),
        (Pipeline().rescale(low=0, high=9, from_=(10, 90)), "rescale 0 9 --from 10 90"),
        (Pipeline().vesselness(sigmas=[1, "1mm"], gamma=5), "vesselness 1vox,1mm --gamma 5"),
        (Pipeline().kernel(source=sharpen, set={"amount": 2}), ["kernel", str(sharpen), "--set=amount=2"]),
    ]:
        result, expected = values(volume), Pipeline(words)(volume)
        assert_equal(result.array, expected.array)
        assert_equal(result.affine, expected.affine)
        assert result.shape != volume.shape or np.any(result.array != FLOATS)


def test_resample_keeps_its_own_spacing():
    assert volfilter.resample(FLOATS, spacing="1mm", input_spacing=(2, 1, 0.5)).shape == (16, 9, 5)
    assert volfilter.resample(FLOATS, spacing=(2, 1, 0.5)).shape == (4, 9, 20)


def test_objects_take_voxels_and_axes():
    mask = ARRAY > 90
    labels, _ = ndimage.label(mask)
    assert_equal(volfilter.label(mask), labels.astype(np.uint32))
    large = np.bincount(labels.ravel())[labels] >= 3
    assert_equal(volfilter.remove_small(mask, size=3), mask & large)
    slice_by_slice = np.array([ndimage.binary_fill_holes(one) for one in ~mask])
    assert_equal(volfilter.fill_holes(~mask, axes=(1, 2)), slice_by_slice)
    inner = mask & ~np.isin(labels, labels[:, :, [0, -1]])
    assert_equal(volfilter.clear_border(mask, border_axes="x"), inner)


def test_a_kernel_is_an_array():
    kernel = np.random.default_rng(1).uniform(0, 0.1, (3, 1, 5))
    expected = ndimage.convolve(FLOATS.astype(float), kernel, mode="nearest")
    assert_close(volfilter.convolve(FLOATS, kernel=kernel), expected)


def test_a_build_error_holds_the_log():
    Path("broken.cl").write_text("float filter(VF_VOLUME) { return --spacing; }")
    with pytest.raises(volfilter.BuildError, match="broken.cl:1"):
        volfilter.kernel(FLOATS, source="broken.cl")


def test_warnings_point_at_the_caller():
    with pytest.warns(volfilter.VolumeWarning, match="saturate") as caught:
        volfilter.cast(FLOATS * 10, type="uint8")
    assert [one.filename for one in caught] == [__file__]
    with warnings.catch_warnings(action="error"), pytest.raises(volfilter.VolumeWarning, match="mask"):
        volfilter.gaussian(ARRAY > 60, sigma=1)
