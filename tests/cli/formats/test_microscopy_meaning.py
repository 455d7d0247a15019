"""What voxels mean survives TIFF, OME-Zarr and PNG, in each format's own terms where it has any."""

import json
import xml.etree.ElementTree as ElementTree

import nibabel as nib
import numpy as np
import pytest
import tifffile
import zarr
from flat_support import OBLIQUE
from microscopy_support import info_of, noise, read, write_store
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

NAMES = ["a.tif", "a.ome.tif", "a.zarr"]
PARTS = "content unit label_names label_colours channel_names channel_colours frame_of_reference".split()
ODD_TEXT = 'a\\u "<b>&\n\x01 é😀\nimages=9'
MEANINGS = {
    "labels": (
        1,
        dict(label_names={"1": ODD_TEXT, "7": "liver"}, label_colours={"1": "0a141e", "9": "ff0000"}),
    ),
    "mask": (1, {}),
    "vectors": (3, dict(unit="mm", frame_of_reference="1.2.3")),
    "colour": (3, {}),
    "intensity": (2, dict(unit="µGy", channel_names=["Dapi", ODD_TEXT], channel_colours=["", "f08000"])),
}


def write_nifti(path, content, channels, dtype="uint8", times=1, depth=4, **fields):
    """With our own key in an extension, which is the way in for any meaning."""
    image = nib.Nifti1Image(noise(6, 5, depth, times, channels, dtype=dtype), OBLIQUE, dtype=dtype)
    affine = ",".join(map(str, image.affine[:3].ravel()))
    key = dict(volfilter=1, size=list(image.shape), content=content, affine=affine, **fields)
    text = json.dumps(key, separators=(",", ":")).encode()
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", text))
    nib.save(image, path)


@pytest.mark.parametrize("content", MEANINGS)
def test_meaning_survives(volfilter, tmp_path, content):
    channels, fields = MEANINGS[content]
    write_nifti(tmp_path / "in.nii", content, channels, **fields)
    before, voxels = info_of(volfilter, "in.nii"), read(volfilter, tmp_path, "in.nii")
    assert before["content"] == content and all(before[part] for part in fields)
    for name, *options in [*zip(NAMES), ("a.tif", "--compress"), ("a.zarr", "--zarr-version", 3)]:
        volfilter("in.nii", "-o", name, *options)
        after = info_of(volfilter, name)
        assert {part: after[part] for part in PARTS} == {part: before[part] for part in PARTS}, name
        assert_allclose(after["affine"], before["affine"])
        assert_array_equal(read(volfilter, tmp_path, name), voxels)


@pytest.mark.parametrize("name", NAMES)
def test_gradients_survive_and_text_is_stripped(volfilter, tmp_path, name):
    gradients = [[0, 0, 0, 0], [0.6, 0, 0.8, 1000]]
    write_nifti(tmp_path / "in.nii", "intensity", 2, times=2, gradients=gradients, channel_names=["Doe", "J"])
    volfilter("in.nii", "-o", name, "--strip-metadata")
    after = info_of(volfilter, name)
    assert_allclose([[*row["direction"], row["b_value"]] for row in after["gradients"]], gradients, atol=1e-6)
    assert after["channel_names"] == []


def test_channels_in_each_format_s_own_terms(volfilter, tmp_path):
    window = dict(min=0, max=1, start=0, end=1)
    channels = [
        dict(label=name, color=rgb, window=window) for name, rgb in [("Lamin", "0000FF"), ("é😀", "FF8000")]
    ]
    array = noise(2, 3, 5, 6)
    write_store(tmp_path / "in.zarr", array, "czyx", version=3, omero=dict(channels=channels))
    volfilter("in.zarr", "save", "a.tif", "save", "a.ome.tif", "-o", "a.zarr")

    written = zarr.open_group(tmp_path / "a.zarr").attrs["omero"]["channels"]
    assert [(one["label"], one["color"]) for one in written] == [("Lamin", "0000FF"), ("é😀", "FF8000")]
    assert [(one["window"]["start"], one["window"]["end"]) for one in written] == [
        (c.min(), c.max()) for c in array
    ]
    xml = ElementTree.fromstring(tifffile.tiffcomment(tmp_path / "a.ome.tif"))
    found = [(one.get("Name"), int(one.get("Color")) % 2**32) for one in xml.findall(".//{*}Channel")]
    assert found == [("Lamin", 0x0000FFFF), ("é😀", 0xFF8000FF)]
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.imagej_metadata["Labels"] == ["Lamin", "é😀"] * 3
        assert [list(table[:, -1]) for table in tiff.imagej_metadata["LUTs"]] == [[0, 0, 255], [255, 128, 0]]


@pytest.mark.parametrize("byteorder", "<>")
def test_channels_of_other_programs_tiffs(volfilter, tmp_path, byteorder):
    tables = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in ([0, 1, 0], [1, 0, 1])]
    metadata = dict(axes="ZCYX", LUTs=tables, Labels=["GFP", "é😀"] * 3)
    tifffile.imwrite(
        tmp_path / "a.tif", noise(3, 2, 5, 6), imagej=True, byteorder=byteorder, metadata=metadata
    )
    metadata = dict(axes="ZCYX", Channel=dict(Name=["GFP", "é😀"], Color=[0x00FF00FF, 0xFF00FFFF - 2**32]))
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(3, 2, 5, 6), metadata=metadata)
    for name in NAMES[:2]:
        info = info_of(volfilter, name)
        assert (info["channel_names"], info["channel_colours"]) == (
            ["GFP", "é😀"],
            [[0, 255, 0], [255, 0, 255]],
        )


def test_labels_in_ome_zarr_s_own_terms(volfilter, tmp_path):
    table = dict(
        colors=[{"label-value": 2, "rgba": [1, 2, 3, 255]}], properties=[{"label-value": 2, "name": "cell"}]
    )
    write_store(tmp_path / "in.zarr", noise(3, 5, 6), **{"image-label": table})
    info = info_of(volfilter, "in.zarr")
    assert (info["content"], info["label_names"], info["label_colours"]) == (
        "labels",
        {"2": "cell"},
        {"2": [1, 2, 3]},
    )
    volfilter("in.zarr", "-o", "out.zarr")
    attributes = zarr.open_group(tmp_path / "out.zarr").attrs
    assert attributes["image-label"] == table | dict(version="0.4") and "volfilter-meaning" not in attributes


@pytest.mark.parametrize("name, samples, dtype", [("a.tif", 3, "uint8"), ("a.ome.tif", 4, "uint16")])
@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_colour_is_written_as_rgb(volfilter, tmp_path, name, samples, dtype, options):
    pixels = noise(2, 5, 7, 6, samples, dtype=dtype)
    tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="rgb", metadata=dict(axes="TZYXS"))
    assert info_of(volfilter, "in.tif")["content"] == "colour"
    volfilter("in.tif", "-o", name, *options)
    with tifffile.TiffFile(tmp_path / name) as tiff:
        assert tiff.series[0].axes == "TZYXS" and tiff.pages[0].photometric == tifffile.PHOTOMETRIC.RGB
        assert_array_equal(tiff.asarray(), pixels)


def test_objects_come_back_from_a_tiff_as_labels(volfilter, tmp_path):
    mask = np.zeros((20, 20, 20), np.uint8)
    mask[np.arange(20), np.arange(20), np.arange(20)] = 1
    diagonal = mask > 0
    mask[:2, 10:12, 15:17] = 1
    tifffile.imwrite(tmp_path / "in.tif", mask)
    volfilter("in.tif", "label", "--connectivity", 26, "-o", "labels.tif")
    volfilter("labels.tif", "keep-largest", "-o", "out.tif")
    assert_array_equal(tifffile.imread(tmp_path / "out.tif") > 0, diagonal)


def test_a_key_that_another_program_has_copied_is_stale(volfilter, tmp_path):
    write_nifti(tmp_path / "in.nii", "labels", 1)
    volfilter("in.nii", "-o", "a.tif")
    description = tifffile.tiffcomment(tmp_path / "a.tif")
    tifffile.imwrite(
        tmp_path / "b.tif", noise(4, 3, 3), description=description, metadata=None, photometric="minisblack"
    )
    info = info_of(volfilter, "b.tif")
    assert (info["content"], info["orientation"], info["origin"]) == ("intensity", "RAS", [0, 0, 0])


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_labels_of_a_picture_keep_their_values(volfilter, tmp_path, extension):
    write_nifti(tmp_path / "in.nii", "labels", 1, "int32", depth=1, label_names={"3": ODD_TEXT})
    (tmp_path / "slices").mkdir()
    volfilter("in.nii", "save", f"slices/1.{extension}", "-o", f"slices/2.{extension}")
    assert_array_equal(Image.open(tmp_path / f"slices/1.{extension}"), noise(6, 5).T)
    for name in [f"slices/1.{extension}", "slices"]:
        info = info_of(volfilter, name)
        assert (info["content"], info["label_names"]) == ("labels", {"3": ODD_TEXT})


def test_what_a_png_cannot_hold(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", np.array([[0, 70000]], np.uint32))
    assert "not 70000" in volfilter("in.tif", "--content", "labels", "-o", "a.png", status=1).stderr
    volfilter("in.tif", "--content", "mask", "-o", "a.png")
    assert_array_equal(Image.open(tmp_path / "a.png"), [[0, 255]])
    assert info_of(volfilter, "a.png")["content"] == "mask"
    write_nifti(tmp_path / "in.nii", "intensity", 1, "int16", depth=1, unit="HU")
    volfilter("in.nii", "-o", "a.png")
    assert info_of(volfilter, "a.png")["unit"] is None


@pytest.mark.parametrize("content", ["intensity", "colour", "vectors"])
def test_three_channels_of_a_png(volfilter, tmp_path, content):
    write_nifti(tmp_path / "in.nii", content, 3, depth=1)
    volfilter("in.nii", "-o", "a.png")
    assert info_of(volfilter, "a.png")["content"] == content


@pytest.mark.parametrize("name", NAMES)
def test_real_channels(volfilter, data, name):
    volfilter(data / "formats/zarr/idr6001240_v05.zarr", "-o", name)
    info = info_of(volfilter, name)
    assert (info["channel_names"], info["channel_colours"]) == (
        ["LaminB1", "Dapi"],
        [[0, 0, 255], [255, 255, 0]],
    )


def test_a_store_of_the_release(volfilter, tmp_path, data):
    source, store = nib.load(data / "released/source.nii"), data / "released/written.zarr"
    info = info_of(volfilter, store)
    assert info["content"] == "labels"
    assert_allclose(info["affine"], source.affine[:3])
    assert_array_equal(read(volfilter, tmp_path, store)[0, 0].T, source.dataobj)
