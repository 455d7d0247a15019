"""What `register` and its neighbours give in Python."""

import pickle

import dask.array as da
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import xarray
from scipy import ndimage

import volfilter
import volfilter.dask
from volfilter import Pipeline, Volume

SHIFT = (1.5, -2, 1)  # z, y, x
SCENE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(44, 48, 52)), 2.5).astype(np.float32)
SCENE = 100 + 30 * SCENE / SCENE.std()
FIXED = SCENE[6:-6, 6:-6, 6:-6].copy()
MOVING = ndimage.shift(SCENE, SHIFT)[6:-5, 6:-5, 6:-5].copy()
KINDS = {
    "array": (lambda array: array, np.ndarray),
    "volume": (lambda array: Volume(array, spacing=1), Volume),
    "simpleitk": (lambda array: Volume(array, spacing=1).to_simpleitk(), sitk.Image),
    "nibabel": (lambda array: Volume(array, spacing=1).to_nibabel(), nibabel.Nifti1Image),
    "xarray": (lambda array: Volume(array, spacing=1).to_xarray(), xarray.DataArray),
}


def values_of(image):
    if isinstance(image, sitk.Image):
        return sitk.GetArrayFromImage(image)
    return image.get_fdata().T if isinstance(image, nibabel.Nifti1Image) else np.asarray(image)


def assert_inside_near(image, expected):
    inside = np.s_[4:-4, 4:-4, 4:-4]
    assert values_of(image).shape == expected.shape
    assert abs(values_of(image) - expected)[inside].mean() < 1


@pytest.fixture(scope="module")
def bent():
    return volfilter.register(Volume(MOVING, spacing=2), fixed=Volume(FIXED, spacing=2), model="deformable")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_image_comes_back_with_its_transforms(kind):
    make, own_class = KINDS[kind]
    moved = volfilter.register(make(MOVING), fixed=make(FIXED), model="rigid")
    assert isinstance(moved, own_class) and moved.fit["correlation"] > 0.9
    assert_inside_near(moved, FIXED)
    np.testing.assert_allclose(moved.transform.matrix[:3, 3], SHIFT[::-1], atol=0.1)
    np.testing.assert_allclose(moved.inverse.matrix @ moved.transform, np.eye(4), atol=1e-9)
    again = volfilter.transform(make(MOVING), matrix=moved.transform)
    assert np.array_equal(values_of(again), values_of(moved))
    assert_inside_near(volfilter.transform(make(FIXED), matrix=moved.inverse), MOVING)


def test_a_spacing_holds_for_both_arrays():
    moved = volfilter.register(MOVING, fixed=FIXED, model="translation", spacing=(3, 2, 1))
    np.testing.assert_allclose(moved.transform.matrix[2::-1, 3] / (3, 2, 1), SHIFT, atol=0.1)


@pytest.mark.parametrize("kind", ["array", "xarray"])
def test_such_a_result_is_an_ordinary_one_besides(kind):
    make = KINDS[kind][0]
    moved = volfilter.register(make(MOVING), fixed=make(FIXED), model="translation")
    assert np.array_equal(pickle.loads(pickle.dumps(moved)).transform.matrix, moved.transform.matrix)
    assert not hasattr(moved + 1, "transform") and not hasattr(moved[1:], "transform")
    assert np.array_equal(volfilter.flip(moved, axis="x"), np.asarray(moved)[..., ::-1])
    if kind == "array":
        assert type(moved + 1) is np.ndarray and type(moved.max()) is np.float32
    else:
        assert moved.dims == ("z", "y", "x") and "transform" not in moved.attrs


def test_a_deformable_transform_is_pickled_saved_and_inverted(bent):
    moving = Volume(MOVING, spacing=2)
    transform = pickle.loads(pickle.dumps(bent.transform))
    assert np.array_equal(volfilter.transform(moving, matrix=transform), bent)
    assert_inside_near(volfilter.transform(Volume(FIXED, spacing=2), matrix=transform.inverse), MOVING)
    for name in "t.h5", "t.nii.gz":
        transform.save(name)
        np.testing.assert_allclose(volfilter.transform(moving, matrix=name, like=bent), bent, atol=0.01)
    assert volfilter.jacobian(bent, of=transform).folded == 0
    assert not transform.is_linear and "deformable" in repr(transform)
    with pytest.raises(volfilter.ArgumentError, match="linear_part"):
        np.asarray(transform)
    with pytest.raises(volfilter.ArgumentError, match="only a linear"):
        transform.save("t.tfm")


def test_a_chain_takes_transforms_of_every_kind(bent):
    fixed = Volume(FIXED, spacing=2)
    shift = np.eye(4)
    shift[0, 3] = 4
    field = Volume(np.zeros((3, 3, 3, 3), np.float32), affine=np.diag([99, 99, 99, 1]), axes="czyx")
    field.array[0] = 1  # to the left
    step = Pipeline().transform(
        matrix=bent.transform, then=[bent.inverse, shift.tolist(), field, field], convention="ras"
    )
    assert_inside_near(pickle.loads(pickle.dumps(step))(fixed), np.roll(FIXED, -1, 2))
    one = volfilter.transform(fixed, matrix=np.eye(4), then=shift.tolist(), convention="ras")
    assert np.array_equal(one.array[..., :-2], FIXED[..., 2:])


def test_dask_applies_a_transform_and_finds_none(bent):
    lazy = da.from_array(MOVING, chunks=20)
    assert np.array_equal(volfilter.dask.transform(lazy, matrix=bent.transform, spacing=2).compute(), bent)
    expected = volfilter.jacobian(MOVING, of=bent.inverse, spacing=2)
    assert np.array_equal(volfilter.dask.jacobian(lazy, of=bent.inverse, spacing=2).compute(), expected)
    for step in (
        lambda: volfilter.dask.register(lazy, fixed=Volume(FIXED, spacing=2), spacing=2),
        lambda: volfilter.dask.motion_correct(da.stack([lazy, lazy]), axes="tzyx", spacing=2),
    ):
        with pytest.raises(volfilter.ArgumentError, match="on one machine"):
            step()


def test_a_corrected_series_has_its_table():
    series = np.stack([FIXED, MOVING[:-1, :-1, :-1]])
    corrected = volfilter.motion_correct(series, axes="tzyx", spacing=1, to="first")
    assert_inside_near(corrected[1], FIXED)
    assert [corrected.table[1][name] for name in ("m23", "m13", "m03")] == pytest.approx(SHIFT, abs=0.1)
