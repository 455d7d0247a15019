"""Other libraries' images keep their meaning while it is true, and no longer."""

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from conftest import assert_equal, noise
from numpy.testing import assert_allclose

import volfilter
from volfilter import Volume

CT = noise(4, 5, 6).astype(np.int16) * 8 - 900
TABLE = [(0, (0, 0, 0)), (500, (1, 0, 0)), (1000, (0, 0.6, 0.8)), (2000, (0.8, 0.6, 0))]


def rows(gradients):
    return np.array([(b_value, *direction) for b_value, direction in gradients])


@pytest.mark.parametrize("array", [CT, np.float32(CT), CT / 1.01])
def test_a_unit_outlives_slicing_and_not_arithmetic(array):
    image = Volume(array, spacing=1, unit="HU").to_xarray()
    for same in (image, image[1:, ::2], image[::-1].T, image.astype(float), image.isel(z=1)):
        assert Volume.from_xarray(same).unit == "HU"
    scores = ((image - image.mean()) / image.std()).assign_attrs(image.attrs)
    for other in (scores, scores[1:], (image + 1).assign_attrs(image.attrs)):
        assert Volume.from_xarray(other).unit == ""
    assert volfilter.pad(image, length=1)[0, 0, 0] == -1000
    padded = volfilter.pad(scores, length=1)
    assert (padded[0, 0, 0], padded.attrs) == (0, {})
    assert Volume.from_xarray(scores.assign_attrs(units="SD")).unit == "SD"


def test_names_of_labels_outlive_slicing_and_not_renumbering():
    image = Volume(noise(4, 5, 6) % 3, content="labels", label_names={1: "liver"}).to_xarray()
    assert Volume.from_xarray(image[1:]).label_names == {1: "liver"}
    renumbered = Volume.from_xarray(image.copy(data=image.values + 1))
    assert (renumbered.content, renumbered.label_names) == ("labels", {})
    assert Volume.from_xarray(image.copy(data=image.values / 2)).content == "intensity"


def test_what_belongs_to_a_frame_is_picked_with_it():
    colours, times = [(255, 0, 0), None], [0, 1, 3, 9]
    meaning = {"gradients": TABLE, "frame_times": times, "channel_colours": colours}
    image = Volume(noise(2, 4, 3, 5, 6), axes="ctzyx", spacing=1, **meaning).to_xarray()
    for picks in ([2, 0, 1, 3], [1, 3], 2):
        expected = rows(TABLE)[picks].reshape(-1, 4)
        assert_allclose(rows(Volume.from_xarray(image.isel(t=picks)).gradients), expected)
    assert Volume.from_xarray(image.isel(t=[0, 1, 3])).frame_times == (0, 1, 9)
    assert list(Volume.from_xarray(image.isel(c=[1, 0])).channel_colours) == colours[::-1]
    assert_allclose(rows(Volume.from_xarray(image.isel(x=slice(None, None, -1))).gradients), rows(TABLE))
    assert_allclose(volfilter.flip(image, axis="x").gradient_r, -rows(TABLE)[:, 1])
    assert "b_value" not in volfilter.project(image, axis="t").coords


def test_attributes_that_describe_the_values_go_when_they_are_untrue():
    image = Volume(CT, spacing=1).to_xarray().assign_attrs(actual_range=(0, 9), scale_factor=2, lab="A")
    assert volfilter.median(image, radius=1).attrs == {"scale_factor": 2, "lab": "A"}
    assert volfilter.threshold(image, level=0).attrs == {"lab": "A"}
    assert volfilter.gradient(image).attrs == {"lab": "A"}


def write_nrrd(name, array, space, keys):
    """Frames come first, and then x."""
    extra = array.ndim - 3
    header = {"space": space, "kinds": ["list"] * extra + ["domain"] * 3, "space origin": [0, 0, 0]}
    nrrd.write(name, array, header | {"space directions": [[np.nan] * 3] * extra + np.eye(3).tolist()} | keys)


@pytest.mark.parametrize(
    ("space", "frame", "direction"),
    [
        ("left-posterior-superior", None, (-1, 0, 0)),
        ("left-posterior-superior", [[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]], (-0.6, -0.8, 0)),
        ("right-anterior-superior", [[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]], (0.6, 0.8, 0)),
    ],
)
def test_simpleitks_gradients_go_in_and_come_back(space, frame, direction):
    keys = {"DWMRI_b-value": "1000", "DWMRI_gradient_0000": "0 0 0", "DWMRI_gradient_0001": "1 0 0"}
    array = noise(2, 4, 5, 6)
    write_nrrd("a.nrrd", array, space, keys | ({"measurement frame": np.array(frame)} if frame else {}))
    image, table = sitk.ReadImage("a.nrrd"), rows([(0, (0, 0, 0)), (1000, direction)])
    assert_allclose(rows(Volume.from_simpleitk(image).gradients), table, atol=1e-9)
    flipped = volfilter.flip(image, axis="x")
    assert_equal(sitk.GetArrayFromImage(flipped), array[:, ::-1].T)
    sitk.WriteImage(flipped, "b.nrrd")
    for result in (volfilter.read("b.nrrd"), Volume.from_simpleitk(flipped)):
        assert_allclose(rows(result.gradients), table * [1, -1, 1, 1], atol=1e-9)
    if frame:
        copy = sitk.GetImageFromArray(array.T, isVector=True)
        for key in image.GetMetaDataKeys():
            copy.SetMetaData(key, image.GetMetaData(key))
        with pytest.warns(volfilter.VolumeWarning, match="lost their measurement frame"):
            assert not Volume.from_simpleitk(copy).gradients
    mean = volfilter.project(image, axis="t")
    assert (mean.GetSize(), mean.HasMetaDataKey("DWMRI_b-value")) == ((4, 5, 6), False)


@pytest.mark.parametrize("layers", [1, 2])
def test_simpleitks_segments_go_in_and_come_back(layers):
    array, keys = np.zeros((layers, 6, 6, 6), np.uint8), {}
    array[:, 2:5, 1:3, 3] = 1
    for i, name in enumerate(["liver", "tumour"][:layers]):
        fields = {"ID": f"S{i}", "Name": name, "Color": "1 0 0", "LabelValue": "1", "Layer": str(i)}
        keys |= {f"Segment{i}_{field}": text for field, text in fields.items()}
    write_nrrd("a.seg.nrrd", array.squeeze(), "left-posterior-superior", keys)
    image = sitk.ReadImage("a.seg.nrrd")
    volume = Volume.from_simpleitk(image)
    assert volume.label_names == {1: "liver / tumour" if layers > 1 else "liver"}
    assert volume.label_colours == {1: (255, 0, 0)}
    sitk.WriteImage(volfilter.crop(image, ranges="1:4,:,:"), "b.seg.nrrd")
    cropped, header = nrrd.read("b.seg.nrrd")
    assert_equal(cropped, array[:, 1:4].squeeze())
    assert {key: header[key] for key in keys} == keys
    assert header["Segment0_Extent"] == "1 2 1 2 3 3"
    mask = volfilter.threshold(image, level=0)
    assert (mask.GetSize(), mask.HasMetaDataKey("Segment0_ID")) == ((6, 6, 6), False)
    assert Volume.from_simpleitk(mask).content == "mask"
