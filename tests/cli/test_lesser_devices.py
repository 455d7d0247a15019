"""Every step on devices that lack something, which tests/driver/disguise.hpp simulates."""

import pytest
import tour
from conftest import LAYER, long

LACKS = "no-images no-3d-writes no-doubles small"
SHAPE = (70, 50, 40)


def disguised(words):
    return {"LD_PRELOAD": LAYER, "VOLFILTER_TEST_DISGUISE": words}


def cases(disguise, lines, everyday=()):
    return [pytest.param(disguise, line, marks=() if line in everyday else long) for line in lines]


BY_FFT = [line for line in tour.LINES if line.endswith("fft")]
OTHERS = [line for line in tour.LINES if line not in BY_FFT]
SAMPLED = [
    f"{line} --path texture" for line in tour.LINES if line.startswith(("median", "rotate", "dilate", "grad"))
]


@pytest.mark.parametrize(
    ("disguise", "line"),
    [
        *cases(f"gpu {LACKS} little-memory", OTHERS, [*tour.EVERYDAY[:2], "threshold 100 distance"]),
        *cases(f"cpu {LACKS} little-memory", OTHERS, [*tour.EVERYDAY[2:], "kernel own.cl"]),
        *cases(f"gpu {LACKS}", BY_FFT),
        *cases(f"cpu {LACKS}", BY_FFT),
        *cases(
            "gpu no-3d-writes no-doubles small little-memory",
            SAMPLED,
            ["rotate 30deg --axis z --path texture"],
        ),
    ],
)
def test_a_lesser_device_gives_the_same(volfilter, tmp_path, disguise, line):
    tour.prepare(tmp_path, SHAPE)
    expected = tour.outcome(volfilter, tmp_path, line.removesuffix(" --path texture"))
    tour.assert_alike(tour.outcome(volfilter, tmp_path, line, disguised(disguise)), expected)


@pytest.mark.parametrize("line", ["median 1vox --path texture", "resample 2vox --interpolation hardware"])
def test_what_needs_images_says_so(volfilter, tmp_path, line):
    tour.prepare(tmp_path, SHAPE)
    said = volfilter("in.nii", *line.split(), "-o", "out.nii", status=1, env=disguised("no-images")).stderr
    assert "no 3D images" in said


def test_an_fft_is_refused_if_its_block_fits_no_buffer(volfilter, tmp_path):
    tour.prepare(tmp_path, SHAPE)
    said = volfilter(
        "in.nii", *BY_FFT[0].split(), "-o", "out.nii", status=1, env=disguised("little-memory")
    ).stderr
    assert "passes the limits of" in said
    assert not (tmp_path / "out.nii").exists()
