"""DICOM in and out, judged by pydicom and SimpleITK."""

import shutil

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_support import SAMPLES, write_series
from flat_support import assert_refused_cheaply
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.uid import CTImageStorage


@pytest.fixture
def load(volfilter, tmp_path):
    """Returns the voxels, slowest axis first, and the affine."""

    def run(*words):
        done = volfilter(*words, "-o", "loaded.nii")
        assert all(line.startswith("volfilter") for line in done.stderr.splitlines())
        image = nib.load(tmp_path / "loaded.nii", mmap=False)
        voxels = np.asarray(image.dataobj)
        if voxels.dtype.names:
            voxels = np.stack([voxels[name] for name in voxels.dtype.names], axis=-1)
        return voxels.T, image.affine

    return run


def test_folder_among_other_files_and_one_of_its_files(load, tmp_path):
    stored = write_series(tmp_path / "in/a/b", [0, 2, 4, 6], RescaleSlope=1, RescaleIntercept=-1024)
    (tmp_path / "in/notes.txt").write_text("notes")
    shutil.copy(SAMPLES / "reportsi.dcm", tmp_path / "in")
    shutil.copy(tmp_path / "in/a/b/1.2.3_0", tmp_path / "in/copy")
    for path in ["in", "in/a/b/1.2.3_7"]:
        voxels, affine = load(path)
        assert voxels.dtype == np.int16
        assert_array_equal(voxels, stored.astype(int) - 1024)
        assert_array_equal(affine[:3], [[-0.75, 0, 0, -10], [0, -0.5, 0, -20], [0, 0, 2, 0]])


def test_each_slice_has_its_own_rescale(load, tmp_path):
    stored = write_series(
        tmp_path / "in", [0, 1, 2], each=lambda z: dict(RescaleSlope=1 + z / 4, RescaleIntercept=z)
    )
    z = np.arange(3)[:, None, None]
    assert_array_equal(load("in")[0], stored * (1 + z / 4) + z)


def test_gap_is_named_or_interpolated(volfilter, load, tmp_path):
    stored = write_series(tmp_path / "in", [0, 1, 3, 4])
    error = volfilter("in", "-o", "out.nii", status=1).stderr
    assert "gap of 2mm" in error and "--even-slices" in error
    voxels, affine = load("in", "--even-slices")
    assert affine[2, 2] == 1
    assert_array_equal(voxels, np.insert(stored, 2, np.rint(stored[1:3].mean(axis=0)), axis=0))


def test_gantry_tilt_shears_the_affine_and_is_written_back(volfilter, load, tmp_path):
    write_series(tmp_path / "in", [0, 2, 4], ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    assert "16.3 degrees" in volfilter("info", "in").stdout
    volfilter("in", "-o", "out.dcm")
    for path in ["in", "out.dcm"]:
        assert_allclose(load(path)[1][:3, :3], [[-0.75, 0, 0], [0, -0.48, 0], [0, -0.14, 2]], atol=1e-6)


def test_gantry_tilt_leaves_every_voxel_where_it_was_seen(load, tmp_path):
    row, column, heights = np.array([1, 0, 0]), np.array([0, 0.96, -0.28]), [5, 7, 9]
    stored = write_series(tmp_path / "in", heights, ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28])
    voxels, affine = load("in")
    assert_array_equal(voxels, stored)
    for z, y, x in np.ndindex(stored.shape):
        seen = np.array([10, 20, heights[z]]) + 0.75 * x * row + 0.5 * y * column
        assert_allclose((affine @ [x, y, z, 1])[:3] * [-1, -1, 1], seen, atol=1e-4)


def test_two_series_are_listed(volfilter, load, tmp_path):
    write_series(tmp_path / "in", [0, 1], SeriesDescription="scout")
    stored = write_series(tmp_path / "in", [0, 1, 2], series="1.2.4", SeriesDescription="lung")
    error = volfilter("in", "-o", "out.nii", status=1).stderr
    assert all(word in error for word in ["--series", "scout", "lung", "1.2.4"])
    for choice in ["1", "1.2.4"]:
        assert_array_equal(load("in", "--series", choice)[0], stored)
    volfilter("in", "--series", "2", "-o", "out.nii", status=2)


def test_image_types_part_a_series_only_where_they_overlap(volfilter, load, tmp_path):
    def types(z):
        return dict(ImageType=["ORIGINAL", "PRIMARY", "AXIAL"] + ["ADD"] * (z // 2))

    stored = write_series(tmp_path / "stack", [0, 1, 2, 3], each=types)
    for path in ["stack", "stack/1.2.3_10"]:
        assert_array_equal(load(path)[0], stored)
    write_series(tmp_path / "twice", [0, 1, 0, 1], each=types)
    assert "2 series" in volfilter("info", "twice", status=1).stderr
    assert_array_equal(load("twice", "--series", 1)[0], stored[2:])


def test_one_slice_without_a_position(volfilter, tmp_path):
    write_series(
        tmp_path / "in", [0, 5, 10], each=lambda z: dict(ImagePositionPatient=None) if z == 1 else {}
    )
    assert "1.2.3_7 gives no position" in volfilter("info", "in", status=1).stderr


def test_dicomdir_stands_for_its_folder(load, tmp_path):
    stored = write_series(tmp_path / "disc/images", [0, 1])
    shutil.copy(SAMPLES / "dicomdirtests/DICOMDIR", tmp_path / "disc")
    assert_array_equal(load("disc/DICOMDIR")[0], stored)


def test_time_points_and_repeated_slices(volfilter, load, tmp_path):
    stored = write_series(tmp_path / "in", [0, 1, 2, 0, 1, 2])
    volfilter("in", "-o", "out.dcm")
    for path in ["in", "out.dcm"]:
        assert_array_equal(load(path)[0], stored.reshape(2, 3, 6, 8))
    write_series(tmp_path / "odd", [0, 1, 1, 2])
    assert "repeated" in volfilter("odd", "-o", "out.nii", status=1).stderr


@pytest.mark.parametrize(
    "dates, times",
    [
        (["20251231", "20260101"], ["235958", "000000.5"]),
        (["2025.12.31", "2026.01.01"], ["23:59:58", "00:00:00.5"]),
        (["1e300101", "1e300101"], ["120000", "120002.5"]),
    ],
)
def test_time_step_from_the_clock(volfilter, tmp_path, dates, times):
    with pydicom.config.disable_value_validation():
        write_series(
            tmp_path / "in",
            [0, 1, 0, 1],
            each=lambda z: dict(AcquisitionDate=dates[z // 2], AcquisitionTime=times[z // 2]),
        )
    volfilter("in", "-o", "out.nii")
    assert nib.load(tmp_path / "out.nii").header.get_zooms()[3] == 2.5


@pytest.mark.parametrize("kept", [0, 0.2, 0.3, 0.5, 0.7, 0.99])
def test_last_slice_cut_short(volfilter, tmp_path, kept):
    write_series(tmp_path / "in", [0, 1, 2])
    whole = (tmp_path / "in/1.2.3_3").read_bytes()
    (tmp_path / "in/1.2.3_3").unlink()
    (tmp_path / "in/last.dcm").write_bytes(whole[: int(len(whole) * kept)])
    assert "cut short" in volfilter("in", "-o", "out.nii", status=1).stderr
    assert not (tmp_path / "out.nii").exists()


@pytest.mark.parametrize(
    "kind", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless", "padded"]
)
def test_transfer_syntaxes(load, tmp_path, kind):
    shutil.copy(SAMPLES / f"MR_small_{kind}.dcm", tmp_path / "in.dcm")
    assert_array_equal(load("in.dcm")[0].squeeze(), pydicom.dcmread(SAMPLES / "MR_small.dcm").pixel_array)


@pytest.mark.parametrize(
    "name",
    ["SC_rgb_rle_2frame", "SC_rgb_jpeg_gdcm", "JPGExtended", "JPEGLSNearLossless_16", "examples_rgb_color"],
)
def test_colour_and_jpeg(load, tmp_path, name):
    shutil.copy(SAMPLES / f"{name}.dcm", tmp_path / "in.dcm")
    image = sitk.ReadImage(tmp_path / "in.dcm")
    expected = sitk.GetArrayFromImage(image)
    if image.GetNumberOfComponentsPerPixel() > 1:
        expected = np.moveaxis(expected, -1, 0)
    assert_array_equal(load("in.dcm")[0].squeeze(), expected.squeeze())


@pytest.mark.parametrize(
    "name", ["MR_small_RLE", "MR_small_jp2klossless", "MR_small_jpeg_ls_lossless", "JPGExtended"]
)
def test_compressed_frame_cut_short_or_of_a_false_size(volfilter, tmp_path, name):
    image = pydicom.dcmread(SAMPLES / f"{name}.dcm")
    frame = next(pydicom.encaps.generate_frames(image.PixelData, number_of_frames=1))
    image.PixelData = pydicom.encaps.encapsulate([frame[: len(frame) // 2]])
    image.save_as(tmp_path / "in.dcm")
    error = volfilter("in.dcm", "-o", "out.nii", status=1).stderr
    assert "cut short" in error and error.count("\n") == 1
    assert not (tmp_path / "out.nii").exists()
    assert ("end marker" in error) == ("jpeg_ls" in name)
    image = pydicom.dcmread(SAMPLES / f"{name}.dcm")
    image.Rows = image.Columns = 12000
    image.save_as(tmp_path / "in.dcm")
    assert_refused_cheaply(tmp_path, "in.dcm", "damaged")


def test_derived_series_keeps_patient_and_study(volfilter, tmp_path):
    stored = write_series(tmp_path / "in", [0, 2, 4], RescaleSlope=1, RescaleIntercept=-1024)
    volfilter("in", "-o", "out.dcm")
    volfilter("in", "-o", "out.dcm")
    images = [pydicom.dcmread(path) for path in sorted((tmp_path / "out.dcm").iterdir())]
    assert {
        (str(i.PatientName), i.PatientID, i.StudyInstanceUID, i.SOPClassUID, i.ImageType[0]) for i in images
    } == {("Phantom^A", "p1", "1.2.9", CTImageStorage, "DERIVED")}
    (series,) = {image.SeriesInstanceUID for image in images}
    assert series != "1.2.3" and series.is_valid
    assert len({image.SOPInstanceUID for image in images}) == 3
    volume = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "out.dcm")))
    assert_array_equal(sitk.GetArrayFromImage(volume), stored.astype(int) - 1024)
    assert (volume.GetSpacing(), volume.GetOrigin()) == ((0.75, 0.5, 2), (10, 20, 0))


def test_floats_are_rescaled_to_16_bits(volfilter, tmp_path):
    values = np.random.default_rng(2).normal(size=(5, 4, 3)).astype(np.float32)
    nib.save(nib.Nifti1Image(values, np.eye(4)), tmp_path / "in.nii")
    assert "steps of" in volfilter("in.nii", "-o", "out.dicom").stderr
    images = [pydicom.dcmread(path) for path in sorted((tmp_path / "out.dicom").iterdir())]
    real = [pydicom.pixels.apply_rescale(image.pixel_array, image) for image in images]
    assert_allclose(real, values.T, rtol=0, atol=np.ptp(values) / 65535 * 0.501)


def test_a_folder_of_scans_is_never_replaced(volfilter, tmp_path):
    write_series(tmp_path / "in", [0, 1])
    write_series(tmp_path / "scans.dcm", [0, 1, 2])
    assert "did not write" in volfilter("in", "-o", "scans.dcm", status=1).stderr
    assert len(list((tmp_path / "scans.dcm").iterdir())) == 3


def test_real_compressed_ct(load, data):
    images = sorted(
        map(pydicom.dcmread, (data / "dicom/ct_compressed").iterdir()),
        key=lambda i: i.ImagePositionPatient[2],
    )
    voxels, affine = load(data / "dicom/ct_compressed")
    assert voxels.dtype == np.int16
    assert_array_equal(voxels, [pydicom.pixels.apply_rescale(image.pixel_array, image) for image in images])
    assert_allclose(affine[:3, 3] * [-1, -1, 1], images[0].ImagePositionPatient)


def test_real_tilted_ct(volfilter, load, data):
    folder = data / "dicom/ct_gantry_tilt_uneven"
    assert "--even-slices" in volfilter(folder, "-o", "out.nii", status=1).stderr
    images = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda i: i.ImagePositionPatient[2])
    voxels, affine = load(folder, "--even-slices")
    for z, image in [(0, images[0]), (len(voxels) - 1, images[-1])]:
        assert_array_equal(voxels[z], image.pixel_array)
        assert_allclose((affine @ [0, 0, z, 1])[:3] * [-1, -1, 1], image.ImagePositionPatient, atol=1e-3)


def test_real_multi_frame(volfilter, load, data, tmp_path):
    volfilter(data / "dicom/mr_enhanced_4d", "-o", "out.nii")
    ours, reference = (
        nib.as_closest_canonical(nib.load(path))
        for path in [tmp_path / "out.nii", data / "dicom/mr_enhanced_4d_ref.nii"]
    )
    assert_array_equal(ours.get_fdata(), reference.get_fdata())
    assert_allclose(ours.affine, reference.affine, atol=1e-3)
    assert ours.header.get_zooms()[3] == 0.5
    path = data / "formats/dicom/emri_small_jpeg_ls_lossless.dcm"
    assert_array_equal(load(path)[0], sitk.GetArrayFromImage(sitk.ReadImage(path)))
