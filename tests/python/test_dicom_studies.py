"""DICOM's options, and its list of series."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
from conftest import assert_equal, noise, patches

import volfilter
from volfilter import Volume


def test_a_segmentation_joins_a_study_and_is_picked_from_it():
    Path("study").mkdir()
    labels = Volume(patches(), spacing=(2, 1, 1), content="labels", label_names={50: "Liver"})
    volfilter.write(labels.with_array(noise(*labels.shape)), "study/scan.dcm")
    volfilter.write(labels, "study/organs.seg.dcm", dicom_reference=Path("study/scan.dcm"))
    volfilter.Pipeline("save saved.seg.dcm").measure(labels, dicom_reference="study/scan.dcm")
    paths = ["study/scan.dcm/slice-00001.dcm", "study/organs.seg.dcm", "saved.seg.dcm"]
    assert len({pydicom.dcmread(path).StudyInstanceUID for path in paths}) == 1

    listed = [(one.place, one.number, one.modality, one.shape) for one in volfilter.list_series("study")]
    assert listed == [(0, 1000, "OT", (12, 16)), (1, 2000, "SEG", (12, 16))]
    with pytest.raises(volfilter.FileError, match="series_number="):
        volfilter.read("study")
    for found in [volfilter.read("study", series_number=2000), volfilter.read("study", series="organs")]:
        assert_equal(found.array, labels.array)
        assert (found.content, found.label_names) == ("labels", {50: "Liver"})
    with pytest.raises(FileNotFoundError):
        volfilter.list_series("missing")


def test_uneven_times_go_through_steps_and_files():
    series = Volume(noise(3, 2, 4, 5), axes="tzyx", spacing=1, frame_times=[0, 10, 300])
    volfilter.write(volfilter.flip(series, axis="x"), "a.dcm")
    assert volfilter.read("a.dcm").frame_times == (0, 10, 300)
    with pytest.raises(volfilter.ArgumentError, match="frame_times"):
        Volume(series.array, axes="tzyx", frame_times=[0, 1, np.nan])
