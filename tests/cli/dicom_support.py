"""Makes small DICOM files of each kind, and judges ours by dcm2niix and dciodvfy."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose
from pydicom import uid

SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
AXIAL, SAGITTAL, CORONAL = [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1], [1, 0, 0, 0, 0, -1]
OBLIQUE = [0.96, 0.28, 0, -0.2688, 0.9216, 0.28]
CLASSES = dict(
    CT=uid.CTImageStorage,
    MR=uid.MRImageStorage,
    PT=uid.PositronEmissionTomographyImageStorage,
    NM=uid.NuclearMedicineImageStorage,
    RTDOSE=uid.RTDoseStorage,
    SEG=uid.SegmentationStorage,
    SM=uid.VLWholeSlideMicroscopyImageStorage,
    OT=uid.SecondaryCaptureImageStorage,
)


def item(private=(), **attributes):
    """`private` has (code, VR, value)."""
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    for element in private:
        dataset.add_new(*element)
    return dataset


def flat(values):
    """A frame of 4 rows and 6 columns for each value."""
    return np.multiply.outer(values, np.ones((4, 6))).astype("<u2")


def save(path, modality, pixels, syntax=uid.ExplicitVRLittleEndian, **attributes):
    defaults = dict(
        SOPClassUID=CLASSES[modality],
        SOPInstanceUID=uid.generate_uid(),
        StudyInstanceUID="1.2.9",
        SeriesInstanceUID="1.2.3",
        FrameOfReferenceUID="1.2.8",
        Modality=modality,
        SeriesNumber=1,
        PatientID="p1",
        Rows=pixels.shape[-2],
        Columns=pixels.shape[-1],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=8 * pixels.itemsize,
        BitsStored=8 * pixels.itemsize,
        HighBit=8 * pixels.itemsize - 1,
        PixelRepresentation=int(pixels.dtype.kind == "i"),
        PixelData=pixels.tobytes(),
    )
    frames = dict(NumberOfFrames=len(pixels)) if pixels.ndim == 3 else {}
    dataset = item(**defaults | frames | attributes)
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def placed(z, orientation=AXIAL):
    """The slice of that number, in a stack whose slices are 2 mm apart."""
    position = np.array([10, 20, 30]) + 2 * z * np.cross(orientation[:3], orientation[3:])
    return dict(
        ImagePositionPatient=position.round(6).tolist(),
        ImageOrientationPatient=orientation,
        PixelSpacing=[0.5, 0.75],
        SliceThickness=2,
    )


def save_frames(path, modality, pixels, frames, **attributes):
    """An enhanced file. `frames` has the number of each frame's slice, and its other functional groups."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.75], SliceThickness=2)],
    )
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=placed(z)["ImagePositionPatient"])],
            **{name: [item(**values)] for name, values in groups.items()},
        )
        for z, groups in frames
    ]
    groups = dict(SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=own)
    save(path, modality, pixels, **groups | attributes)


class Reader:
    def __init__(self, volfilter, folder):
        self.run, self.folder = volfilter, folder

    def image(self, *words):
        assert "warning" not in self.run(*words, "-o", "read.nii").stderr
        return nib.load(self.folder / "read.nii", mmap=False)

    def __call__(self, *words):
        """The voxels, slowest axis first."""
        voxels = np.asarray(self.image(*words).dataobj)
        if voxels.dtype.names:
            voxels = np.stack([voxels[name] for name in voxels.dtype.names], axis=-1)
        return voxels.T

    def corners(self, *words):
        """One voxel of each slice."""
        return self(*words)[..., 0, 0].squeeze().tolist()

    def info(self, *words):
        return json.loads(self.run("info", *words, "--json").stdout)

    def error(self, *words, status=1):
        message = self.run(*words, "-o", "refused.nii", status=status).stderr
        assert message.startswith("volfilter") and not (self.folder / "refused.nii").exists()
        return message


def assert_same_in_the_world(ours, theirs):
    ours, theirs = nib.as_closest_canonical(ours), nib.as_closest_canonical(theirs)
    assert_allclose(ours.get_fdata().squeeze(), theirs.get_fdata().squeeze(), rtol=1e-6)
    assert_allclose(ours.affine, theirs.affine, atol=1e-3)


def gradients_beside(path):
    """The b-values, and the directions in RAS, from FSL's two files."""
    stem = str(path).removesuffix(".gz").removesuffix(".nii")
    axes = nib.load(path).affine[:3, :3]
    axes = axes / np.linalg.norm(axes, axis=0)
    directions = np.loadtxt(stem + ".bvec").reshape(3, -1)
    if np.linalg.det(axes) > 0:
        directions[0] *= -1
    return np.loadtxt(stem + ".bval"), (axes @ directions).T


def assert_same_gradients(ours, theirs):
    (b, directions), (their_b, their_directions) = gradients_beside(ours), gradients_beside(theirs)
    assert_allclose(b, their_b, atol=1e-3)
    their_directions /= np.maximum(np.linalg.norm(their_directions, axis=1, keepdims=True), 1e-9)
    assert_allclose(directions, their_directions, atol=1e-4)


def dcm2niix(folder):
    """The path of its one result."""
    output = folder.parent / "dcm2niix"
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    program = Path(sys.executable).with_name("dcm2niix")
    subprocess.run([program, "-g", "i", "-f", "a", "-o", output, folder], check=True, capture_output=True)
    (path,) = output.glob("*.nii")
    return path


def assert_valid(path):
    if shutil.which("dciodvfy") is None:
        pytest.skip("dicom3tools is not installed")
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    for file in {files[0], files[-1]}:
        report = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr
        assert report and [line for line in report.splitlines() if "Error" in line] == []


def write_series(folder, heights, series="1.2.3", each=lambda z: {}, **attributes):
    """Returns the stored values, as (z, y, x). The names of the files tell nothing of their order."""
    folder.mkdir(exist_ok=True, parents=True)
    stored = np.random.default_rng(1).integers(0, 4096, (len(heights), 6, 8), np.uint16)
    for z, height in enumerate(heights):
        image = pydicom.Dataset()
        image.set_pixel_data(stored[z], "MONOCHROME2", 12)
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        defaults = dict(
            SOPClassUID=uid.CTImageStorage,
            SOPInstanceUID=uid.generate_uid(),
            Modality="CT",
            InstanceNumber=z,
            SeriesInstanceUID=series,
            StudyInstanceUID="1.2.9",
            PatientName="Phantom^A",
            PatientID="p1",
            ImagePositionPatient=[10, 20, height],
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[0.5, 0.75],
        )
        image.update(defaults | attributes | each(z))
        image.save_as(folder / f"{series}_{z * 7 % 11}", enforce_file_format=True)
    return stored
