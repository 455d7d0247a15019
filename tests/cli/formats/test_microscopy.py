"""TIFF, Zarr and PNG in and out, judged by tifffile, zarr and Pillow."""

import json
import os
import resource
import signal
import struct
import zlib

import nibabel as nib
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from flat_support import assert_refused_cheaply
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

TZCYX = np.random.default_rng(0).integers(0, 65536, (2, 5, 3, 37, 41), np.uint16)
TCZYX = TZCYX.swapaxes(1, 2)
ZYX = TCZYX[0, 0]


@pytest.fixture
def load(volfilter, tmp_path):
    """Returns the voxels as (t, c, z, y, x), without axes of length 1."""

    def run(*words):
        volfilter(*words, "-o", "loaded.zarr")
        return zarr.open(tmp_path / "loaded.zarr")["0"][:].squeeze()

    return run


@pytest.fixture
def info(volfilter):
    return lambda *words: json.loads(volfilter("info", *words, "--json").stdout)


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(byteorder=">", rowsperstrip=5),
        dict(tile=(16, 32), bigtiff=True),
        dict(compression="zlib", predictor=True, rowsperstrip=8, byteorder=">"),
    ],
)
def test_plain_tiff(volfilter, load, info, tmp_path, options):
    tifffile.imwrite(tmp_path / "in.TIF", ZYX, **options)
    assert_array_equal(load("in.TIF"), ZYX)
    assert info("in.TIF")["spacing"] is None
    halve(tmp_path / "in.TIF")
    assert "cut short" in volfilter("in.TIF", "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_rgb_and_one_bit_tiff(load, tmp_path, compression):
    for layout, pixels in [("contig", np.moveaxis(TZCYX[0], 1, -1)), ("separate", TZCYX[0])]:
        tifffile.imwrite(
            tmp_path / "in.tif", pixels, photometric="rgb", planarconfig=layout, compression=compression
        )
        assert_array_equal(load("in.tif"), TCZYX[0])
    tifffile.imwrite(tmp_path / "in.tif", ZYX > 30000, compression=compression)
    assert_array_equal(load("in.tif"), ZYX > 30000)


@pytest.mark.parametrize("one_directory", [False, True])
def test_imagej_hyperstack(volfilter, load, info, tmp_path, one_directory):
    metadata = dict(axes="TZCYX", unit="um", spacing=3)
    tifffile.imwrite(
        tmp_path / "in.tif", TZCYX, imagej=True, truncate=one_directory, resolution=(4, 2), metadata=metadata
    )
    assert_array_equal(load("in.tif"), TCZYX)
    assert_array_equal(load("in.tif", "--time", 1, "--channel", 2), TCZYX[1, 2])
    assert_allclose(info("in.tif")["spacing"], [0.25e-3, 0.5e-3, 3e-3])
    halve(tmp_path / "in.tif")
    assert "cut short" in volfilter("in.tif", "-o", "out.nii", status=1).stderr


def test_ome_tiff_pyramid_and_series(load, info, tmp_path):
    full = TCZYX[..., :36, :40]
    metadata = dict(
        axes="TCZYX", PhysicalSizeX=0.5, PhysicalSizeY=0.5, PhysicalSizeZ=900, PhysicalSizeZUnit="nm"
    )
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as writer:
        writer.write(full, subifds=1, tile=(16, 16), metadata=metadata)
        writer.write(full[..., ::2, ::2], subfiletype=1, tile=(16, 16))
        writer.write(ZYX, metadata=dict(axes="ZYX"))
    assert_array_equal(load("in.ome.tif", "--series", 0), full)
    assert_array_equal(load("in.ome.tif", "--series", 0, "--level", 1), full[..., ::2, ::2])
    assert_array_equal(load("in.ome.tif", "--series", 1), ZYX)
    assert_allclose(info("in.ome.tif", "--series", 0, "--level", 1)["spacing"], [1e-3, 1e-3, 0.9e-3])


@pytest.mark.parametrize("one_directory", [False, True])
def test_tifffile_axes(volfilter, load, tmp_path, one_directory):
    path = tmp_path / "in.tif"
    tifffile.imwrite(
        path, TZCYX, photometric="minisblack", truncate=one_directory, metadata=dict(axes="TZCYX")
    )
    assert_array_equal(load("in.tif"), TCZYX)
    tifffile.imwrite(path, ZYX, append=True)
    assert "--series 0 to 1" in volfilter("in.tif", "-o", "out.nii", status=1).stderr
    assert_array_equal(load("in.tif", "--series", 0), TCZYX)
    assert_array_equal(load("in.tif", "--series", 1), ZYX)


def test_metamorph_stack(load, tmp_path):
    planes = (33629, "2I", len(ZYX), [1] * 2 * len(ZYX), True)
    tifffile.imwrite(tmp_path / "in.stk", ZYX[0], metadata=None, extratags=[planes])
    with open(tmp_path / "in.stk", "ab") as file:
        file.write(ZYX[1:].tobytes())
    assert_array_equal(load("in.stk"), ZYX)


def test_imagej_unit_that_is_no_length(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", ZYX, imagej=True, metadata=dict(axes="ZYX", unit="cubit"))
    done = volfilter("info", "in.tif")
    assert "cubit" in done.stderr and "not known" in done.stdout
    assert "RAS (assumed" in volfilter("info", "in.tif", "--spacing", "1um").stdout


@pytest.mark.parametrize("compression, cause", [("jpeg", "Corrupt JPEG"), ("tiff_adobe_deflate", "damaged")])
def test_damaged_strip(volfilter, tmp_path, compression, cause):
    Image.fromarray(ZYX[0].astype(np.uint8)).save(tmp_path / "in.tif", compression=compression)
    volfilter("in.tif", "-o", "out.nii")
    with open(tmp_path / "in.tif", "r+b") as file:
        file.seek(500)
        file.write(b"\xff\xd9")
    assert cause in volfilter("in.tif", "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize(
    "compression, cause", [(None, "cut short"), ("zlib", "too small"), ("lzma", "damaged")]
)
def test_false_size_of_a_tiff(tmp_path, compression, cause):
    tifffile.imwrite(tmp_path / "in.tif", ZYX[0], compression=compression, metadata=None)
    with tifffile.TiffFile(tmp_path / "in.tif", mode="r+") as tiff:
        for name in ["ImageWidth", "ImageLength", "RowsPerStrip"]:
            tiff.pages[0].tags[name].overwrite(12000)
    assert_refused_cheaply(tmp_path, "in.tif", cause)


def test_tiff_pages_that_would_overlap(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", ZYX, metadata=None)
    with tifffile.TiffFile(tmp_path / "in.tif", mode="r+") as tiff:
        for page in tiff.pages:
            page.tags["ImageWidth"].overwrite(42)
    assert "overlap" in volfilter("info", "in.tif", status=1).stderr


def test_false_size_of_a_png_or_a_zarr_chunk(tmp_path):
    Image.fromarray(TZCYX.reshape(-1, 41)).save(tmp_path / "in.png")
    content = bytearray((tmp_path / "in.png").read_bytes())
    content[16:24] = struct.pack(">II", 12000, 12000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "in.png").write_bytes(content)
    assert_refused_cheaply(tmp_path, "in.png", "damaged")

    zarr.create_array(tmp_path / "in.zarr", data=ZYX, chunks=ZYX.shape, zarr_format=2)
    header = tmp_path / "in.zarr/.zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | dict(shape=[500] * 3, chunks=[500] * 3)))
    assert_refused_cheaply(tmp_path, "in.zarr", "damaged")


@pytest.mark.parametrize("extension", ["tif", "png"])
def test_folder_of_slices(volfilter, load, tmp_path, extension):
    (tmp_path / "in").mkdir()
    (tmp_path / f"in/._z8.{extension}").write_text("resource fork")
    for z, pixels in enumerate(ZYX):
        Image.fromarray(pixels).save(tmp_path / f"in/c0_z{z + 8}.{extension}")
    assert_array_equal(load("in"), ZYX)
    (tmp_path / f"in/c0_z10.{extension}").rename(tmp_path / f"in/c0_z20.{extension}")
    assert "missing; --lenient" in volfilter("in", "-o", "out.nii", status=1).stderr
    assert_array_equal(load("in", "--lenient"), ZYX[[0, 1, 3, 4, 2]])
    Image.fromarray(ZYX[0]).save(tmp_path / f"in/c.{extension}")
    assert "has no number" in volfilter("in", "-o", "out.nii", status=1).stderr
    (tmp_path / f"in/c.{extension}").rename(tmp_path / f"in/c1_z8.{extension}")
    assert "more than one stack" in volfilter("in", "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize("name", ["größe 1.TIF", "out.ome.tif"])
def test_written_tiff(volfilter, info, tmp_path, name):
    tifffile.imwrite(tmp_path / "in.tif", TZCYX, imagej=True, metadata=dict(axes="TZCYX"))
    volfilter("in.tif", "--spacing", "2x2x2mm", "-o", name)
    assert info(name)["spacing"] == [2, 2, 2]
    with tifffile.TiffFile(tmp_path / name) as tiff:
        assert tiff.series[0].axes == "TZCYX" and len(tiff.pages) == 30
        assert_array_equal(tiff.asarray(), TZCYX)
        assert tiff.pages[0].resolution == (0.5, 0.5)
        assert (
            'PhysicalSizeZ="2"' in tiff.ome_metadata
            if "ome" in name
            else tiff.imagej_metadata["spacing"] == 2
        )


def test_rotation_gets_a_warning(volfilter, info, tmp_path):
    affine = np.array([[0, -2, 0, 5], [1, 0, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1.0]])
    nib.save(nib.Nifti1Image(ZYX.T, affine), tmp_path / "in.nii")
    for name in ["out.tif", "out.ome.tif", "out.zarr"]:
        assert "rotation" in volfilter("in.nii", "-o", name).stderr
        assert_array_equal(info(name)["affine"][:3], affine[:3])


@pytest.mark.skipif(not os.environ.get("VOLFILTER_TEST_LONG"), reason="writes 4 GiB")
def test_tiff_past_4_gib(volfilter, tmp_path):
    stack = tifffile.memmap(
        tmp_path / "in.tif",
        shape=(1030, 2048, 2048),
        dtype="u1",
        imagej=True,
        truncate=True,
        metadata=dict(axes="ZYX"),
    )
    marks = np.arange(1030) % 251 + 1
    stack[:, -1, -1] = marks
    stack.flush()
    volfilter("in.tif", "--spacing", "2mm", "-o", "out.tif")
    volfilter("out.tif", "-o", "out.zarr")
    with tifffile.TiffFile(tmp_path / "out.tif") as tiff:
        assert tiff.is_bigtiff and tiff.imagej_metadata["spacing"] == 2 and len(tiff.pages) == 1030
        assert tiff.pages[-1].asarray()[-1, -1] == marks[-1]
    assert_array_equal(zarr.open(tmp_path / "out.zarr")["0"][:, -1, -1], marks)
    (tmp_path / "out.tif").unlink()


@pytest.mark.parametrize(
    "options",
    [
        dict(zarr_format=2, compressors=numcodecs.Blosc()),
        dict(zarr_format=2, compressors=numcodecs.Zlib(), order="F", dtype=">u2"),
        dict(zarr_format=2, compressors=None, dtype="f4", fill_value=np.nan),
        dict(
            compressors=zarr.codecs.ZstdCodec(checksum=True),
            filters=zarr.codecs.TransposeCodec(order=(4, 0, 1, 3, 2)),
        ),
        dict(compressors=[zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()], dtype="i8"),
        dict(shards=(2, 2, 4, 32, 32)),
        dict(
            shards=dict(shape=(1, 2, 4, 32, 32), index_location="start"), compressors=zarr.codecs.BloscCodec()
        ),
    ],
)
def test_zarr_arrays(volfilter, load, tmp_path, options):
    options = dict(dtype="u2", fill_value=7) | options
    array = zarr.create_array(tmp_path / "in.zarr", shape=TCZYX.shape, chunks=(1, 2, 2, 16, 16), **options)
    array[..., :16, :] = TCZYX[..., :16, :]
    assert_array_equal(load("in.zarr"), array[:])
    halve(min(path for path in (tmp_path / "in.zarr").rglob("0*") if path.is_file()))
    assert "cut short" in volfilter("in.zarr", "-o", "out.zarr", status=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["in.zarr", "loaded.zarr"]


def write_empty_zarr(folder, **fields):
    folder.mkdir()
    array = dict(zarr_format=2, shape=[2, 3, 4], chunks=[2, 2, 2], dtype="|u1", order="C", compressor=None)
    (folder / ".zarray").write_text(json.dumps(array | fields))


@pytest.mark.parametrize(
    "dtype, fill", [("|u1", 255.0), ("|i1", -128), ("<u8", 2**64 - 1), ("<u8", 2.0**63), ("<i8", -(2.0**63))]
)
def test_zarr_whole_numbers(load, tmp_path, dtype, fill):
    write_empty_zarr(tmp_path / "in.zarr", shape=[2.0, 3, 4], dtype=dtype, fill_value=fill)
    assert_array_equal(load("in.zarr"), np.full((2, 3, 4), int(fill), dtype), strict=True)


@pytest.mark.parametrize(
    "fields, cause",
    [
        (dict(shape=[2, 3.5, 4]), "3.5 in its shape"),
        (dict(shape=[2, 3, 2**63]), f"{2**63} in its shape"),
        (dict(chunks=[2, 2, 1e30]), "1e+30 in its chunks"),
        (dict(fill_value=256), "256 in its fill_value is no whole number that uint8 holds"),
        (dict(fill_value=-1), "-1 in its fill_value"),
        (dict(fill_value=0.5), "0.5 in its fill_value"),
        (dict(fill_value=np.nan), '"NaN" in its fill_value'),
        (dict(fill_value=2.0**63, dtype="<i8"), "in its fill_value is no whole number that int64 holds"),
    ],
)
def test_zarr_numbers_that_do_not_fit(volfilter, tmp_path, fields, cause):
    write_empty_zarr(tmp_path / "in.zarr", **fields)
    assert cause in volfilter("in.zarr", "-o", "out.nii", status=1).stderr


def test_zarr_checksum(volfilter, tmp_path):
    zarr.create_array(tmp_path / "in.zarr", data=ZYX, chunks=ZYX.shape, compressors=zarr.codecs.Crc32cCodec())
    with open(tmp_path / "in.zarr/c/0/0/0", "r+b") as chunk:
        chunk.write(b"wrong")
    assert "checksum" in volfilter("in.zarr", "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize("version", [2, 3])
def test_nested_ome_zarr(volfilter, load, info, tmp_path, version):
    image = zarr.open_group(tmp_path / "in.zarr", zarr_format=version).create_group("0")
    datasets = []
    for level, step in enumerate([1, 2]):
        image.create_array(str(level), data=ZYX[:, ::step, ::step])
        steps = [
            dict(type="scale", scale=[3, step, step / 2]),
            dict(type="translation", translation=[30, 20, 10]),
        ]
        datasets.append(dict(path=str(level), coordinateTransformations=steps))
    axes = [dict(name=name, type="space", unit="micrometer") for name in "zyx"]
    ome = dict(multiscales=[dict(axes=axes, datasets=datasets)])
    image.attrs.update(dict(ome=ome) if version == 3 else ome)
    assert_array_equal(load("in.zarr", "--level", 1), ZYX[:, ::2, ::2])
    written = zarr.open(tmp_path / "loaded.zarr").attrs["multiscales"][0]
    assert (written["axes"], written["datasets"][0]["coordinateTransformations"]) == (axes, steps)
    assert_allclose(info("in.zarr/0/1")["spacing"], [1e-3, 2e-3, 3e-3])
    volfilter("in.zarr", "--level", 2, "-o", "out.nii", status=2)


def test_zarr_never_replaces_another_folder(volfilter, tmp_path):
    (tmp_path / "out.zarr").mkdir()
    tifffile.imwrite(tmp_path / "out.zarr/in.tif", ZYX)
    assert "no Zarr store" in volfilter("out.zarr/in.tif", "-o", "out.zarr", "--force", status=1).stderr
    assert os.listdir(tmp_path / "out.zarr") == ["in.tif"]


@pytest.mark.parametrize("name", ["out.tif", "out.zarr", "out.dicom", "out.png"])
def test_missing_folder_and_full_disk(volfilter, tmp_path, name):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1200, 1200))

    tifffile.imwrite(tmp_path / "in.tif", ZYX[0])
    assert f"no/{name}: No such file" in volfilter("in.tif", "-o", f"no/{name}", status=1).stderr
    assert (
        f"{name}: File too large" in volfilter("in.tif", "-o", name, status=1, preexec_fn=limit_files).stderr
    )
    assert os.listdir(tmp_path) == ["in.tif"]


def test_png(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", np.array([[-10, 0], [41, np.nan]], np.float32))
    assert "-10 (black) to 41 (white)" in volfilter("in.tif", "-o", "out.png").stderr
    assert_array_equal(Image.open(tmp_path / "out.png"), [[0, 50], [255, 0]])
    colour = np.moveaxis(TZCYX[0, 0], 0, -1).astype(np.uint8) // 2
    Image.fromarray(colour).save(tmp_path / "in.png")
    volfilter("in.png", "-o", "out.png")
    assert_array_equal(Image.open(tmp_path / "out.png"), colour)
    halve(tmp_path / "in.png")
    assert "cut short" in volfilter("in.png", "-o", "out.tif", status=1).stderr
    tifffile.imwrite(tmp_path / "in.tif", ZYX)
    assert "one slice" in volfilter("in.tif", "-o", "out.png", status=2).stderr


@pytest.mark.parametrize(
    "name",
    [
        "real/microscopy_golgi.tif",
        "formats/tiff/imagej_hyperstack_zc.tif",
        "formats/tiff/4D-series.ome.tif",
        "formats/tiff/bigtiff_tiled_2d.tiff",
    ],
)
def test_real_tiff(load, info, data, name):
    with tifffile.TiffFile(data / name) as tiff:
        axes = tiff.series[0].axes
        assert_array_equal(
            load(data / name), tiff.asarray().transpose([axes.index(a) for a in "TCZYX" if a in axes])
        )
        if tiff.is_imagej:
            microns = [*(1 / np.array(tiff.pages[0].resolution)), tiff.imagej_metadata["spacing"]]
            assert_allclose(info(data / name)["spacing"], np.array(microns) / 1000, rtol=1e-6)


@pytest.mark.parametrize(
    "name, level, spacing",
    [
        ("idr6001240_v05.zarr", "2", [1.4415926e-3, 1.4415926e-3, 0.50020255e-3]),
        ("idr6001240_v05.zarr/labels/0", "0", [0.36039815e-3, 0.36039815e-3, 0.50020255e-3]),
        ("float32_small.zarr", "0", [1, 1, 1]),
    ],
)
def test_real_zarr(load, info, data, name, level, spacing):
    path = data / "formats/zarr" / name
    assert_array_equal(load(path), zarr.open(path / level, mode="r")[:].squeeze())
    assert_allclose(info(path)["spacing"], spacing)
