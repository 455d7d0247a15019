"""The versions, codecs, pyramids and labels of OME-Zarr, judged by zarr and ome-zarr-models."""

import json
import os

import nibabel as nib
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from conftest import contents
from flat_support import OBLIQUE
from microscopy_support import info_of, noise, read, write_store
from numpy.testing import assert_allclose, assert_array_equal
from ome_zarr_models import v04, v05
from scipy import ndimage

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")
STACK = noise(5, 6, 7)


def validated(path, version):
    """The attributes, once the image and all of its labels have passed."""
    models, group = {2: v04, 3: v05}[version], zarr.open_group(path, mode="r", zarr_format=version)
    ome = group.attrs["ome"] if version == 3 else group.attrs
    (models.ImageLabel if "image-label" in ome else models.Image).from_zarr(group)
    return ome


def levels_of(path):
    group = zarr.open_group(path, mode="r")
    return [group[name][:] for name in sorted(group.array_keys())]


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("version, separator", [("0.1", "."), ("0.2", "/"), ("0.3", "/"), ("0.3", ".")])
def test_early_versions(volfilter, tmp_path, version, separator):
    multiscale = dict(version=version, datasets=[dict(path="0")])
    array = noise(2, 3, 5, 6, 7)
    if version == "0.3":
        multiscale["axes"], array = list("tzyx"), array[:, 0]
    group = zarr.create_group(tmp_path / "in.zarr", zarr_format=2, attributes=dict(multiscales=[multiscale]))
    keys = dict(name="v2", separator=separator)
    group.create_array("0", data=array, chunks=(*array.shape[:-3], 2, 6, 7), chunk_key_encoding=keys)
    edit(tmp_path / "in.zarr/0/.zarray", lambda document: document.pop("dimension_separator"))
    assert_array_equal(read(volfilter, tmp_path, "in.zarr"), array.reshape(2, -1, 5, 6, 7))


def test_systems_of_coordinates(volfilter, tmp_path):
    group = write_store(tmp_path / "in.zarr", STACK, version=3)
    (multiscale,) = group.attrs["ome"]["multiscales"]
    steps = [dict(type="scale", scale=[3, 2, -1]), dict(type="translation", translation=[30, 20, 10])]
    sequence = dict(type="sequence", transformations=steps, input="0", output="own")
    multiscale["coordinateSystems"] = [dict(name="own", axes=multiscale.pop("axes"))]
    multiscale["datasets"][0]["coordinateTransformations"] = [sequence]
    group.attrs["ome"] = dict(version="0.6", multiscales=[multiscale])
    expected = [[-1, 0, 0, 10], [0, 2, 0, 20], [0, 0, 3, 30]]
    assert_allclose(info_of(volfilter, "in.zarr")["affine"], np.array(expected) / 1000)
    steps[0] = dict(type="scale", path="scales")
    group.attrs["ome"] = dict(version="0.6", multiscales=[multiscale])
    assert "scales" in volfilter("info", "in.zarr", status=1).stderr


@pytest.mark.parametrize(
    "options",
    [
        dict(compressors=numcodecs.LZ4()),
        dict(compressors=numcodecs.BZ2(), filters=numcodecs.Delta(">i2"), dtype=">i2"),
        dict(compressors=numcodecs.LZMA(), filters=numcodecs.Shuffle(2)),
        dict(compressors=numcodecs.CRC32(), filters=numcodecs.BitRound(9), dtype="f4"),
        dict(compressors=numcodecs.Adler32(location="end"), dtype="f2", fill_value=-0.1),
        dict(compressors=numcodecs.Fletcher32(), dtype="u1"),
        dict(
            zarr_format=3,
            filters=[dict(name="numcodecs.delta", configuration=dict(dtype="u2"))],
            compressors=[dict(name="numcodecs.lz4", configuration={})],
        ),
        dict(zarr_format=3, dtype="f2", fill_value=np.nan),
    ],
)
def test_codecs_and_float16(volfilter, tmp_path, options):
    options = dict(zarr_format=2, dtype="u2") | options
    array = zarr.create_array(tmp_path / "in.zarr", shape=(6, 6, 7), chunks=(3, 5, 7), **options)
    array[:3] = STACK[:3]
    assert_array_equal(read(volfilter, tmp_path, "in.zarr")[0, 0], array[:])
    chunk = min(path for path in (tmp_path / "in.zarr").rglob("0*") if path.is_file())
    os.truncate(chunk, chunk.stat().st_size - 5)
    error = volfilter("in.zarr", "-o", "out.nii", status=1).stderr
    assert "cut short" in error and error.count("\n") == 1


@pytest.mark.parametrize(
    "dtype, filters, options",
    [
        ("u1", [numcodecs.Delta("u1", "i8")], dict(compressors=None)),
        (">i4", [numcodecs.Delta(">i4", "i1")], {}),
        ("f4", [numcodecs.Delta("f4", ">f4"), numcodecs.Shuffle(4)], {}),
        ("f8", [numcodecs.Quantize(2, "f8", "f4"), numcodecs.Delta("f4", "f2")], {}),
        ("f4", [numcodecs.Quantize(1, "f4", "f2")], {}),
        ("f2", [numcodecs.Quantize(1, "f2")], {}),
        ("i2", [numcodecs.AsType("f8", "i2")], {}),
        ("f4", [numcodecs.FixedScaleOffset(-3, 7, "f4", "u2"), numcodecs.Delta("u2", "i4")], {}),
        (
            "i2",
            [dict(name="numcodecs.delta", configuration=dict(dtype="int16", astype="int32"))],
            dict(zarr_format=3, serializer=zarr.codecs.BytesCodec(endian="big")),
        ),
    ],
)
def test_filters_that_store_another_type(volfilter, tmp_path, dtype, filters, options):
    values = (noise(3, 30, 40) / 1.1).astype(dtype)
    options = dict(zarr_format=2, chunks=(2, 30, 32), filters=filters) | options
    array = zarr.create_array(tmp_path / "in.zarr", data=values, **options)
    expected = values if values.dtype.kind != "f" else array[:]
    assert_array_equal(read(volfilter, tmp_path, "in.zarr")[0, 0], expected)


def test_a_filter_that_takes_the_bytes_for_another_type_is_refused(volfilter, tmp_path):
    zarr.create_array(tmp_path / "in.zarr", data=STACK, zarr_format=2, filters=numcodecs.Delta("u1"))
    assert "codec 'delta'" in volfilter("info", "in.zarr", status=1).stderr


def test_angles_among_the_slices_are_refused(volfilter, tmp_path):
    zarr.create_group(tmp_path / "in.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3})
    xml = tifffile.OmeXml()
    for number, (axes, shape) in enumerate([("ZYX", (6, 4, 5)), ("ZAYX", (3, 2, 4, 5))]):
        write_store(tmp_path / f"in.zarr/{number}", noise(6, 4, 5))
        xml.addimage("uint16", shape, (6, 1, 1, 4, 5, 1), axes=axes)
    (tmp_path / "in.zarr/OME").mkdir()
    (tmp_path / "in.zarr/OME/METADATA.ome.xml").write_text(xml.tostring())
    assert "ModuloAlongZ" in volfilter("info", "in.zarr", "--series", "1", status=1).stderr
    for words in ["in.zarr/0"], ["in.zarr/1", "--lenient"]:
        assert_array_equal(read(volfilter, tmp_path, *words)[0, 0], noise(6, 4, 5))


@pytest.mark.parametrize(
    "steps, scale, offset",
    [
        ("--strip-metadata", [4, 0.5, 0.5], [8, 1, 1]),
        ("crop 2:,:,1: resample --size 5x3x4", [4, 1, 0.5], [12, 1.25, 2]),
    ],
)
def test_a_scale_with_no_unit_is_passed_on(volfilter, tmp_path, steps, scale, offset):
    write_store(tmp_path / "in.zarr", noise(2, 5, 6, 7), "tzyx", [7, 4, 0.5, 0.5], unit=None)
    shift = dict(type="translation", translation=[0, 8, 1, 1])
    edit(
        tmp_path / "in.zarr/.zattrs",
        lambda ome: ome["multiscales"][0]["datasets"][0]["coordinateTransformations"].append(shift),
    )
    assert info_of(volfilter, "in.zarr")["spacing"] is None
    volfilter("in.zarr", *steps.split(), "-o", "out.zarr")
    (multiscale,) = validated(tmp_path / "out.zarr", 2)["multiscales"]
    scaling, translation = multiscale["datasets"][0]["coordinateTransformations"]
    assert (scaling["scale"], translation["translation"]) == ([7, *scale], [0, *offset])
    assert not any("unit" in axis for axis in multiscale["axes"])


def test_several_images_need_a_series(volfilter, tmp_path):
    zarr.create_group(tmp_path / "in.zarr", zarr_format=2)
    write_store(tmp_path / "in.zarr/0", STACK)
    write_store(tmp_path / "in.zarr/1", STACK[:1])
    assert "--series 0 to 1" in volfilter("in.zarr", "-o", "out.nii", status=1).stderr
    assert_array_equal(read(volfilter, tmp_path, "in.zarr", "--series", 1)[0, 0], STACK[:1])
    edit(tmp_path / "in.zarr/1/.zattrs", lambda ome: ome["multiscales"][0].update(name="macro image"))
    assert_array_equal(read(volfilter, tmp_path, "in.zarr")[0, 0], STACK)


def shrunk(array, shape, order):
    centres = [(np.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(array.shape, shape, strict=True)]
    return ndimage.map_coordinates(
        array.astype(float), np.meshgrid(*centres, indexing="ij"), order=order, mode="nearest"
    )


@pytest.mark.parametrize("version, dtype", [(2, "uint16"), (3, "float32")])
def test_a_pyramid(volfilter, tmp_path, version, dtype):
    array = noise(2, 2, 19, 21, 603, dtype=dtype)
    omero = dict(channels=[dict(label="a"), dict(label="b")])
    write_store(tmp_path / "in.zarr", array, "tczyx", [1, 1, 3, 1, 1], omero=omero)
    line = ["in.zarr", "-o", "out.zarr", "--pyramid", "--zarr-version", version]
    assert volfilter(*line).stderr == ""
    ome, levels = validated(tmp_path / "out.zarr", version), levels_of(tmp_path / "out.zarr")
    assert [level.shape[2:] for level in levels] == [(19, 21, 603), (19, 11, 302), (10, 6, 151)]
    assert [channel["label"] for channel in ome["omero"]["channels"]] == ["a", "b"]
    assert_array_equal(levels[0], array)
    for finer, coarser in zip(levels, levels[1:], strict=False):
        assert_allclose(coarser, shrunk(finer, coarser.shape, 1), atol=0.5001 if dtype == "uint16" else 1e-4)
    spacing = np.array([603 / 151, 21 / 6, 3 * 19 / 10])
    info = info_of(volfilter, "out.zarr", "--level", 2)
    assert_allclose([info["spacing"], info["origin"]], [spacing / 1000, (spacing - [1, 1, 3]) / 2000])

    before = contents(tmp_path / "out.zarr")
    volfilter(*line, "--memory", volfilter(*line, "--memory", "1KiB", status=1).stderr.split()[-1])
    assert contents(tmp_path / "out.zarr") == before


@pytest.mark.parametrize("options", [["--content", "labels"], []])
def test_a_pyramid_never_mixes_labels(volfilter, tmp_path, options):
    ids = (noise(3, 4, 60, dtype="uint64") << 40 | 1).repeat(5, 2)
    nib.save(nib.Nifti1Image(ids.T, OBLIQUE, dtype=ids.dtype), tmp_path / "in.nii")
    volfilter("in.nii", *options, "-o", "out.zarr", "--pyramid")
    assert_array_equal(levels_of(tmp_path / "out.zarr")[1], ids[..., 1::2])
    level = info_of(volfilter, "out.zarr", "--level", 1)
    halving = np.array([[2, 0, 0, 0.5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    assert_allclose(level["affine"], (OBLIQUE @ halving)[:3], atol=1e-6)
    assert level["content"] == ("labels" if options else "intensity")


def test_what_was_smoothed_is_not_taken_for_labels(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", noise(1, 1, 20, dtype="uint8").repeat(15, 2))
    volfilter("in.tif", "gaussian", "1vox", "-o", "out.zarr", "--pyramid")
    full, half = levels_of(tmp_path / "out.zarr")
    assert_array_equal(half, np.rint(full.reshape(1, 1, 150, 2).mean(3)))


@pytest.mark.parametrize("version", [2, 3])
def test_labels_in_a_store(volfilter, tmp_path, version):
    group = write_store(
        tmp_path / "s.zarr", noise(4, 9, 13), scale=[900, 500, 500], unit="nanometer", version=version
    )
    group.create_array(
        "1", shape=(4, 4, 6), dtype="u2", dimension_names=list("zyx") if version == 3 else None
    )

    def add_level(document):
        datasets = document.get("attributes", dict(ome=document))["ome"]["multiscales"][0]["datasets"]
        datasets.append(
            dict(path="1", coordinateTransformations=[dict(type="scale", scale=[900, 1000, 1000])])
        )

    edit(tmp_path / "s.zarr" / (".zattrs" if version == 2 else "zarr.json"), add_level)
    image = contents(tmp_path / "s.zarr")
    tifffile.imwrite(tmp_path / "cells.tif", noise(4, 9, 13), photometric="minisblack")
    for _ in range(2):
        volfilter("s.zarr", "threshold", 60, "-o", "s.zarr/labels/bright")
        volfilter("cells.tif", "-o", "s.zarr/labels/cells.v2/")

    validated(tmp_path / "s.zarr", version)
    assert image.items() <= contents(tmp_path / "s.zarr").items()
    listing = zarr.open_group(tmp_path / "s.zarr/labels").attrs
    assert listing.get("ome", listing)["labels"] == ["bright", "cells.v2"]
    for name, content, full in [
        ("bright", "mask", noise(4, 9, 13) > 60),
        ("cells.v2", "labels", noise(4, 9, 13)),
    ]:
        path = tmp_path / "s.zarr/labels" / name
        ome, levels = validated(path, version), levels_of(path)
        assert ome["multiscales"][0]["datasets"][0]["coordinateTransformations"][0]["scale"] == [
            900,
            500,
            500,
        ]
        assert_array_equal(levels[0], full)
        assert_array_equal(levels[1], shrunk(full, (4, 4, 6), 0))
        assert info_of(volfilter, path)["content"] == content


def test_an_image_and_its_labels_from_one_command(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", noise(2, 6, 300))
    for version, line in [
        (2, "in.tif save s.zarr threshold 60 -o s.zarr/labels/a"),
        (3, "in.tif threshold 60 save s.zarr/labels/a use @input -o s.zarr --pyramid --zarr-version 3"),
    ]:
        volfilter(*line.split())
        validated(tmp_path / "s.zarr", version)
        assert len(levels_of(tmp_path / "s.zarr/labels/a")) == version - 1
        assert sorted(os.listdir(tmp_path)) == ["in.tif", "s.zarr"]
    volfilter("in.tif", "-o", "s.zarr/labels/manual")
    assert "labels/manual" in volfilter(*line.split(), status=2).stderr


@pytest.mark.parametrize(
    "line, status, cause",
    [
        ("s.zarr -o none.zarr/labels/a", 1, "write the image first"),
        ("s.zarr -o s.zarr/labels/a --zarr-version 3", 2, "store of Zarr version 2"),
        ("s.zarr cast float32 -o s.zarr/labels/a", 2, "cast uint32"),
        ("small.tif -o s.zarr/labels/a", 1, "--spacing"),
        ("s.zarr -o t.zarr --zarr-version 4", 2, "2|3"),
    ],
)
def test_labels_that_are_refused(volfilter, tmp_path, line, status, cause):
    write_store(tmp_path / "s.zarr", STACK)
    tifffile.imwrite(tmp_path / "small.tif", STACK[:2])
    before = contents(tmp_path)
    assert cause in volfilter(*line.split(), status=status).stderr
    assert contents(tmp_path) == before


def test_a_long_table_of_labels(volfilter, tmp_path):
    colours = [{"label-value": label, "rgba": [label % 256, 0, 0, 255]} for label in range(5000)]
    write_store(tmp_path / "in.zarr", STACK, **{"image-label": dict(colors=colours)})
    assert info_of(volfilter, "in.zarr")["label_colours"]["4999"] == [4999 % 256, 0, 0]
