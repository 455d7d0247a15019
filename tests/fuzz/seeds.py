"""Writes the first inputs of each target in parsers.cpp: seeds.py COMMAND FOLDER."""

import json
import shlex
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel as nib
import numcodecs
import numpy as np
import SimpleITK as sitk
import tifffile
import zarr
from pydicom import dcmread
from pydicom.data import get_testdata_file
from scipy.io import netcdf_file, savemat

COMMAND, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
PHANTOM = Path(__file__).resolve().parents[2] / "data/phantom.nii.gz"
DOCUMENTS = ["zarr.json", ".zgroup", ".zattrs", "0/zarr.json", "0/.zarray"]


def volfilter(*words):
    return subprocess.run([COMMAND, *words, "--quiet"], check=True, capture_output=True, text=True).stdout


def lengths(_):
    return ["2mm", "1x1x2.5mm", "500um", "1.5vox", "1e-3 nm", "64MiB", "2GB", "8x8x4:uint16:be:skip=12"]


def steps(_):
    for step in json.loads(volfilter("list", "--json")):
        yield " ".join(word.replace(" ", "") for word in shlex.split(step["example"]))
        for parameter in step["parameters"]:
            yield f"{step['example']} --{parameter['name']} {parameter['type'].split('|')[-1]}"


def expressions(_):
    return ["(v - b) / max(b, 1)", "v > 3 and not b <= k or x == y", "-v ** 2 % 7", "where(v, sqrt(z), 1e-3)"]


def headers(work):
    yield from microscope_tiffs(work)
    volfilter(PHANTOM, "crop", "30:34,30:33,30:32", "-o", work / "small.nii")
    names = "nii nii.gz nrrd mha mgh mrc vtk dcm tif ome.tif png".split()
    for name in (f"a.{name}" for name in names):
        one_slice = ["crop", ":,:,0:1"] if name.endswith(("png", "dcm")) else []
        for more in ([], ["--compress"]):
            volfilter(work / "small.nii", *one_slice, "-o", work / name, *more)
            yield f"{name}\n".encode() + (work / name).read_bytes()
    mask = ["threshold", "100", "-o", work / "a.seg.dcm"]
    volfilter(work / "small.nii", *mask)
    yield b"a.dcm\n" + (work / "a.seg.dcm").read_bytes()
    for name in "image_dfl MR_small_RLE rtdose_expb_1frame SC_rgb_small_odd_jpeg".split():
        yield b"a.dcm\n" + Path(get_testdata_file(f"{name}.dcm", download=False)).read_bytes()
    # A mosaic of four slices, with Siemens' own header.
    mosaic = dcmread(get_testdata_file("MR_small.dcm", download=False))
    mosaic.ImageType = ["ORIGINAL", "PRIMARY", "MOSAIC"]
    field = struct.pack("<64s9I4s", b"NumberOfImagesInMosaic", 1, 0, 0, 1, 77, 2, 2, 77, 2, b"4")
    mosaic.private_block(0x29, "SIEMENS CSA HEADER", create=True).add_new(
        0x10, "OB", b"SV10" + bytes(12) + field
    )
    mosaic.save_as(work / "mosaic.dcm")
    yield b"a.dcm\n" + (work / "mosaic.dcm").read_bytes()
    for name in "a.gipl a.spr a.pic a.lsm a.jpg a.bmp a.jp2".split():
        sitk.WriteImage(sitk.Image(4, 3, sitk.sitkInt16 if name == "a.spr" else sitk.sitkUInt8), work / name)
        yield f"{name}\n".encode() + (work / name).read_bytes()
    with netcdf_file(work / "a.mnc", "w") as minc:
        minc.createDimension("xspace", 2)
        minc.createVariable("xspace", "h", ["xspace"]).spacing = b"regular__"
    yield b"a.mnc\n" + (work / "a.mnc").read_bytes()
    labels = np.arange(8, dtype="uint8").reshape(2, 2, 2)
    image = nib.Nifti1Image(labels, np.eye(4))
    table = (
        b'<CaretExtension><VolumeInformation><LabelTable><Label Key="1" Red="1" Green="0" Blue="0">a</Label>'
    )
    table += b"</LabelTable></VolumeInformation></CaretExtension>"
    image.header.extensions.append(nib.nifti1.Nifti1Extension(30, table))
    nib.save(image, work / "labels.nii")
    for name in ("a.nii", "a.seg.nrrd", "a.mha", "a.mgh", "a.mrc", "a.vtk"):
        volfilter(work / "labels.nii", "-o", work / name)
        yield f"{name.replace('.seg', '')}\n".encode() + (work / name).read_bytes()
    yield "a.nrrd\nNRRD0005\ntype: short\ndimension: 2\nsizes: 3 1\nkinds: list domain\nencoding: ascii\n" + (
        "measurement frame: (1,0,0) (0,1,0) (0,0,1)\nDWMRI_b-value:=1000\nDWMRI_gradient_0000:=0 0 0\n"
        "DWMRI_NEX_0000:=2\nDWMRI_B-matrix_0002:=1 0 0 0 0 0\n\n1 2 3\n"
    )
    yield "a.nrrd\nNRRD0004\ntype: short\ndimension: 2\nsizes: 2 1\nspacings: 1 2\nencoding: ascii\n\n1 2\n"
    yield "a.vtk\n# vtk DataFile Version 3.0\na\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 1 1\n" + (
        "POINT_DATA 2\nSCALARS a float\nLOOKUP_TABLE default\n1 2\n"
    )


def companions(work):
    for style in ({"format": "4"}, {}, {"do_compression": True}):
        savemat(work / "a.mat", {"mat": np.eye(4)}, **style)
        yield b"0 1000\n\f0 1\n0 0\n0 0\n\f" + (work / "a.mat").read_bytes()


def microscope_tiffs(work):
    pages = np.ones((2, 2, 3, 4), "uint8")
    scan = "SI.hChannels.channelSave = [1;2]\nSI.hStackManager.numSlices = 2\nSI.hFastZ.enable = true"
    channels = dict(Labels=["a", "b"] * 2, LUTs=[np.zeros((3, 256), "uint8")] * 2, cf=1, c0=1, c1=2, c2=3)
    for options in [
        dict(metadata=dict(axes="YXZC")),
        dict(metadata=None, software=scan),
        dict(volumetric=True, compression="zlib", metadata=None),
        dict(ome=True, metadata=dict(axes="ZAYX")),
        dict(imagej=True, metadata=channels | dict(axes="ZCYX")),
    ]:
        tifffile.imwrite(work / "a.tif", pages, photometric="minisblack", **options)
        yield b"a.tif\n" + (work / "a.tif").read_bytes()


def zarr_stores(work):
    volfilter(PHANTOM, *"crop 0:4,0:3,0:2 treat-as labels --zarr-version 3 -o".split(), work / "labels.zarr")
    filters = [numcodecs.Delta("<u2"), numcodecs.Shuffle(2)]
    zarr.create_array(work / "filtered.zarr/0", shape=(2, 3), dtype="u2", zarr_format=2, filters=filters)
    (work / "filtered.zarr/.zgroup").write_text('{"zarr_format": 2}')
    volfilter(PHANTOM, "crop", "0:4,0:3,0:2", "-o", work / "own.zarr")
    attributes = {"ome": json.loads((work / "own.zarr/.zattrs").read_text())}
    group = zarr.create_group(work / "sharded.zarr", attributes=attributes)
    group.create_array(
        "0", shape=(2, 4, 4), chunks=(1, 2, 2), shards=(2, 4, 4), dtype="f4", fill_value=np.nan
    )
    zarr.create_array(work / "plain.zarr", shape=(2, 3), dtype=">u2", dimension_names=["y", "x"])
    for store in work.glob("*.zarr"):
        texts = [(store / name).read_text() if (store / name).exists() else "" for name in DOCUMENTS]
        yield "\f".join(text and json.dumps(json.loads(text), separators=(",", ":")) for text in texts)


def transforms(work):
    yield "1 0 0 3\n0 0.5 0 0\n0 0 1 -2\n0 0 0 1\n"
    yield "MNI Transform File\n%ITK-XFM\nTransform_Type = Linear;\nInvert_Flag = True;\n" + (
        "Linear_Transform = 2 0 0 1 0 1 0 2 0 0 1 3;"
    )
    kinds = [
        sitk.AffineTransform(3),
        sitk.Euler3DTransform(),
        sitk.Similarity3DTransform(),
        sitk.Euler2DTransform(),
    ]
    for transform in [*kinds, sitk.CompositeTransform(kinds[:2])]:
        for name in ("a.tfm", "a.mat"):
            sitk.WriteTransform(transform, work / name)
            yield (work / name).read_bytes()


def names(work):
    yield "# A colour table\n0 Unknown 0 0 0 0\n1\tLeft lung 70 130 180 0 # new\n"
    yield '0 0 0 0 0 0 0 "Clear Label"\n1 255 0 0 0.5 1 1 "Liver"\n'
    yield "index\tname\tcolor\r\n1\tGroßhirn\t#ff0000\r\n2\tn/a\tn/a\r\n".encode("utf-16")
    yield 'Organs;\nname;Label ID\n"Lung; ""left""";1,0\n'
    yield "1: Liver\n2 Rib 12\n"
    yield '{"labels": {"Liver": 1, "all": [1, 2], "3": "Rib"}}'
    yield '[{"id": 1, "name": "Liver"}]'


def transfers(work):
    yield "# bone\nthickness 2mm\nambient: 0.3\n100 1 0.5 0 0\n300 1 1 1 0.9\n"
    yield 'Value (HU);Opacity;Colour\r\n-20,5;0;"#ff8000"\r\n300;40%;#ffffff\r\n'
    yield "1\n1\n0.9\n0.1\n0.2\n10\n4 0 0 100 0.5\n4 0 0 255 1\n8 0 1 0 0 100 1 1 1\n"


for seeds in (lengths, steps, expressions, headers, companions, zarr_stores, transforms, names, transfers):
    target = FOLDER / seeds.__name__.removesuffix("_stores")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        for number, seed in enumerate(seeds(Path(work))):
            (target / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
