"""What voxels mean: masks as bools, and the content and meaning of arrays and Volumes."""

import pickle

import nibabel
import numpy as np
import pytest
from conftest import assert_equal, noise, patches
from numpy.testing import assert_allclose

import volfilter
from volfilter import File, Pipeline, Volume

ARRAY = noise(4, 5, 6)
PARTS = ["content", "unit", "label_names", "label_colours", "channel_names", "channel_colours"]
PARTS += ["gradients", "frame_of_reference"]


def meaning(volume):
    return {name: getattr(volume, name) for name in PARTS}


def atlas():
    names, colours = {10: "liver", 90: "r\u00e9nal"}, {10: (255, 0, 7)}
    return Volume(patches(), spacing=2, content="labels", label_names=names, label_colours=colours)


def series():
    return Volume(
        noise(2, 3, 4, 5, 6),
        axes="ctzyx",
        spacing=1,
        unit="Gy",
        channel_names=["real", "imaginary"],
        channel_colours=[None, (0, 255, 0)],
        gradients=[(0, (0, 0, 0)), (1000, (3, 4, 0)), (500, np.array([0, 0, 1]))],
        frame_of_reference="1.2.3",
    )


def test_a_mask_picks_voxels():
    assert_equal(ARRAY[volfilter.threshold(ARRAY, level=31)], ARRAY[ARRAY > 31])


@pytest.mark.parametrize(
    "route",
    [
        lambda steps, **options: steps(ARRAY, **options),
        lambda steps, **options: steps.run_async(ARRAY, **options).result(),
        lambda steps, **options: steps(Volume(ARRAY), **options).array,
    ],
)
@pytest.mark.parametrize(
    "words, expected",
    [("threshold 31", ARRAY > 31), ("treat-as mask", ARRAY != 0), ("subtract 60 treat-as mask", ARRAY != 60)],
)
def test_a_mask_comes_back_as_valid_bools(route, words, expected):
    for out in (None, np.empty(ARRAY.shape, bool), np.empty(ARRAY.shape[::-1], bool).T):
        result = route(Pipeline(words), out=out)
        assert result.dtype == bool and (out is None or result is out)
        assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("marked", [np.int64(2**40), np.float64(1e-300), np.float32("nan")])
def test_any_value_but_zero_is_true(marked):
    mask = np.where(ARRAY > 31, marked, 0)
    for out in (None, np.empty(ARRAY.shape, bool)):
        assert_equal(volfilter.flip(mask, axis=0, content="mask", out=out), ARRAY[::-1] > 31)


def test_a_mask_has_another_type_where_the_caller_asks_for_it():
    mask = ARRAY > 31
    assert_equal(volfilter.cast(mask, type=np.uint8), mask.view(np.uint8))
    assert_equal(Pipeline("cast float32 flip z")(mask), mask[::-1].astype(np.float32))
    assert_equal(Pipeline("cast uint8 threshold 31")(ARRAY), mask)
    assert_equal(volfilter.threshold(ARRAY, level=31, out=np.empty_like(ARRAY)), mask.view(np.uint8))
    with pytest.raises(ValueError, match="^out: bools hold only a mask") as caught:
        volfilter.flip(ARRAY, axis=0, out=mask)
    assert (caught.value.step, caught.value.parameter) == ("", "out")
    assert_equal(mask, ARRAY > 31)


def test_a_file_of_0_and_255_is_read_as_valid_bools():
    volfilter.write((ARRAY > 31) * np.uint8(255), "a.nii")
    assert volfilter.read("a.nii", content="mask").array.tobytes() == (ARRAY > 31).tobytes()


def test_values_that_another_program_has_put_under_a_masks_mark_are_kept():
    volfilter.write(ARRAY > 31, "mask.nii")
    mask = nibabel.load("mask.nii")
    for array, expected in [(ARRAY, ARRAY), ((ARRAY > 31) * np.uint8(255), ARRAY > 31)]:
        nibabel.save(nibabel.Nifti1Image(array.T, mask.affine, mask.header), "edited.nii")
        assert_equal(volfilter.read("edited.nii").array, expected)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5, 6), (3, 3, 4, 4, 4)])
@pytest.mark.parametrize("axes", ["tczyx", "xyztc", "ctzyx"])
@pytest.mark.parametrize("order", "CF")
def test_with_array_takes_the_callers_order_and_its_own(shape, axes, order):
    array = np.asarray(noise(*shape), order=order)
    volume = Volume(array, axes=axes)
    assert_equal(volume.with_array(array > 60).array, volume.array > 60)
    assert_equal(volume.with_array(volume.array > 60).array, volume.array > 60)
    frames = tuple(axes.index(axis) for axis in "ct")
    assert_equal(volume.with_array(array.max(frames)).array, volume.array.max((0, 1)))


@pytest.mark.parametrize("make", [atlas, series])
def test_meaning_survives_steps_pickles_files_and_images(make):
    volume = make()
    volfilter.write(volume, "a.nrrd")
    for other in (
        Pipeline("crop 1:,:,: pad 1vox")(volume),
        pickle.loads(pickle.dumps(volume)),
        pickle.loads(pickle.dumps(Pipeline().use(volume=volume)))(ARRAY, out="b.nrrd")
        or volfilter.read("b.nrrd"),
        volfilter.read("a.nrrd"),
        Volume.from_simpleitk(volume.to_simpleitk()),
        Volume.from_nibabel(volume.to_nibabel()),
        Volume.from_xarray(volume.to_xarray()),
    ):
        found, expected = meaning(other), meaning(volume)
        tables = [[(b, *direction) for b, direction in one.pop("gradients")] for one in (found, expected)]
        assert_allclose(*tables, atol=1e-6)
        assert found == expected


def test_a_step_updates_the_meaning():
    flipped = volfilter.flip(series(), axis="x")
    assert flipped.gradients[1] == volfilter.Gradient(1000, pytest.approx((-0.6, 0.8, 0)))
    assert (flipped.unit, flipped.frame_of_reference) == ("Gy", "")
    mask = volfilter.threshold(series(), level=3)
    assert (mask.content, mask.unit, mask.gradients) == ("mask", "", ())
    plain = volfilter.treat_as(atlas(), kind="intensity")
    assert (plain.content, plain.content_is_stated, plain.label_names) == ("intensity", True, {})


def test_air_fills_a_ct_unless_a_fill_or_a_border_is_given():
    ct = Volume(np.full((2, 8, 8), 40, np.int16), spacing=1, unit="HU")
    corners = [
        volfilter.rotate(ct, angle=45, **options).array[0, 0, 0]
        for options in ({}, {"fill": 7}, {"border": "nearest"})
    ]
    assert corners == [-1000, 7, 40]
    sheared = Volume(ARRAY, affine=[[1, 0, 0, 0], [0, 1, 0.4, 0], [0, 0, 1, 0]])
    axes = volfilter.resample(sheared, orthogonal=True).affine[:3, :3]
    assert_allclose(np.triu(axes.T @ axes, 1), 0, atol=1e-9)


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8", "i8"])
def test_an_array_that_looks_like_labels_is_not_interpolated(dtype):
    with pytest.raises(ValueError, match='content="labels" or content="intensity".* or give interpolation=$'):
        volfilter.resample(patches(dtype), size=(9, 13, 17))


def test_content_may_be_stated_for_any_input():
    volfilter.write(patches(), "plain.nii")
    volfilter.write(patches(), "marked.nii", content="labels")
    assert nibabel.load("marked.nii").header.get_intent()[0] == "label"
    steps = Pipeline().resample(size=(9, 13, 17))
    for result in (
        *(steps(one, content="labels") for one in (patches(), Volume(patches()), "plain.nii")),
        steps(File("plain.nii", content="labels")),
        (Pipeline().treat_as(kind="labels") | steps)(patches()),
    ):
        assert set(np.unique(result)) == {0, 10, 50, 90}
    for result in (steps("marked.nii", content="intensity"), steps(Volume(patches(), content="intensity"))):
        assert len(np.unique(result)) > 4


def test_a_refusal_to_average_labels_speaks_python():
    for call in (
        lambda: volfilter.gaussian(atlas(), sigma=1),
        lambda: volfilter.rotate(atlas(), angle=9, interpolation="linear"),
    ):
        with pytest.raises(volfilter.ArgumentError, match='give content="intensity"') as caught:
            call()
        assert caught.value.remedy == "content"
        assert "--" not in str(caught.value) and "treat-as" not in str(caught.value)


def test_form_holds_for_every_file_of_a_run():
    image = nibabel.Nifti1Image(ARRAY.T, None)
    image.set_sform(np.eye(4), 1)
    image.set_qform(np.diag([-1, 1, 1, 1]), 1)
    nibabel.save(image, "a.nii")
    with pytest.raises(volfilter.Error, match="form="):
        volfilter.read("a.nii")
    for volume in (
        volfilter.read("a.nii", form="qform", lenient=True),
        volfilter.add("a.nii", operand=File("a.nii"), form="qform"),
        volfilter.use(Volume(ARRAY), volume="a.nii", form="qform"),
    ):
        assert volume.affine[0, 0] == -1
    with pytest.raises(ValueError, match="^form: "):
        volfilter.flip(ARRAY, axis=0, form="both")


def test_other_voxels_inherit_nothing_stale():
    image = nibabel.Nifti1Image(noise(6, 5, 4, 3), np.eye(4))
    image.header.set_intent("t test", (12,))
    image.header["descrip"] = b"a study"
    nibabel.save(image, "a.nii")
    read = volfilter.read("a.nii")
    assert read.to_nibabel().header.get_intent()[0] == "t test"
    for other in (read.with_array(read.array * 2), Volume(ARRAY, spacing=2, metadata=read.metadata)):
        header = pickle.loads(pickle.dumps(other)).to_nibabel().header
        assert (header.get_intent()[0], header["descrip"]) == ("none", b"a study")
    blank = meaning(Volume(ARRAY))
    assert meaning(series().with_array(series().array[::-1])) == blank | {"frame_of_reference": "1.2.3"}
    assert meaning(atlas().with_array(patches() / 2)) == blank
    assert atlas().with_array(patches(), content="labels", label_names={50: "rib"}).label_names == {50: "rib"}


@pytest.mark.parametrize(
    "options, error",
    [
        ({"content": "vectors"}, ValueError),
        ({"content": 3}, TypeError),
        ({"unit": 3}, TypeError),
        ({"label_names": {1: "not of labels"}}, ValueError),
        ({"label_names": ["liver"]}, TypeError),
        ({"channel_names": ["a", "b"]}, ValueError),
        ({"channel_names": "a"}, TypeError),
        ({"channel_colours": [(0, 0, 256)]}, ValueError),
        ({"gradients": [(-1, (1, 0, 0))]}, ValueError),
        ({"gradients": [(1, 0, 0, 1000)]}, TypeError),
        ({"units": "HU"}, TypeError),
    ],
)
def test_a_wrong_meaning_is_refused_by_name(options, error):
    with pytest.raises(error, match=next(iter(options))):
        Volume(ARRAY, **options)


@pytest.mark.parametrize("dtype, start", [("f8", 2**40 + 0.5), ("i8", -(2**60)), ("u8", 2**63)])
def test_64_bit_values_come_back(dtype, start):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype) + np.array(start, dtype)
    assert_equal(volfilter.flip(array, axis=0), array[::-1])
    assert_equal(volfilter.flip(array, axis=0, out=np.empty_like(array)), array[::-1])
    image = volfilter.flip(Volume(array, spacing=1).to_nibabel(), axis="z")
    assert_equal(np.asarray(image.dataobj).T, array[::-1])
