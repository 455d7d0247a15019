"""Headers that name other files stay within their own folder."""

import json
import os

import numpy as np
import pytest
import tifffile
import zarr
from flat_support import save_nifti, through_volfilter

VALUES = np.arange(8, dtype="uint8").reshape(2, 2, 2)
NRRD = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: "
META = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = "
PIXELS = '<Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="2" SizeY="2" SizeZ="2" SizeC="1" SizeT="1">'


def text_header(name, template):
    def write(folder, data_folder, prefix):
        VALUES.tofile(data_folder / "all.raw")
        for z in range(2):
            VALUES[z].tofile(data_folder / f"{z}.raw")
        (folder / name).write_text(template.replace("@", prefix) + "\n")
        return name

    return write


def ome(body):
    return f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{body}</OME>'


def write_tiff(path, description=None, array=VALUES):
    tifffile.imwrite(path, array, description=description, metadata=None, photometric="minisblack")


def ome_tiff_planes(folder, data_folder, prefix):
    write_tiff(data_folder / "planes.tif")
    planes = f'<TiffData PlaneCount="2"><UUID FileName="{prefix}planes.tif">urn:uuid:1</UUID></TiffData>'
    write_tiff(folder / "a.ome.tif", ome(f"<Image>{PIXELS}{planes}</Pixels></Image>"), 0 * VALUES)
    return "a.ome.tif"


def ome_tiff_companion(folder, data_folder, prefix):
    (data_folder / "a.companion.ome").write_text(ome(f"<Image>{PIXELS}</Pixels></Image>"))
    write_tiff(folder / "a.ome.tif", ome(f'<BinaryOnly MetadataFile="{prefix}a.companion.ome"/>'))
    return "a.ome.tif"


def ome_zarr(version):
    def write(folder, data_folder, prefix):
        zarr.create_array(data_folder / "level", data=VALUES, zarr_format=version)
        image = {"multiscales": [{"datasets": [{"path": f"{prefix}level"}]}]}
        if version == 2:
            (folder / ".zgroup").write_text('{"zarr_format": 2}')
            (folder / ".zattrs").write_text(json.dumps(image))
        else:
            group = {"zarr_format": 3, "node_type": "group", "attributes": {"ome": image}}
            (folder / "zarr.json").write_text(json.dumps(group))
        return "."

    return write


KINDS = {
    "NRRD": text_header("a.nhdr", NRRD + "@all.raw"),
    "NRRD list": text_header("a.nhdr", NRRD + "LIST\n@0.raw\n@1.raw"),
    "NRRD pattern": text_header("a.nhdr", NRRD + "@%d.raw 0 1 1"),
    "MetaImage": text_header("a.mhd", META + "@all.raw"),
    "MetaImage quoted": text_header("a.mhd", META + '"@all.raw"'),
    "MetaImage list": text_header("a.mhd", META + "LIST\n@0.raw\n@1.raw"),
    "MetaImage pattern": text_header("a.mhd", META + "@%d.raw 0 1 1"),
    "OME-TIFF planes": ome_tiff_planes,
    "OME-TIFF companion": ome_tiff_companion,
    "OME-Zarr 0.4": ome_zarr(2),
    "OME-Zarr 0.5": ome_zarr(3),
}
each_kind = pytest.mark.parametrize("write", KINDS.values(), ids=KINDS)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "download/sub").mkdir(parents=True)
    return tmp_path / "download"


@each_kind
@pytest.mark.parametrize("prefix", ["../", "sub/../../", "{}/", "{}/download/../"])
def test_what_lies_outside_needs_trust(volfilter, tmp_path, folder, write, prefix):
    name = f"download/{write(folder, tmp_path, prefix.format(tmp_path))}"
    for line in (["info", name], [name, "-o", "out.nii"]):
        assert "--trust-paths" in volfilter(*line, status=1).stderr
    assert (through_volfilter(volfilter, tmp_path, name, "--trust-paths")[0].T == VALUES).all()


@each_kind
@pytest.mark.parametrize("prefix", ["sub/", "./sub/../sub/", "../download/sub/", "{}/download/sub/"])
def test_what_lies_within_opens_however_it_is_spelled(volfilter, tmp_path, folder, write, prefix):
    name = f"download/{write(folder, folder / 'sub', prefix.format(tmp_path))}"
    assert (through_volfilter(volfilter, tmp_path, name)[0].T == VALUES).all()


@each_kind
def test_data_may_be_a_link(volfilter, tmp_path, folder, write):
    (elsewhere := tmp_path / "annex").mkdir()
    name = f"download/{write(folder, elsewhere, '')}"
    for entry in os.listdir(elsewhere):
        (folder / entry).symlink_to(elsewhere / entry)
    assert (through_volfilter(volfilter, tmp_path, name)[0].T == VALUES).all()


def test_backslashes_and_links_are_no_way_out(volfilter, tmp_path, folder):
    KINDS["MetaImage"](folder, tmp_path, "..\\")
    assert "--trust-paths" in volfilter("info", "download/a.mhd", status=1).stderr
    (folder / "link").symlink_to(folder)
    KINDS["MetaImage"](folder, tmp_path, "link/../")
    assert "is missing" in volfilter("info", "download/a.mhd", status=1).stderr


def test_a_second_volume_is_judged_too(volfilter, tmp_path, folder):
    KINDS["NRRD"](folder, tmp_path, "../")
    save_nifti(tmp_path / "in.nii", 0 * VALUES)
    line = ["in.nii", "max", "download/a.nhdr"]
    assert "--trust-paths" in volfilter(*line, "-o", "out.nii", status=1).stderr
    assert (through_volfilter(volfilter, tmp_path, *line, "--trust-paths")[0].T == VALUES).all()


def test_the_companion_of_an_ome_tiff_is_an_input(volfilter, tmp_path):
    name = ome_tiff_companion(tmp_path, tmp_path, "")
    assert "--force" in volfilter(name, "stats", "--csv", "a.companion.ome", status=2).stderr
