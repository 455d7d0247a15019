"""What steps give beside their volumes, and what errors say as data."""

import pickle

import numpy as np
import pytest

import volfilter
from volfilter._job import Attendant
from volfilter._kinds import Context, kind_of

TWO_LEVELS = np.tile(np.uint8([10, 10, 200, 200]), (4, 4, 1))


def test_a_volume_has_what_its_steps_have_found():
    mask = volfilter.threshold(volfilter.Volume(TWO_LEVELS), level="otsu")
    assert mask.level == pickle.loads(pickle.dumps(mask)).level == 10
    assert not hasattr(mask, "gamma")
    both = volfilter.Volume(np.stack([TWO_LEVELS, TWO_LEVELS + 5]), axes="czyx")
    assert volfilter.threshold(both, level="otsu").level == [10, 15]


def test_a_report_is_still_a_step_its_columns_and_its_rows():
    (report,) = volfilter.Pipeline("threshold otsu").measure(TWO_LEVELS)
    assert tuple(report) == ("threshold", ["level"], [{"level": 10}])
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.name, copy.kind, copy.value) == ("level", "number", 10)


def test_a_new_kind_of_result_arrives_as_arrays():
    points = np.float32([[1, 2, 3], [4, 5, 6]])

    class Job:
        def take_news(self):
            arrays = [("points", "float32", [2, 3], points.tobytes()), ("none", "uint32", [0], b"")]
            return [], [], [("find", [], [], False, False, "found", "landmarks", arrays)], None

    attendant = Attendant(Job(), {})
    attendant.pass_on_news()
    found = attendant.found()["found"]
    assert np.array_equal(found.points, points) and found.none.shape == (0,)


def test_a_new_kind_of_parameter_takes_text_and_numbers():
    kind = kind_of("x,y,z with a unit")
    assert kind.words("1,2,3mm", Context()) == ["1,2,3mm"]
    assert kind.words(2.5, Context()) == ["2.5"]


def test_errors_carry_their_facts():
    with pytest.raises(volfilter.ArgumentError) as caught:
        volfilter.top_hat(TWO_LEVELS, radius="2mm")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.step, error.parameter, error.remedy) == ("top_hat", "radius", "spacing")
    assert str(error) == f"top_hat: radius: {error.reason}"


def test_reconstruct_keeps_the_objects_that_a_marker_touches():
    mask = np.zeros((3, 5, 9), bool)
    mask[1, 1:4, :3] = mask[1, 2, 5:] = True
    marker = np.zeros_like(mask)
    marker[1, 2, 8] = True
    assert np.array_equal(volfilter.reconstruct(mask, marker=marker), mask & (np.arange(9) > 4))
