"""render, as the command gives it. tests/unit/render.cpp has its formulas."""

import json
import re

import nibabel as nib
import numpy as np
import pytest
from flat_support import load_nibabel, save_nifti
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

SMALL = ["--size", "64x64"]
FLAT = "ambient 1\ndiffuse 0\nspecular 0\n"


@pytest.fixture
def draw(volfilter, tmp_path):
    """The picture as a PNG shows it, by row and column."""

    def run(*words):
        volfilter(*words, "-o", "out.png")
        return np.asarray(Image.open(tmp_path / "out.png")).astype(int)

    return run


def world_of(shape, affine):
    return nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def centred(axes, shape):
    return nib.affines.from_matvec(axes, -np.dot(axes, np.subtract(shape, 1) / 2))


def ball(world, centre, radius, edge=1):
    return np.clip(0.5 + (radius - np.linalg.norm(world - centre, axis=-1)) / edge, 0, 1)


def save_ball(path, value=200, ground=0, dtype="int16", size=1.0, noise=0):
    shape = (32, 32, 32)
    share = ball(world_of(shape, centred(np.eye(3), shape)), 0, 10)
    values = ground + (value - ground) * share + noise * np.random.default_rng(0).normal(size=shape)
    save_nifti(path, values.astype(dtype), centred(np.eye(3) * size, shape))


GRIDS = {
    "ras": np.eye(3) * 1.5,
    "mirrored": np.diag([-1.5, 1.3, 2]),
    "sagittal": np.array([[0, 0, 2], [-1.4, 0, 0], [0, -1.4, 0]]),
    "oblique": Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix() * [1.5, -1.7, 2],
    "sheared": np.array([[1.5, 0, 0], [0, 1.5, 0.6], [0, 0, 1.9]]),
}
# The directions in RAS of the picture's right and top.
VIEWS = {
    "anterior": ((-1, 0, 0), (0, 0, 1)),
    "posterior": ((1, 0, 0), (0, 0, 1)),
    "left": ((0, -1, 0), (0, 0, 1)),
    "right": ((0, 1, 0), (0, 0, 1)),
    "superior": ((1, 0, 0), (0, 1, 0)),
    "inferior": ((-1, 0, 0), (0, 1, 0)),
    "anterior --azimuth 90deg": ((0, -1, 0), (0, 0, 1)),
    "posterior --elevation 90deg": ((1, 0, 0), (0, 1, 0)),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_the_patient_is_neither_mirrored_nor_stretched(draw, tmp_path, grid):
    shape, centre = (40, 40, 32), np.array([13, -7, 10])
    affine = centred(GRIDS[grid], shape)
    save_nifti(
        tmp_path / "in.nii", (200 * ball(world_of(shape, affine), centre, 8, edge=4)).astype("int16"), affine
    )
    for number, (view, (right, top)) in enumerate(VIEWS.items()):
        mode = ["shaded", "mip"][(number + list(GRIDS).index(grid)) % 2]
        picture = draw("in.nii", "render", "--view", *view.split(), "--mode", mode, *SMALL, "--pixel", "1mm")
        rows, columns = np.nonzero(picture.sum(-1) > 40 if mode == "shaded" else picture > 127)
        np.testing.assert_allclose(
            [columns.mean() - 31.5, 31.5 - rows.mean()], [centre @ right, centre @ top], atol=0.5
        )
        assert rows.std() == pytest.approx(columns.std(), rel=0.06)


def test_an_xray_of_hu_gives_millimetres_of_water(volfilter, tmp_path):
    save_ball(tmp_path / "in.nii", 0, -1000, size=2)
    volfilter("in.nii", "-o", "in.dcm/")
    pydicom = pytest.importorskip("pydicom")
    for path in (tmp_path / "in.dcm").iterdir():
        image = pydicom.dcmread(path)
        image.Modality, image.RescaleType, image.RescaleSlope, image.RescaleIntercept = "CT", "HU", 1, 0
        image.save_as(path)
    volfilter("in.dcm", "render", "--mode", "xray", "--size", "33x33", "-o", "xray.nii")
    xray = load_nibabel(tmp_path / "xray.nii")[0].squeeze()
    assert xray[16, 16] == pytest.approx(40, rel=0.01)
    assert xray[0, 0] == xray[16, 8] == 0
    volfilter("in.dcm", "render", "--mode", "mip", "--size", "33x33", "-o", "mip.nii")
    assert load_nibabel(tmp_path / "mip.nii")[0].squeeze()[[0, 16], 16].tolist() == [-1000, 0]
    assert '"HU"' in volfilter("info", "mip.nii", "--json").stdout


@pytest.mark.parametrize(
    "options",
    [
        dict(noise=10),
        dict(value=400, ground=-1000, noise=20),
        dict(value=20, ground=2000, noise=20),
        dict(value=3e-20, ground=1e-20, noise=1e-21, dtype="float32"),
        dict(value=1e30, dtype="float32", size=1e-4),
    ],
)
def test_the_default_finds_the_object_on_any_scale(draw, tmp_path, options):
    save_ball(tmp_path / "in.nii", **options)
    seen = draw("in.nii", "render", *SMALL).max(-1) > 25
    radius = np.hypot(*(np.indices(seen.shape) - 31.5)) * np.sqrt(3) / 2
    assert seen[radius < 9].all()
    assert not seen[radius > 12].any()


def test_degenerate_volumes_give_sensible_pictures(draw, volfilter, tmp_path):
    def picture_of(values, *words):
        save_nifti(tmp_path / "in.nii", np.asarray(values, "float32"), np.eye(4))
        return draw("in.nii", "render", *SMALL, *words)

    assert not picture_of(np.zeros((9, 9, 9))).any()
    assert (picture_of(np.full((9, 9, 9), np.nan), "--background", "white") == 255).all()
    for shape in [(9, 9, 9), (9, 9, 1), (1, 1, 1)]:
        box = picture_of(np.full(shape, 7.5))
        assert box[32, 32].min() > 60
        assert not box[0, 0].any()
    assert picture_of(np.full((9, 9, 9), 7.5), "--distance", "1mm").min() > 30

    values = np.full((9, 9, 9), np.nan)
    values[4, 2:5, 4] = -3, np.inf, -5
    save_nifti(tmp_path / "in.nii", values.astype("float32"), np.eye(4))
    for mode, expected in [("mip", -3), ("xray", -8)]:
        volfilter(*f"in.nii render --mode {mode} --size 9x9 --pixel 1mm -o out.nii".split())
        found = load_nibabel(tmp_path / "out.nii")[0].squeeze()
        assert found[4, 4] == expected
        assert found[0, 0] == 0


def test_labels_have_their_own_colours_on_any_grid(draw, volfilter, tmp_path):
    save_ball(tmp_path / "in.nii")
    labels = np.zeros((8, 8, 8), "uint8")
    labels[1:3, 3:5, 3:5], labels[5:7, 3:5, 3:5] = 1, 2
    (tmp_path / "own.seg.nrrd").write_bytes(
        b"NRRD0004\ntype: uchar\ndimension: 3\nspace: right-anterior-superior\nsizes: 8 8 8\n"
        b"space directions: (2,0,0) (0,2,0) (0,0,2)\nspace origin: (-7,-7,-7)\nencoding: raw\n"
        + b"".join(
            b"Segment%d_ID:=s%d\nSegment%d_Name:=s\nSegment%d_LabelValue:=%d\nSegment%d_Layer:=0\nSegment%d_Color:=%s\n"
            % (i, i, i, i, i + 1, i, i, colour)
            for i, colour in enumerate([b"0 1 0", b"0 0 1"])
        )
        + b"\n"
        + labels.tobytes("F")
    )
    for words in [("in.nii", "render", "--labels", "own.seg.nrrd"), ("own.seg.nrrd", "render")]:
        picture = draw(*words, "--size", "33x33", "--pixel", "1mm")
        left, right = picture[16, 20], picture[16, 12]  # of the patient
        assert left[1] > 80 + max(left[[0, 2]])
        assert right[2] > 80 + max(right[:2])
    hidden = draw("in.nii", "render", "--labels", "own.seg.nrrd", "--preset", "mr", *SMALL)
    np.testing.assert_allclose(hidden, draw("in.nii", "render", "--preset", "mr", *SMALL), atol=1)


def test_clipping_takes_away_the_named_side(volfilter, tmp_path):
    save_nifti(tmp_path / "in.nii", np.ones((20, 20, 20), "int16"), centred(np.eye(3), (20, 20, 20)))
    words = (
        "in.nii render --mode xray --size 20x20 --pixel 1mm --clip superior --clip 1,1,0@0,3,0mm -o out.nii"
    )
    volfilter(*words.split())
    xray = load_nibabel(tmp_path / "out.nii")[0].squeeze()
    assert not xray[:, :10].any()
    np.testing.assert_allclose(xray[:, 15], np.minimum(13 - (9.5 - np.arange(20)), 20), rtol=1e-5)


def test_a_turn_and_a_series_give_time_points(volfilter, tmp_path):
    def frames(*words):
        volfilter(*words, "--mode", "mip", *SMALL, "-o", "out.nii")
        return load_nibabel(tmp_path / "out.nii")[0].copy()

    series = np.random.default_rng(0).integers(0, 900, (12, 11, 10, 2)).astype("int16")
    save_nifti(tmp_path / "series.nii", series)
    save_nifti(tmp_path / "in.nii", series[..., 1])
    np.testing.assert_array_equal(frames("series.nii", "render")[..., 1], frames("in.nii", "render"))
    turned = frames("in.nii", "render", "--azimuth", "120deg")
    for before in [(), ("add", "0")]:
        np.testing.assert_array_equal(frames("in.nii", *before, "render", "--turn", "3")[..., 1], turned)


def test_channels_are_drawn_in_their_own_colours(draw, tmp_path):
    world = world_of((32, 32, 32), centred(np.eye(3), (32, 32, 32)))
    both = np.stack([900 * ball(world, (8, 0, 0), 5), 90 * ball(world, (-8, 0, 0), 5)], -1)
    save_nifti(tmp_path / "in.nii", both[:, :, :, None].astype("int16"), np.eye(4))
    picture = draw("in.nii", "render", "--size", "33x33", "--pixel", "1mm")
    assert picture[16, 8, 1] > 80 + picture[16, 8, 0]
    assert picture[16, 24, 0] > 80 + picture[16, 24, 1]


@pytest.mark.parametrize("mode", ["mip", "xray", "shaded"])
def test_a_compressed_volume_larger_than_the_budget_gives_the_same_bytes(volfilter, tmp_path, mode):
    values = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(40, 40, 50)), 2) * 9000
    save_nifti(tmp_path / "in.nii.gz", values.astype("int16").repeat(3, 0).repeat(3, 1).repeat(4, 2))
    words = ["in.nii.gz", "render", "--mode", mode, *SMALL, "--azimuth", "25deg", "--elevation", "40deg"]
    volfilter(*words, "-o", "ample.nii")
    said = volfilter(*words, "-o", "tight.nii", "--memory", "3MiB", "--verbose").stderr
    assert (tmp_path / "ample.nii").read_bytes() == (tmp_path / "tight.nii").read_bytes()
    assert mode == "shaded" or len(re.findall(r"brick\(s\)", said)) == 2  # the volume, and the picture


TABLES = [
    "50 1 0.6 0 0\n200 1 0.6 0 0.1\n",
    "# bone\r\n\r\n 50\t255\t153\t0\t0  # none yet\r\n200\t255\t153\t0\t10%\r\n",
    "\ufeffMy table 2\nValue (HU);Red;Green;Blue;Opacity\n200;1;0,6;0;0,1\n50;1;0,6;0;0\n;;;;\n",
    '"alpha","value","color","note"\n0,50,"#FF9900",\n0.1,2e2,"#ff9900","dense bone"\n',
    "50, 1, .6, 0, 0\n200, 1, .6, 0, .1",
    "thickness: 2 mm\n50 #ff9900 0\n200 #ff9900 0.19\n",
    "# Bone opacity\n# value opacity red green blue\n# by hand\n50 0 1 0.6 0\n200 0.1 1 0.6 0\n",
    "## columns: alpha value colour\n0 50 #f90\n0.1 200 #F90 #add more\n",
    "color value opacity\n#ff9900 50 0\n# #0000ff 100 1\n#f90 200 0.1\n",
    "#ff9900,50,0\n#ff9900,200,0.1\n",
    "# my opacity table\n50 #f90 0\n#100 #00f 1\n200 #f90 0.1\n",
]


@pytest.mark.parametrize(
    "text",
    [
        *(table + "\n" + FLAT for table in TABLES),
        "1\n0\n0.9\n0.1\n0.2\n10\n4 50 0 200 0.1\n4 0 1 255 1\n8 -5 1 0.6 0 300 1 0.6 0\n",
    ],
)
def test_transfer_functions_are_read_as_they_are_typed(draw, tmp_path, text):
    save_nifti(tmp_path / "in.nii", np.full((8, 10, 8), 200, "int16"), np.eye(4))
    (tmp_path / "own.txt").write_text(text, encoding="utf-8", newline="")
    found = draw("in.nii", "render", "--transfer", "own.txt", "--size", "1x1")[0, 0]
    np.testing.assert_allclose(found, np.array([255, 153, 0]) * (1 - 0.9**10), atol=1)


def test_opacity_for_gradients_leaves_only_edges(draw, tmp_path):
    save_nifti(tmp_path / "box.nii", np.full((8, 10, 8), 200, "int16"), np.eye(4))
    save_ball(tmp_path / "ball.nii")
    (tmp_path / "own.vp").write_text("1\n1\n0.9\n0.1\n0.2\n10\n4 50 0 200 0.9\n4 5 0 40 1\n4 0 1 1 1\n")
    assert not draw("box.nii", "render", "--transfer", "own.vp", *SMALL).any()
    assert draw("ball.nii", "render", "--transfer", "own.vp", *SMALL)[32, 32].min() > 100


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "at least two rows"),
        ("0 0 0 0 0\n100 1 1 1", "line 2: it has 4 column"),
        ("0 0 0 0 0\n100 1 one 1 1\n", "line 2: 'one' is not"),
        ("100 0 1 0 0\n500 0.4 1 0 0\n", "every opacity is 0"),
        ("0 0\n100 nan\n", "line 2: 'nan' is not"),
        ("0 0\n100 50\n", "line 2: the opacity is 50"),
        ("0;0\n1.600;0,5\n", "line 2: numbers have both"),
        ("0,0\n#N/A,0.5\n9,1\n", "line 2: it begins with a spreadsheet"),
        ("0 0.5 0 0 0\n100 255 0 0 1\n", "use one scale"),
        ("1\n1\n0.9\n0.1\n0.2\n10\n4 0 0 100 1\n", "has 9 lines, and this has 7"),
        ("1\n1\n0.9\n0.1\n0.2\n10\n4 0 0 100 1\n4 0 1 255 1\n8 0 1 1 1 100 1\n", "line 9: it announces 8"),
        ("\0\1\2", "text"),
    ],
)
def test_a_damaged_transfer_function_is_refused(volfilter, tmp_path, text, message):
    save_ball(tmp_path / "in.nii")
    (tmp_path / "own.txt").write_text(text)
    said = volfilter("in.nii", "render", "--transfer", "own.txt", "-o", "out.png", status=1).stderr
    assert "own.txt" in said
    assert message in said


@pytest.mark.parametrize(
    "words, message",
    [
        ("--mode mip --preset ct", "for a shaded rendering"),
        ("--preset ct-bone --range 1 2", "--range"),
        ("--mode mip --background white", "--invert"),
        ("--mode xray --opacity 2", "for a shaded rendering"),
        ("--range 5 5", "differ"),
        ("--step 0mm", "above 0"),
        ("--size 0x5", "size"),
        ("--clip 0,0,0", "normal"),
        ("--background 0.5,0.5,0.5", "not a colour"),
    ],
)
def test_senseless_options_are_refused(volfilter, tmp_path, words, message):
    save_ball(tmp_path / "in.nii")
    assert message in volfilter("in.nii", "render", *words.split(), "-o", "out.png", status=2).stderr


def test_a_rendering_is_colour_in_the_world(volfilter, tmp_path):
    save_ball(tmp_path / "in.nii")
    volfilter(*"in.nii render --size 11x21 --pixel 2mm --at 1,2,3mm -o out.nii".split())
    assert json.loads(volfilter("info", "out.nii", "--json").stdout)["content"] == "colour"
    affine = load_nibabel(tmp_path / "out.nii")[1]
    np.testing.assert_allclose(affine[:3], [[-2, 0, 0, 11], [0, 0, -2, 2], [0, -2, 0, 23]])
