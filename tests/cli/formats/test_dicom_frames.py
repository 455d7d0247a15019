"""Which frames make a volume, and in what order. A pixel's value tells where its frame belongs."""

import random

import numpy as np
import pytest
from dicom_support import AXIAL, Reader, flat, item, placed, save, save_frames
from numpy.testing import assert_allclose
from pydicom import uid

VOLUMES = [[100] * 3, [200] * 3, [300] * 3, [400] * 3]
GRID = [(z, v) for z in range(3) for v in range(4)]


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


def shuffled(things):
    return random.Random(5).sample(list(things), len(things))


def philips(v):
    return dict(
        private=[
            (0x2005_0014, "LO", "Philips MR Imaging DD 005"),
            (0x2005_1412, "IS", 1 + v // 2),
            (0x2005_1413, "IS", 1 + v % 2),
        ]
    )


@pytest.mark.parametrize(
    "mark",
    [
        philips,
        lambda v: dict(DiffusionBValue=500.0 * v),
        lambda v: dict(InversionTime=100 + 100 * v),
        lambda v: dict(TriggerTime=40 * v),
        lambda v: dict(FrameReferenceTime=1000 * v),
        lambda v: dict(AcquisitionDateTime=f"202001011200{v:02}"),
    ],
)
def test_instance_numbers_are_the_last_resort(read, tmp_path, mark):
    for number, (z, v) in enumerate(shuffled(GRID)):
        save(
            tmp_path / f"in/{number}",
            "MR",
            flat(100 * v + 100),
            InstanceNumber=number,
            **placed(z),
            **mark(v),
        )
    assert read.corners("in") == VOLUMES


def test_an_order_that_cannot_be_known_is_refused(read, tmp_path):
    for z, v in GRID:
        save(tmp_path / f"twins/{z}{v}", "MR", flat(v), **placed(z))
        save(tmp_path / f"unplaced/{z}{v}", "OT", flat(v))
        weighting = dict(DiffusionBValue=500.0 * v + 100 * (z == v == 2), InstanceNumber=v)
        save(tmp_path / f"misfit/{z}{v}", "MR", flat(v), **weighting, **placed(z))
        save(tmp_path / f"late/{z}{v}", "MR", flat(v), TemporalPositionIdentifier=v + (z == 1), **placed(z))
    assert "nothing tells their order" in read.error("twins")
    assert "cannot be known" in read.error("unplaced")
    assert "misfit/22 fits no volume" in read.error("misfit")
    assert "same time points" in read.error("late")


def test_skipped_numbers_need_lenient(read, tmp_path):
    for number in [1, 2, 3, 7]:
        save(tmp_path / f"in/{9 - number}", "OT", flat(number), InstanceNumber=number)
    assert "--lenient" in read.error("in")
    assert read.corners("in", "--lenient") == [1, 2, 3, 7]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_dimension_indices_order_frames(read, tmp_path, syntax):
    grid = shuffled(GRID)
    frames = [(z, dict(FrameContentSequence=dict(DimensionIndexValues=[1, z + 1, v + 1]))) for z, v in grid]
    save_frames(tmp_path / "a.dcm", "MR", flat([100 * v + 100 for _, v in grid]), frames, syntax=syntax)
    assert read.corners("a.dcm") == VOLUMES


def test_cine_has_the_step_of_its_phases(read, tmp_path):
    frames = [
        (z, dict(CardiacSynchronizationSequence=dict(NominalCardiacTriggerDelayTime=40.0 * v)))
        for z, v in GRID
    ]
    save_frames(tmp_path / "a.dcm", "MR", flat([v for _, v in GRID]), frames, RepetitionTime=3.2)
    assert read.info("a.dcm")["time_step"] == 0.04


def test_uneven_frames_keep_their_own_times(volfilter, read, tmp_path):
    for v, time in enumerate(["120000", "120010", "120020", "120100", "120500"]):
        for z in range(2):
            save(tmp_path / f"in/{z}{v}", "PT", flat(v), AcquisitionTime=time, **placed(z))
    for output in ["out.dcm", "out.nii", "out.nrrd"]:
        volfilter("in", "-o", output)
    for path in ["in", "out.dcm", "out.nii", "out.nrrd"]:
        info = read.info(path)
        assert (info["time_step"], info["frame_times"]) == (None, [0, 10, 20, 60, 300])
    assert read.info("in", "--time", 3)["frame_times"] == [60]


def nuclear(path, values, distance=4, **vectors):
    detector = [item(ImagePositionPatient=[0, 0, 0], ImageOrientationPatient=AXIAL)]
    geometry = dict(PixelSpacing=[4, 4], SpacingBetweenSlices=distance, DetectorInformationSequence=detector)
    save(path, "NM", flat(values), **geometry, **vectors)


def test_gated_spect(read, tmp_path):
    slices, slots = np.transpose(shuffled(GRID)) + 1
    gating = [item(DataInformationSequence=[item(FrameTime=125)])]
    vectors = dict(SliceVector=slices.tolist(), TimeSlotVector=slots.tolist(), RRIntervalVector=[1] * 12)
    nuclear(tmp_path / "a.dcm", 100 * slots + slices, GatedInformationSequence=gating, **vectors)
    assert read.corners("a.dcm") == (np.array(VOLUMES) + [1, 2, 3]).tolist()
    assert (read.info("a.dcm")["spacing"], read.info("a.dcm")["time_step"]) == ([4, 4, 4], 0.125)


def test_spect_that_is_stacked_against_the_normal(read, tmp_path):
    nuclear(tmp_path / "a.dcm", [1, 2, 3], distance=-4, SliceVector=[1, 2, 3])
    assert (read.corners("a.dcm"), read.info("a.dcm")["origin"]) == ([3, 2, 1], [0, 0, -8])


def test_dynamic_planar_study_with_two_detectors(read, tmp_path):
    phases = [
        item(PhaseDelay=0, ActualFrameDuration=2000, PauseBetweenFrames=0, NumberOfFramesInPhase=2),
        item(PhaseDelay=1000, ActualFrameDuration=30000, PauseBetweenFrames=0, NumberOfFramesInPhase=2),
    ]
    vectors = dict(DetectorVector=[1] * 4 + [2] * 4, PhaseVector=[1, 1, 2, 2] * 2, TimeSliceVector=[1, 2] * 4)
    nuclear(tmp_path / "a.dcm", range(8), PhaseInformationSequence=phases, **vectors)
    assert read.corners("a.dcm", "--series", "detector 2") == [4, 5, 6, 7]
    assert read.info("a.dcm", "--series", 0)["frame_times"] == [0, 2, 5, 35]


@pytest.mark.parametrize(
    "film",
    [
        dict(FrameTime=40, FrameIncrementPointer=0x0018_1063, **placed(0)),
        dict(FrameTimeVector=[0, 40, 40], FrameIncrementPointer=0x0018_1065),
    ],
)
def test_a_film_lies_in_one_place(read, tmp_path, film):
    save(tmp_path / "a.dcm", "OT", flat([1, 2, 3]), **film)
    info = read.info("a.dcm")
    assert (info["size"], info["times"], info["time_step"]) == ([6, 4, 1], 3, 0.04)


@pytest.mark.parametrize("offsets, order, z", [([0, -2, -4], [3, 2, 1], 26), ([30, 32, 34], [1, 2, 3], 30)])
def test_dose_offsets(read, tmp_path, offsets, order, z):
    save(tmp_path / "a.dcm", "RTDOSE", flat([1, 2, 3]), GridFrameOffsetVector=offsets, **placed(0))
    assert (read.corners("a.dcm"), read.info("a.dcm")["origin"][2]) == (order, z)


def ge_component(part):
    return dict(private=[(0x0043_0010, "LO", "GEMS_PARM_01"), (0x0043_102F, "SS", part)])


@pytest.mark.parametrize(
    "mark, word", [(lambda part: dict(EchoTime=8 + 8 * part), "TE 16 ms"), (ge_component, "phase")]
)
def test_echoes_and_phases_are_series_apart(read, tmp_path, mark, word):
    for z, part in np.ndindex(3, 2):
        save(tmp_path / f"in/{z}{part}", "MR", flat(part), InstanceNumber=part, **placed(z), **mark(part))
    assert word in read.error("in")
    assert read.corners("in", "--series", 0) == [0] * 3
    assert read.corners("in", "--series", word) == read.corners("in/21") == [1] * 3


def test_echo_times_that_differ_from_slice_to_slice_part_nothing(read, tmp_path):
    for z in range(3):
        save(tmp_path / f"in/{z}", "MR", flat(z), EchoTime=80 + z / 8, **placed(z))
    assert read.corners("in") == [0, 1, 2]


def test_frame_types_are_series_apart(read, tmp_path):
    kinds = [["ORIGINAL", "PRIMARY", "DIFFUSION", "NONE"], ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]]
    frames = [(z, dict(MRImageFrameTypeSequence=dict(FrameType=kind))) for kind in kinds for z in range(2)]
    save_frames(tmp_path / "a.dcm", "MR", flat([1, 1, 9, 9]), frames)
    assert "2 series" in read.error("a.dcm")
    assert read.corners("a.dcm", "--series", "adc") == [9, 9]


def test_slices_off_the_grid(read, tmp_path):
    for z, shift in enumerate([0, 0.04, 0]):
        save(tmp_path / f"rounded/{z}", "CT", flat(z), **placed(z + shift))
        save(tmp_path / f"off/{z}", "CT", flat(100 * z), **placed(z + 2 * shift))
    assert read.corners("rounded") == [0, 1, 2]
    assert "0.16mm off" in read.error("off")
    assert read.corners("off", "--lenient") == [0, 100, 200]
    assert_allclose(read.corners("off", "--even-slices"), [0, 100 / 1.08, 200], atol=0.5)


@pytest.fixture
def study(tmp_path):
    names = {7: "T1 axial", 3: "T1", 12: "Längs"}
    for number, name in names.items():
        series = dict(SeriesNumber=number, SeriesDescription=name, SeriesInstanceUID=f"1.2.{number}")
        save(tmp_path / f"in/{number}", "MR", flat(number), SpecificCharacterSet="ISO_IR 100", **series)


def test_list_of_series(read, study):
    assert '1: number 7, "T1 axial", MR, 1 image(s) of 6x4, UID 1.2.7' in read.error("in")
    listed = [(one["place"], one["number"], one["description"]) for one in read.info("in")["series"]]
    assert listed == [(0, 3, "T1"), (1, 7, "T1 axial"), (2, 12, "Längs")]
    info = read.info("in", "--series", 2)
    assert (info["size"], len(info["series"])) == ([6, 4, 1], 3)


def test_ways_to_pick_a_series(volfilter, read, study):
    for words, number in [(["--series", "t1"], 3), (["--series", "AXIAL"], 7), (["--series", "Längs"], 12)]:
        assert read.corners("in", *words) == number
    assert read.corners("in", "--series-number", 7) == 7
    assert "no series '7'" in read.error("in", "--series", 7, status=2)
    assert "several series" in read.error("in", "--series", "T", status=2)
    assert "no series of number 1" in read.error("in", "--series-number", 1, status=2)
    assert "NIfTI" in read.error("read.nii", "--series-number", 1, status=2)


@pytest.mark.parametrize(
    "character_set, text",
    [
        ("ISO_IR 144", "Голова"),
        ("GB18030", "头部"),
        (["", "ISO 2022 IR 87"], "頭部"),
        ("ISO_IR 192", "κεφάλι"),
    ],
)
def test_character_sets(read, tmp_path, character_set, text):
    save(tmp_path / "a.dcm", "OT", flat(1), SpecificCharacterSet=character_set, SeriesDescription=text)
    assert read.info("a.dcm")["series"][0]["description"] == text
