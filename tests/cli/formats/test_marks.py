"""How files mark labels, vectors and colour, and which of their metadata outlives a step."""

import gzip
import struct
from xml.etree import ElementTree

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import slicerio
from flat_support import LPS, OBLIQUE, assert_same, info, load_itk, load_nibabel, save_nifti, voxels
from nibabel.nifti1 import Nifti1Extension

LABELS = np.zeros((12, 10, 8), "uint8")
LABELS[2:6, 3:9, 1:4], LABELS[6:9, 1:4, 3:7] = 1, 7
SPACE = {"space": "left-posterior-superior", "space directions": np.eye(3), "space origin": np.zeros(3)}
CARET = """<?xml version="1.0"?><CaretExtension><VolumeInformation Index="0"><LabelTable>
<Label Key="0" Red="1" Green="1" Blue="1" Alpha="0">???</Label>
<Label Key="1" Red="1.0" Green="0.5019" Blue="0" Alpha="1"><![CDATA[größe]]></Label>
<Label Key="7" Red="0" Green="0" Blue="1" Alpha="1">a &lt;b]]&gt;</Label>
<Label Key="9" Red="0" Green="1" Blue="0" Alpha="1">absent</Label>
</LabelTable></VolumeInformation></CaretExtension>"""
NAMES = {"1": "größe", "7": "a <b]]>", "9": "absent"}


def save_with(path, array, *extensions, intent=0, affine=OBLIQUE):
    image = nib.Nifti1Image(array, affine)
    image.header["intent_code"] = intent
    image.header.extensions.extend(Nifti1Extension(code, text.encode()) for code, text in extensions)
    nib.save(image, path)


def segment(number, value, layer, name):
    fields = dict(ID=f"id{number}", LabelValue=value, Layer=layer, Name=name, Extent="0 11 0 9 0 7")
    fields |= dict(Color="0.2 0.4 1", Tags="Segmentation.Status:completed|")
    return {f"Segment{number}_{key}": str(text) for key, text in fields.items()}


def extent_of(mask):
    return [int(end(axis)) for axis in np.nonzero(mask) for end in (min, max)]


@pytest.mark.parametrize("name", ["b.nii", "b.nrrd", "b.seg.nrrd", "b.mha", "b.mgz", "b.mrc"])
def test_a_label_table_is_carried(volfilter, tmp_path, name):
    save_with(tmp_path / "a.nii", LABELS, (0, CARET))
    volfilter("a.nii", "-o", name)
    found = info(volfilter, name)
    assert (found["content"], found["label_names"]) == ("labels", NAMES)
    assert found["label_colours"]["1"] == [255, 128, 0]
    np.testing.assert_array_equal((load_nibabel if "mgz" in name else load_itk)(tmp_path / name)[0], LABELS)
    volfilter(name, "-o", "c.nii")
    (table,) = nib.load(tmp_path / "c.nii").header.extensions
    assert {one.get("Key"): one.text for one in ElementTree.fromstring(table.content).iter("Label")} == NAMES
    volfilter("a.nii", "-o", name, "--strip-metadata")
    found = info(volfilter, name)
    assert (found["content"], found["label_names"]) == ("labels", {})


def test_a_long_table_in_little_room(volfilter, tmp_path):
    rows = "".join(f'<Label Key="{i}">part = {i}: {" " * (i % 5)}+</Label>' for i in range(1, 2500))
    save_with(
        tmp_path / "a.nii", LABELS, (30, CARET.replace("<LabelTable>", "<LabelTable>" + rows)), affine=LPS
    )
    assert volfilter("a.nii", "-o", "b.mha").stderr == ""
    sitk.WriteImage(sitk.ReadImage(tmp_path / "b.mha"), tmp_path / "c.mha")
    assert info(volfilter, "c.mha")["label_names"] == info(volfilter, "a.nii")["label_names"]
    assert "no room" in volfilter("a.nii", "-o", "b.vtk").stderr
    assert info(volfilter, "b.vtk")["content"] == "labels"
    assert_same(load_itk(tmp_path / "b.vtk"), (LABELS, LPS))


def test_tables_of_afni_and_freesurfer(volfilter, tmp_path):
    afni = """<?xml version='1.0' ?>\n<AFNI_attributes ni_form="ni_group" >
    <AFNI_atr ni_type="String" ni_dimen="2" atr_name="VALUE_LABEL_DTABLE" >
    "&lt;VALUE_LABEL_DTABLE ni_type=&quot;2*String&quot; &gt;&#x0a; &quot;1&quot; &quot;left "
    "eye&quot;&#x0a; &quot;7&quot; &quot;nose&quot;&#x0a;&lt;/VALUE_LABEL_DTABLE&gt;"
    </AFNI_atr></AFNI_attributes>"""
    save_with(tmp_path / "a.nii", LABELS, (4, afni))
    nib.save(nib.MGHImage(LABELS, OBLIQUE), tmp_path / "a.mgh")
    tags = struct.pack(">iq4s", 3, 4, b"run") + struct.pack(">4i4si", 1, -2, 8, 4, b"lut", 2)
    for label, name in [(1, b"left eye"), (7, b"nose")]:
        tags += struct.pack(f">2i{len(name) + 1}s4i", label, len(name) + 1, name, 1, 2, 3, 0)
    (tmp_path / "a.mgz").write_bytes(gzip.compress((tmp_path / "a.mgh").read_bytes() + tags))
    for name in ["a.nii", "a.mgz"]:
        found = info(volfilter, name)
        assert (found["content"], found["label_names"]) == ("labels", {"1": "left eye", "7": "nose"})


def test_a_real_segmentation_keeps_its_organs(volfilter, tmp_path, data):
    path = data / "dicom/ct_compressed_labels.nii.gz"
    volfilter(path, "resample", "1.5mm", "-o", "b.nii")
    values = np.unique(load_nibabel(tmp_path / "b.nii")[0])
    assert len(values) == 32 and set(values) == set(np.unique(load_nibabel(path)[0]))
    assert info(volfilter, "b.nii")["label_names"]["5"] == "liver"


def test_names_that_mark_labels(volfilter, tmp_path):
    (tmp_path / "x_dseg.d").mkdir()
    for name, content in [
        ("s_DSEG.nii.gz", "labels"),
        ("x_dseg.d/s.nii", "intensity"),
        ("s_dsegx.nii", "intensity"),
    ]:
        save_nifti(tmp_path / name, LABELS, LPS)
        assert info(volfilter, name)["content"] == content
    volfilter("s_DSEG.nii.gz", "distance", "-o", "s_dseg_distance.nii")
    assert info(volfilter, "s_dseg_distance.nii")["content"] == "intensity"


def test_a_mask_needs_no_extension(volfilter, tmp_path):
    save_nifti(tmp_path / "a.nii", LABELS)
    volfilter("a.nii", "--content", "mask", "-o", "b.nii", "--strip-metadata")
    mask = nib.load(tmp_path / "b.nii")
    assert not mask.header.extensions and info(volfilter, "b.nii")["content"] == "mask"
    nib.save(nib.Nifti1Image(LABELS / 7, None, mask.header, dtype="float32"), tmp_path / "c.nii")
    assert info(volfilter, "c.nii")["content"] == "intensity"


@pytest.mark.parametrize("options", [[], ["--compress"]])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_labels_become_a_segmentation(volfilter, tmp_path, options, dtype):
    save_nifti(tmp_path / "a.nii", LABELS.astype(dtype))
    volfilter("a.nii", "-o", "b.seg.nrrd", *options)
    found = slicerio.read_segmentation(str(tmp_path / "b.seg.nrrd"))
    assert_same((found["voxels"], LPS @ found["ijkToLPS"]), (LABELS, OBLIQUE))
    assert [(one["labelValue"], one["extent"]) for one in found["segments"]] == [
        (value, extent_of(value == LABELS)) for value in (1, 7)
    ]
    assert all(one["name"] and len(one["color"]) == 3 for one in found["segments"])
    assert info(volfilter, "b.seg.nrrd")["label_names"] == {}
    save_nifti(tmp_path / "a.nii", LABELS / 2)
    assert "0.5" in volfilter("a.nii", "-o", "c.seg.nrrd", *options, status=1).stderr


def test_segments_follow_steps(volfilter, tmp_path):
    header = SPACE | segment(0, 7, 0, "rib") | segment(1, 1, 0, "lung")
    header["Segmentation_ReferenceImageExtentOffset"] = "5 5 5"
    nrrd.write(str(tmp_path / "a.seg.nrrd"), LABELS, header)
    found = info(volfilter, "a.seg.nrrd")
    assert (found["label_names"], found["label_colours"]["7"]) == ({"1": "lung", "7": "rib"}, [51, 102, 255])
    volfilter("a.seg.nrrd", "crop", "1:5,2:10,0:8", "-o", "b.nrrd")
    cropped = slicerio.read_segmentation(str(tmp_path / "b.nrrd"))
    assert cropped["referenceImageExtentOffset"] == [0, 0, 0]
    assert [(one["id"], one["name"], one["status"], one["extent"]) for one in cropped["segments"]] == [
        ("id0", "rib", "completed", [0, -1] * 3),
        ("id1", "lung", "completed", extent_of(LABELS[1:5, 2:] == 1)),
    ]
    for name in ["d.nrrd", "d.seg.nrrd"]:
        volfilter("a.seg.nrrd", "distance", "-o", name)
        assert info(volfilter, name)["content"] == "intensity"
        assert b"Segment" not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("name", ["b.seg.nrrd", "b.nrrd"])
def test_two_layers(volfilter, tmp_path, name):
    layers = np.stack([LABELS == 1, LABELS > 0]).astype("uint8")
    header = SPACE | segment(0, 1, 0, "tumour") | segment(1, 1, 1, "liver")
    header |= {"kinds": ["list"] + ["domain"] * 3, "space directions": np.vstack([[np.nan] * 3, np.eye(3)])}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), layers, header)
    volfilter("a.seg.nrrd", "-o", name)
    found = slicerio.read_segmentation(str(tmp_path / name))
    np.testing.assert_array_equal(found["voxels"], layers)
    assert [(one["name"], one["layer"]) for one in found["segments"]] == [("tumour", 0), ("liver", 1)]
    volfilter(name, "--time", 1, "-o", "one.seg.nrrd")
    (one,) = slicerio.read_segmentation(str(tmp_path / "one.seg.nrrd"))["segments"]
    assert (one["name"], one["layer"], one["extent"]) == ("liver", 0, extent_of(LABELS))


FIELD = np.random.default_rng(2).integers(-3, 4, (5, 4, 3, 1, 3)).astype("float32")


@pytest.mark.parametrize("name", ["b.nii", "b.nrrd", "b.mha", "b.vtk"])
def test_itk_takes_a_converted_field_alike(volfilter, tmp_path, name):
    save_with(tmp_path / "a.nii", FIELD, intent=1006, affine=LPS)
    volfilter("a.nii", "-o", name)
    assert_same(load_itk(tmp_path / name), (FIELD * [-1, -1, 1], LPS))
    volfilter(name, "--content", "vectors", "-o", "c.nii")
    image = nib.load(tmp_path / "c.nii")
    assert image.header["intent_code"] == 1006 and np.asarray(image.dataobj).tobytes() == FIELD.tobytes()
    assert info(volfilter, name)["content"] == "vectors"


def test_a_converted_field_warps_the_same_way(volfilter, tmp_path):
    dot = np.zeros((16, 16, 16), "float32")
    dot[8, 8, 8] = 100
    save_nifti(tmp_path / "dot.nii", dot, np.eye(4))
    save_with(
        tmp_path / "f.nii", np.tile(np.float32([3, 0, 0]), (16, 16, 16, 1, 1)), intent=1006, affine=np.eye(4)
    )
    volfilter("f.nii", "save", "f.nrrd", "-o", "f.mha")
    for field in ["f.nii", "f.nrrd", "f.mha"]:
        volfilter("dot.nii", "warp", field, "-o", "b.nii")
        assert np.argwhere(load_nibabel(tmp_path / "b.nii")[0]).tolist() == [[5, 8, 8]]


def test_stored_numbers_of_a_field(volfilter, tmp_path):
    save_with(tmp_path / "a.nii", FIELD, intent=1006)
    for words, expected in [(["--content", "intensity"], FIELD), (["--channel", 0], FIELD[..., 0])]:
        volfilter("a.nii", *words, "-o", "b.nii")
        assert_same(load_nibabel(tmp_path / "b.nii"), (expected, OBLIQUE))
        assert info(volfilter, "b.nii")["content"] == "intensity"
    save_with(tmp_path / "a.nii", FIELD, intent=1007)
    volfilter("a.nii", "-o", "b.nrrd")
    assert_same(load_itk(tmp_path / "b.nrrd"), (FIELD, OBLIQUE))
    assert info(volfilter, "b.nrrd")["content"] == "intensity"


@pytest.mark.parametrize("stored,scaling", [(FIELD + 200, (1, 0)), (FIELD + 3, (0.5, -2)), (FIELD, (1, 0))])
def test_fields_of_integers(volfilter, tmp_path, stored, scaling):
    save_with(tmp_path / "a.nii", stored.astype("int8" if stored.min() < 0 else "uint8"), intent=1006)
    content = bytearray((tmp_path / "a.nii").read_bytes())
    content[112:120] = np.float32(scaling).tobytes()
    (tmp_path / "a.nii").write_bytes(content)
    real = stored * scaling[0] + scaling[1]
    volfilter("a.nii", "save", "b.nii", "-o", "b.nrrd")
    assert_same(load_nibabel(tmp_path / "b.nii"), (real, OBLIQUE))
    volfilter("b.nrrd", "-o", "c.nii")
    for name in ["b.nrrd", "c.nii"]:
        assert_same(load_itk(tmp_path / name), (real * [-1, -1, 1], OBLIQUE))


@pytest.mark.parametrize("name", ["b.nii", "b.nrrd", "b.vtk", "b.mha"])
def test_colour(volfilter, tmp_path, name):
    array = voxels((7, 6, 5, 1, 3), "uint8")
    save_nifti(tmp_path / "a.nii", array, LPS)
    volfilter("a.nii", "--content", "colour", "-o", name)
    assert_same(load_itk(tmp_path / name), (array, LPS))
    assert info(volfilter, name)["content"] == "colour"
    assert (b'"colour"' in (tmp_path / name).read_bytes()) == (name in ("b.vtk", "b.mha"))


@pytest.mark.parametrize(
    "steps,codes,intent",
    [
        ([], [6, 4, 18], 5),
        (["gaussian", "1vox"], [6, 18], 5),
        (["--time", 1], [6], 5),
        (["crop", "1:5,:,:"], [6], 5),
        (["add", 1], [6], 0),
        (["add", 1, "--strip-metadata"], [], 0),
    ],
)
def test_stale_extensions_and_intents_go(volfilter, tmp_path, steps, codes, intent):
    save_with(
        tmp_path / "a.nii", voxels((7, 6, 5, 2)), (6, "text"), (4, "<AFNI_attributes/>"), (18, "?"), intent=5
    )
    volfilter("a.nii", *steps, "-o", "b.nii")
    header = nib.load(tmp_path / "b.nii").header
    assert (header.extensions.get_codes(), header["intent_code"]) == (codes, intent)


@pytest.mark.parametrize("ending", ["nrrd", "mha"])
def test_stale_keys_go(volfilter, tmp_path, ending):
    image = sitk.GetImageFromArray(voxels())
    image.SetMetaData("Comment", "free text")
    image.SetMetaData("tumour_voxel", "1 2 3")
    sitk.WriteImage(image, tmp_path / f"a.{ending}")
    for steps, holds in [
        ([], True),
        (["flip", "x"], False),
        (["add", 1], False),
        (["--spacing", "2mm"], False),
    ]:
        volfilter(f"a.{ending}", *steps, "-o", f"b.{ending}")
        written = (tmp_path / f"b.{ending}").read_bytes()
        assert b"free text" in written and (b"tumour_voxel" in written) == holds


def test_a_measurement_frame_turns_with_the_contents(volfilter, tmp_path):
    frame = np.eye(3)[[1, 2, 0]]
    header = SPACE | {"kinds": ["3D-symmetric-matrix"] + ["domain"] * 3, "measurement frame": frame}
    header["space directions"] = np.vstack([[np.nan] * 3, np.eye(3)])
    nrrd.write(str(tmp_path / "a.nrrd"), voxels((6, 4, 4, 4)), header)
    for steps, expected in [(["reorient", "RAS"], frame), (["flip", "x"], frame * [-1, 1, 1])]:
        volfilter("a.nrrd", *steps, "-o", "b.nrrd")
        np.testing.assert_allclose(nrrd.read_header(str(tmp_path / "b.nrrd"))["measurement frame"], expected)


@pytest.mark.parametrize("code", range(1, 7))
def test_slice_timing_follows_the_slices(volfilter, tmp_path, code):
    image = nib.Nifti1Image(voxels((4, 5, 7, 2)), np.eye(4))
    image.header.set_dim_info(0, 1, 2)
    for field, value in dict(slice_code=code, slice_start=1, slice_end=4, slice_duration=0.1).items():
        image.header[field] = value
    nib.save(image, tmp_path / "a.nii")
    times = image.header.get_slice_times()
    cases = [("flip z", (0, 1, 2), times[::-1])]
    if code == 3:
        cases += [("reorient IRA", (1, 2, 0), times[::-1]), ("flip x crop 1:3,:,:", (0, 1, 2), times)]
        cases += [("crop :,:,1:", (0, 1, 2), None), ("rotate 10deg --axis x", (0, None, None), None)]
    for steps, axes, expected in cases:
        volfilter("a.nii", *steps.split(), "-o", "b.nii")
        header = nib.load(tmp_path / "b.nii").header
        assert header.get_dim_info() == axes
        assert (header.get_slice_times() if header["slice_code"] else None) == expected
