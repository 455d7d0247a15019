"""The axes, images, types and calibrations of TIFF files, judged by tifffile."""

import struct

import nibabel as nib
import numpy as np
import pytest
import tifffile
from microscopy_support import as_tczyx, info_of, noise, read
from numpy.testing import assert_allclose, assert_array_equal

GREY = dict(photometric="minisblack")


def write_described(path, pages, description, **options):
    tifffile.imwrite(path, pages, description=description, metadata=None, **GREY, **options)


@pytest.mark.parametrize(
    "axes, shape, ours, options",
    [
        ("ZYX", (3, 20, 6), None, dict(photometric="rgb", planarconfig="separate")),
        ("CTYX", (2, 4, 20, 6), None, dict(photometric="rgb", planarconfig="separate")),
        ("YXZ", (20, 6, 3), None, dict(photometric="rgb")),
        ("ZYXC", (2, 20, 6, 11), None, GREY),
        ("XYZT", (5, 2, 20, 12), None, GREY),
        ("ZCXY", (2, 5, 20, 1), None, GREY),
        ("TQYX", (2, 5, 20, 6), "TZYX", GREY),
        ("EZYX", (2, 5, 20, 6), "CZYX", GREY),
    ],
)
def test_axes_that_tifffile_names(volfilter, tmp_path, axes, shape, ours, options):
    array = noise(*shape)
    for storage in [dict(byteorder=">"), dict(compression="zlib", tile=(16, 16))]:
        tifffile.imwrite(
            tmp_path / "in.tif", array, metadata=dict(axes=axes, gain=np.nan), **options, **storage
        )
        assert_array_equal(read(volfilter, tmp_path, "in.tif"), as_tczyx(array, ours or axes))
    assert info_of(volfilter, "in.tif")["content"] == "intensity"


@pytest.mark.parametrize(
    "axes, shape, as_ours",
    [
        ("EZYX", (3, 4, 6, 7), "tEZYX"),
        ("TAZYX", (2, 3, 4, 6, 7), "TAZYX"),
        ("ZPYX", (4, 3, 6, 7), "tPZYX"),
        ("ZPCTAYX", (2, 3, 2, 4, 5, 6, 7), "TAPCZYX"),
        ("TCHZYX", (2, 2, 3, 4, 6, 7), "TCHZYX"),
    ],
)
def test_a_modulo_gives_channels(volfilter, tmp_path, axes, shape, as_ours):
    array = noise(*shape)
    tifffile.imwrite(tmp_path / "in.ome.tif", array, metadata=dict(axes=axes), **GREY)
    if "t" in as_ours:
        array, axes = array[None], "t" + axes
    expected = np.einsum(f"{axes}->{as_ours}", array)
    expected = expected.reshape(len(expected), -1, *expected.shape[-3:])
    assert_array_equal(read(volfilter, tmp_path, "in.ome.tif"), expected)


def test_how_a_modulo_counts_its_steps(volfilter, tmp_path):
    path, array = tmp_path / "in.ome.tif", noise(2, 3, 6, 7)
    tifffile.imwrite(path, array, metadata=dict(axes="ZAYX", Channel=dict(Name="GFP")), **GREY)
    xml, steps = tifffile.tiffcomment(path), 'Start="0" End="2"/>'
    assert steps in xml
    for other in 'Start="0.1" Step="0.1" End="0.3"/>', ">" + 3 * "<Label>a</Label>" + "</ModuloAlongZ>":
        tifffile.tiffcomment(path, xml.replace(steps, other))
        assert_array_equal(read(volfilter, tmp_path, path)[0], array.swapaxes(0, 1))
    assert "GFP 2" in volfilter("info", path).stdout
    for other in 'Start="0" End="3"/>', 'Start="0" Step="0" End="2"/>':
        tifffile.tiffcomment(path, xml.replace(steps, other))
        assert "ModuloAlongZ" in volfilter("info", path, status=1).stderr
    assert_array_equal(read(volfilter, tmp_path, path, "--lenient"), array.reshape(1, 6, 1, 6, 7))


@pytest.mark.parametrize(
    "axes, shape, options",
    [
        ("ZYX", (5, 20, 18), GREY),
        ("TZYX", (2, 5, 20, 18), GREY | dict(metadata=None)),
        ("ZCYX", (2, 5, 20, 18), GREY),
        ("ZYXC", (5, 20, 18, 3), dict(photometric="rgb")),
        ("TCZYX", (2, 3, 5, 20, 18), dict(photometric="rgb", planarconfig="separate")),
    ],
)
def test_pages_that_are_volumes(volfilter, tmp_path, axes, shape, options):
    array = noise(*shape)
    options = dict(volumetric=True, metadata=dict(axes=axes)) | options
    for storage in [
        {},
        dict(tile=(2, 16, 16), byteorder=">"),
        dict(tile=(4, 16, 16), compression="zlib", predictor=True),
        dict(rowsperstrip=8, compression="zlib", bigtiff=True, byteorder=">"),
        dict(compression="lzma"),
    ]:
        tifffile.imwrite(tmp_path / "in.tif", array, **options, **storage)
        assert_array_equal(read(volfilter, tmp_path, "in.tif"), as_tczyx(array, axes), str(storage))
    part = read(volfilter, tmp_path, "in.tif", "crop", "3:,9:,1:")
    assert_array_equal(part, as_tczyx(array, axes)[..., 1:, 9:, 3:])
    (tmp_path / "in.tif").write_bytes((tmp_path / "in.tif").read_bytes()[:-40])
    assert "cut short" in volfilter("in.tif", "-o", "out.nii", status=1).stderr


def test_axes_that_nothing_names(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", noise(2, 5, 7, 6))
    assert "'axes'" in volfilter("info", "in.tif", status=1).stderr
    assert_array_equal(read(volfilter, tmp_path, "in.tif", "--lenient")[0, 0], noise(10, 7, 6))
    with tifffile.TiffWriter(tmp_path / "in.tif") as writer:
        for page in noise(5, 7, 6):
            writer.write(page)
    assert_array_equal(read(volfilter, tmp_path, "in.tif")[0, 0], noise(5, 7, 6))


@pytest.mark.parametrize("fields", ["images=6\nchannels=2\nslices=3", "images=6\nslices=6", "images=6"])
def test_a_hyperstack_short_of_a_page(volfilter, tmp_path, fields):
    write_described(tmp_path / "in.tif", noise(5, 7, 6), f"ImageJ=1.53t\n{fields}\n")
    assert "holds 5 pages; --lenient" in volfilter("in.tif", "-o", "out.nii", status=1).stderr
    assert_array_equal(read(volfilter, tmp_path, "in.tif", "--lenient")[0, 0], noise(5, 7, 6))


def test_slices_that_keep_the_description_of_their_stack(volfilter, tmp_path):
    (tmp_path / "in").mkdir()
    for z, page in enumerate(noise(2, 7, 6)):
        write_described(tmp_path / f"in/{z}.tif", page, "ImageJ=1.53t\nimages=6\nslices=6\n")
    assert_array_equal(read(volfilter, tmp_path, "in")[0, 0], noise(2, 7, 6))
    write_described(tmp_path / "in/2.tif", page, "ImageJ=1.53t\ncf=0\nc0=5\nc1=2\n")
    assert "calibrated otherwise" in volfilter("info", "in", status=1).stderr
    tifffile.imwrite(tmp_path / "in/2.tif", noise(5, 7, 6), imagej=True, truncate=True)
    assert "holds 5 pages" in volfilter("info", "in", status=1).stderr


def test_an_ome_tiff_short_of_a_plane(volfilter, tmp_path):
    tifffile.imwrite(tmp_path / "whole.ome.tif", noise(2, 3, 7, 6), metadata=dict(axes="TZYX"), **GREY)
    write_described(tmp_path / "in.tif", noise(5, 7, 6), tifffile.tiffcomment(tmp_path / "whole.ome.tif"))
    assert "5 of the 6 planes" in volfilter("info", "in.tif", status=1).stderr
    expected = np.concatenate([noise(5, 7, 6), np.zeros((1, 7, 6))]).reshape(2, 1, 3, 7, 6)
    assert_array_equal(read(volfilter, tmp_path, "in.tif", "--lenient"), expected)


@pytest.mark.parametrize("name", ["in.tif", "in.ome.tif"])
def test_several_images_need_a_series(volfilter, tmp_path, name):
    def write(*images):
        with tifffile.TiffWriter(tmp_path / name) as writer:
            for title, array in images:
                writer.write(
                    array, metadata={"Name" if "ome" in name else "name": title, "axes": "ZYX"[-array.ndim :]}
                )

    write(("scan", noise(5, 7, 6)), ("label", noise(3, 2)), ("macro image", noise(9, 9)))
    assert_array_equal(read(volfilter, tmp_path, name)[0, 0], noise(5, 7, 6))
    write(("scan", noise(5, 7, 6)), ("Nuclei", noise(2, 7, 6)))
    error = volfilter(name, "-o", "out.nii", status=1).stderr
    assert "--series 0 to 1" in error and "Nuclei" in error
    for series in [1, "nuclei"]:
        assert_array_equal(read(volfilter, tmp_path, name, "--series", series)[0, 0], noise(2, 7, 6))
    volfilter(name, "--series", 2, "-o", "out.nii", status=2)


def test_a_slide_with_its_levels_and_pictures(volfilter, tmp_path):
    slide = noise(64, 96, 3, dtype="uint8")
    with tifffile.TiffWriter(tmp_path / "in.svs") as writer:
        writer.write(
            slide, tile=(16, 16), metadata=None, description="Aperio Image Library v1\n96x64|MPP = 0.25"
        )
        writer.write(slide[::8, ::8], metadata=None)
        writer.write(slide[::4, ::4], tile=(16, 16), metadata=None)
        writer.write(slide[:9, :9], subfiletype=1, metadata=None)
    assert_array_equal(read(volfilter, tmp_path, "in.svs"), as_tczyx(slide, "YXC"))
    assert_array_equal(read(volfilter, tmp_path, "in.svs", "--level", 1), as_tczyx(slide[::4, ::4], "YXC"))
    assert_allclose(info_of(volfilter, "in.svs", "--level", 1)["spacing"][:2], [1e-3, 1e-3])


def scanimage(**settings):
    return "\n".join(f"SI.{name.replace('_', '.')} = {value}" for name, value in settings.items())


@pytest.mark.parametrize(
    "settings, frames",
    [
        (dict(hStackManager_framesPerSlice="Inf", hStackManager_numSlices=1), np.arange(12)[:, None]),
        (dict(hStackManager_enable="false", hStackManager_numSlices=3), np.arange(12)[:, None]),
        (dict(hStackManager_framesPerSlice=4), np.arange(12).reshape(3, 4).T),
        (
            dict(hStackManager_numSlices=6, hStackManager_framesPerSlice=10, hScan2D_logAverageFactor=5),
            np.arange(12).reshape(6, 2).T,
        ),
        (
            dict(hStackManager_numSlices=3, hFastZ_enable="true", hFastZ_numDiscardFlybackFrames=1),
            np.arange(12).reshape(3, 4)[:, :3],
        ),
        (
            dict(
                hStackManager_actualNumSlices=2,
                hStackManager_framesPerSlice=2,
                hStackManager_stackMode="'fast'",
                hStackManager_numFramesPerVolumeWithFlyback=6,
            ),
            [[0, 2], [1, 3], [6, 8], [7, 9]],
        ),
    ],
)
def test_scanimage(volfilter, tmp_path, settings, frames):
    """`frames` has the frame for each time point and slice."""
    pages = noise(12, 2, 7, 6, dtype="int16")
    text = scanimage(hChannels_channelSave="[1;3]", hChannels_channelName="{'a' 'b' 'c d'}", **settings)
    write_described(tmp_path / "in.tif", pages, "frameNumbers = 1\n", software=text)
    assert_array_equal(read(volfilter, tmp_path, "in.tif"), as_tczyx(pages[frames], "TZCYX"))
    assert info_of(volfilter, "in.tif")["channel_names"] == ["a", "c d"]


@pytest.mark.parametrize(
    "description",
    [
        "state.acq.numberOfChannelsSave=2\rstate.acq.numberOfZSlices=3\rstate.acq.numberOfFrames=1\r",
        "scanimage.SI4.channelsSave = [1;2]\nscanimage.SI4.stackNumSlices=3\nscanimage.SI4.acqNumFrames=1",
        '{"SI": {"hChannels": {"channelSave": [1, 2]}, "hStackManager": {"framesPerSlice": 1}}}',
    ],
)
def test_older_scanimage(volfilter, tmp_path, description):
    write_described(tmp_path / "in.tif", noise(3, 2, 7, 6), description)
    assert_array_equal(read(volfilter, tmp_path, "in.tif"), as_tczyx(noise(3, 2, 7, 6), "ZCYX"))


def test_scanimage_s_header_and_an_aborted_scan(volfilter, tmp_path):
    text = scanimage(
        hChannels_channelSave="[1 2]",
        hStackManager_numSlices=2,
        hStackManager_stackZStepSize=-5,
        hFastZ_enable="true",
        hRoiManager_scanFramePeriod=0.25,
        hRoiManager_imagingFovUm="[-6 -7;6 -7;6 7;-6 7]",
    ).encode()
    with open(tmp_path / "in.tif", "w+b") as file, tifffile.TiffWriter(file, bigtiff=True) as writer:
        file.write(struct.pack("<4I", 0x07030301, 3, len(text) + 1, 0) + text + b"\0")
        writer.write(noise(5, 2, 7, 6), metadata=None, **GREY)
    assert "end within one; --lenient" in volfilter("info", "in.tif", status=1).stderr
    assert_array_equal(
        read(volfilter, tmp_path, "in.tif", "--lenient"), as_tczyx(noise(2, 2, 2, 7, 6), "TZCYX")
    )
    info = info_of(volfilter, "in.tif", "--lenient")
    assert_allclose([*info["spacing"], info["time_step"]], [2e-3, 2e-3, 5e-3, 0.5])


@pytest.mark.parametrize("options", [dict(byteorder=">"), dict(compression="zlib", tile=(48, 48))])
def test_every_float16(volfilter, tmp_path, options):
    values = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(2, 128, 256)
    tifffile.imwrite(tmp_path / "in.tif", values, **options)
    assert_array_equal(read(volfilter, tmp_path, "in.tif")[0, 0], values.astype(np.float32), strict=True)


def test_a_resolution_per_centimetre(volfilter, tmp_path):
    description = "ImageJ=1.53t\nimages=5\nslices=5\nunit=um\nspacing=2\n"
    options = dict(resolution=(20000, 10000), resolutionunit="CENTIMETER")
    write_described(tmp_path / "in.tif", noise(5, 7, 6), description, **options)
    assert_allclose(info_of(volfilter, "in.tif")["spacing"], [0.5e-3, 1e-3, 2e-3])


@pytest.mark.parametrize(
    "dtype, fields, curve",
    [
        ("uint16", dict(cf=1, c0=1, c1=2, c2=3), lambda v: 1 + 2 * v + 3 * v**2),
        ("uint16", dict(cf=0, c0=-50, c1=2, zeroclip="true"), lambda v: np.maximum(2 * v - 50, 0)),
        ("int16", dict(cf=0, c0=-32768, c1=1), lambda v: v),
        ("uint8", dict(cf=7, c0=1, c1=2, c2=30, c3=9), lambda v: 9 - 8 / (1 + (v / 30) ** 2)),
        ("uint8", dict(cf=21), lambda v: np.log10(255 / v)),
        ("float32", dict(cf=0, c0=5, c1=2), lambda v: v),
    ],
)
def test_imagej_s_calibration_of_values(volfilter, tmp_path, dtype, fields, curve):
    stack = noise(5, 7, 6, dtype=dtype)
    tifffile.imwrite(tmp_path / "in.tif", stack, imagej=True, metadata=dict(axes="ZYX", vunit="od", **fields))
    assert_allclose(read(volfilter, tmp_path, "in.tif")[0, 0], curve(stack.astype(float)), rtol=1e-6)
    assert info_of(volfilter, "in.tif")["unit"] == "od"


@pytest.mark.parametrize(
    "dtype, stored, too_much",
    [("float64", "float32", 0.1), ("int64", "int32", 2**31), ("uint64", "uint32", 2**32)],
)
def test_types_that_imagej_lacks(volfilter, tmp_path, dtype, stored, too_much):
    array = noise(6, 7, 5, dtype=dtype)
    nib.save(nib.Nifti1Image(array, np.eye(4), dtype=dtype), tmp_path / "in.nii")
    assert "no value has changed" in volfilter("in.nii", "-o", "out.tif").stderr
    assert_array_equal(tifffile.imread(tmp_path / "out.tif"), array.T.astype(stored), strict=True)
    array[-1, -1, -1] = too_much
    nib.save(nib.Nifti1Image(array, np.eye(4), dtype=dtype), tmp_path / "in.nii")
    assert f"{too_much}; add 'cast {stored}'" in volfilter("in.nii", "-o", "bad.tif", status=1).stderr
    assert not (tmp_path / "bad.tif").exists()


def test_imagej_gets_signed_bytes_as_int16(volfilter, tmp_path):
    array = -noise(5, 7, 6, dtype="int8")
    tifffile.imwrite(tmp_path / "in.tif", array)
    volfilter("in.tif", "save", "out.ome.tif", "-o", "out.tif")
    assert_array_equal(tifffile.imread(tmp_path / "out.tif"), array.astype("int16"), strict=True)
    assert_array_equal(tifffile.imread(tmp_path / "out.ome.tif"), array, strict=True)


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_compress(volfilter, tmp_path, name):
    array = noise(2, 3, 2, 700, 500)
    tifffile.imwrite(tmp_path / "in.tif", array, imagej=True, metadata=dict(axes="TZCYX"))
    assert volfilter("in.tif", "-o", name, "--compress").stderr == ""
    with tifffile.TiffFile(tmp_path / name) as tiff:
        assert tiff.series[0].axes == "TZCYX" and len(tiff.pages[0].dataoffsets) > 1
        assert_array_equal(tiff.asarray(), array)
    content = (tmp_path / name).read_bytes()
    assert len(content) < 0.7 * array.nbytes
    least = volfilter("in.tif", "-o", name, "--compress", "--memory", "1KiB", status=1).stderr.split()[-1]
    volfilter("in.tif", "-o", name, "--compress", "--memory", least)
    assert (tmp_path / name).read_bytes() == content


def test_pixels_with_no_spacing_between_slices_are_passed_on(volfilter, tmp_path):
    metadata = dict(axes="ZYX", PhysicalSizeX=0.5, PhysicalSizeY=0.25)
    tifffile.imwrite(tmp_path / "in.ome.tif", noise(5, 7, 6), metadata=metadata)
    assert "no spacing along z" in volfilter("in.ome.tif", "-o", "a.zarr").stderr
    volfilter("a.zarr", "-o", "out.ome.tif")
    pixels = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "out.ome.tif"))["OME"]["Image"]["Pixels"]
    assert [pixels.get(f"PhysicalSize{axis}") for axis in "XYZ"] == [0.5, 0.25, None]


@pytest.mark.parametrize("name", ["float16_a", "zyx_three_slices"])
def test_public_files(volfilter, tmp_path, data, name):
    expected = np.asarray(nib.load(data / f"scanners/{name}.ref.nii.gz").dataobj).squeeze().T
    assert_array_equal(read(volfilter, tmp_path, data / f"scanners/{name}/{name}.tiff"), expected[None, None])
