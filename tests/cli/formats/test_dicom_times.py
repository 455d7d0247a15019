"""Clocks, counters and settings: no volume is mixed, and no time step is made up."""

import pytest
from dicom_support import Reader, flat, placed, save, save_frames


@pytest.fixture
def read(volfilter, tmp_path):
    return Reader(volfilter, tmp_path)


def clock(seconds):
    return f"12{int(seconds) // 60:02}{seconds % 60:09.6f}"


def save_volumes(folder, volumes, mark, slices=2, without=(), modality="MR"):
    """The pixels hold the number of their volume."""
    for z in range(slices):
        for v in volumes:
            if (z, v) not in without:
                save(folder / f"{z}_{7 * v % 41}", modality, flat(v), **placed(z), **mark(z, v))


@pytest.mark.parametrize(
    "step, mark",
    [
        (2, lambda z, v: dict(AcquisitionTime=clock(2 * v))),
        (1, lambda z, v: dict(AcquisitionTime=clock(v))),
        (1, lambda z, v: dict(AcquisitionTime=clock(v + 0.25))),
        (2, lambda z, v: dict(TemporalPositionIdentifier=v + 1)),
        (0.5, lambda z, v: dict(AcquisitionNumber=v + 1, AcquisitionTime=clock(v // 2))),
    ],
)
@pytest.mark.parametrize("volumes", [[0, 1, 3, 4], [*range(20), *range(21, 40)]])
def test_a_missing_volume_leaves_the_others_their_times(read, tmp_path, step, mark, volumes):
    save_volumes(tmp_path / "in", volumes, lambda z, v: mark(z, v) | dict(RepetitionTime=1000 * step), 1)
    info = read.info("in")
    assert (info["time_step"], info["frame_times"]) == (None, [step * v for v in volumes])


@pytest.mark.parametrize("step, repetition", [(0.7, 700), (1.1, 1100), (2, 2000), (2.5, 4)])
def test_a_clock_of_whole_seconds_is_even_enough(read, tmp_path, step, repetition):
    def mark(z, v):
        seconds = int(step * (v + z / 3) + 0.01)
        return dict(AcquisitionTime=clock(seconds), RepetitionTime=repetition, InstanceNumber=v)

    save_volumes(tmp_path / "in", range(13), mark, 3)
    assert read.info("in")["time_step"] == step


@pytest.mark.parametrize(
    "mark",
    [
        lambda z, v: dict(AcquisitionTime=clock(10 * v * v)),
        lambda z, v: dict(AcquisitionTime=clock(2 * v + 0.3 * z)),
        lambda z, v: dict(FrameReferenceTime=1000 * v),
        lambda z, v: dict(AcquisitionNumber=v),
        lambda z, v: dict(TriggerTime=40 * v),
    ],
)
@pytest.mark.parametrize("without", [[(0, 1), (1, 3)], [(0, 2), (1, 3)], [(0, 4), (1, 0)]])
def test_files_missing_at_different_times_are_refused(read, tmp_path, mark, without):
    save_volumes(tmp_path / "in", range(6), mark, without=without, modality="PT")
    assert "same time points" in read.error("in")
    assert read.info("in", "--lenient")["times"] == 5


@pytest.mark.parametrize(
    "mark",
    [
        lambda z, v: dict(TriggerTime=(40 + 10 * z) * v),
        lambda z, v: dict(AcquisitionTime=clock(10 * v + 0.5 + 4 * (2 - z if v % 2 else z))),
    ],
    ids=["the heart slows", "the table goes to and fro"],
)
def test_positions_may_keep_times_of_their_own(read, tmp_path, mark):
    save_volumes(tmp_path / "in", range(7), mark, 3)
    assert read.corners("in") == [[v] * 3 for v in range(7)]


MIDNIGHT, AUTUMN = ["235950", "000000", "000010"], ["025950", "020000", "020010"]
ZONES = ["+0200", "+0100", "+0100"]


@pytest.mark.parametrize(
    "mark",
    [
        lambda z, v: dict(AcquisitionTime=MIDNIGHT[v]),
        lambda z, v: dict(AcquisitionTime=MIDNIGHT[v], AcquisitionDate="20200101", InstanceNumber=v),
        lambda z, v: dict(AcquisitionTime=AUTUMN[v], AcquisitionDate="20201025", InstanceNumber=v),
        lambda z, v: dict(AcquisitionTime=AUTUMN[v], TimezoneOffsetFromUTC=ZONES[v]),
        lambda z, v: dict(AcquisitionDateTime="20201025" + AUTUMN[v] + ZONES[v]),
        lambda z, v: dict(FrameAcquisitionDateTime="20201025" + AUTUMN[v] + ["-0230", "-0330"][v > 0]),
    ],
)
def test_time_runs_on_when_the_clock_changes(read, tmp_path, mark):
    save_volumes(tmp_path / "in", range(3), mark)
    assert (read.corners("in"), read.info("in")["time_step"]) == ([[0, 0], [1, 1], [2, 2]], 10)


def test_a_long_day_is_no_midnight(read, tmp_path):
    times = ["010000", "230000"]
    save_volumes(tmp_path / "in", range(2), lambda z, v: dict(AcquisitionTime=times[v], InstanceNumber=v))
    assert (read.corners("in"), read.info("in")["time_step"]) == ([[0, 0], [1, 1]], 22 * 3600)


@pytest.mark.parametrize(
    "group, name, values",
    [
        ("CTXRayDetailsSequence", "KVP", [80, 140]),
        ("CTReconstructionSequence", "ConvolutionKernel", ["B70f", "B30f"]),
        ("MRArterialSpinLabelingSequence", "ASLContext", ["LABEL", "CONTROL"]),
        ("MRVelocityEncodingSequence", "VelocityEncodingDirection", [[1.0, 0, 0], [0, 1.0, 0]]),
        ("FrameContentSequence", "StackID", ["1", "2"]),
        ("FrameContentSequence", "ContentTime", ["120000", "120010"]),
    ],
)
def test_settings_keep_volumes_apart(read, tmp_path, group, name, values):
    grid = [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 1)]
    frames = [(z, {group: {name: values[v]}}) for z, v in grid]
    save_frames(tmp_path / "a.dcm", "MR", flat([v for _, v in grid]), frames)
    save_volumes(tmp_path / "in", [0, 1], lambda z, v: {name: values[v], "InstanceNumber": (v + z) % 2}, 3)
    assert read.corners("a.dcm") == read.corners("in") == [[0] * 3, [1] * 3]


def test_settings_that_make_no_volumes(read, tmp_path):
    save_volumes(tmp_path / "odd", [0, 1], lambda z, v: dict(KVP=80 + 60 * v * z, InstanceNumber=v))
    assert "fits no volume" in read.error("odd")
    save_volumes(tmp_path / "along", [0, 1], lambda z, v: dict(KVP=80 + 60 * z, InstanceNumber=v))
    assert read.corners("along") == [[0, 0], [1, 1]]


def test_the_time_of_reconstruction_orders_nothing(read, tmp_path):
    def mark(z, v):
        return dict(ContentTime=clock(3 * z + (v + z) % 3), InstanceNumber=v, RepetitionTime=2000)

    save_volumes(tmp_path / "in", range(3), mark)
    assert (read.corners("in"), read.info("in")["time_step"]) == ([[0, 0], [1, 1], [2, 2]], 2)


@pytest.mark.parametrize("name, units", [("Units", ["BQML", "CNTS"]), ("RescaleType", ["HU", "US"])])
def test_slices_must_have_one_unit(read, tmp_path, name, units):
    save_volumes(tmp_path / "in", [0], lambda z, v: {name: units[z % 2]}, 3, modality="PT")
    assert "differ in their unit" in read.error("in")
    assert not read.info("in", "--lenient")["unit"]
