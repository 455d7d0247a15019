"""float64 and 64-bit integers through the steps that move, pick, compare and cast, beside NumPy and SciPy."""

from fractions import Fraction

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

SHAPE = (21, 10, 7)
TYPES = ["float64", "int64", "uint64"]


def save(path, values, affine=None):
    nib.save(nib.Nifti1Image(values, np.eye(4) if affine is None else affine, dtype=values.dtype), path)


def load(path):
    return np.asanyarray(nib.load(path).dataobj)


def noise(dtype, shape=SHAPE, seed=0):
    """Values of every size, with neighbours that only the last bit tells apart."""
    random = np.random.default_rng(seed)
    if dtype == "float64":
        sizes = random.choice([0, 1e-300, 1e-40, 1, 1, 255, 1e9, 1e30, 1e300], shape)
        some = sizes * random.choice([-1, 0.5, 1, 1 + 2.0**-52, 1 + 2.0**-23, 1 + 2.0**-24], shape)
        return np.where(random.random(shape) < 0.3, random.normal(size=shape), some)
    limits = np.iinfo(dtype)
    starts = [0, 2**24, 2**30 - 2, 2**32 - 2, 7_000_000_000, 2**53, limits.min, limits.max - 3]
    return random.choice(np.array(starts, dtype), shape) + random.integers(0, 4, shape).astype(dtype)


def by_order(function, values, fill=0):
    """SciPy filters in doubles, so it is given the values' places in their order."""
    known, places = np.unique(np.append(values, np.array(fill, values.dtype)), return_inverse=True)
    return known[function(places[:-1].reshape(values.shape), cval=places[-1])]


def saving_each(lines):
    return [word for i, line in enumerate(lines) for word in f"use @input {line} save {i}.nii".split()]


@pytest.fixture
def check(volfilter, tmp_path):
    """Takes in.nii through each line, all in one run, and expects just those values and that type."""

    def run(cases, *options):
        done = volfilter("in.nii", *saving_each(cases), *options)
        for i, (line, expected) in enumerate(cases.items()):
            found = load(tmp_path / f"{i}.nii")
            assert found.dtype == expected.dtype, line
            np.testing.assert_array_equal(found, expected, line)
        return done

    return run


@pytest.mark.parametrize("dtype", TYPES)
def test_moves_keep_every_bit(check, tmp_path, dtype):
    v = noise(dtype)
    save(tmp_path / "in.nii", v)
    save(tmp_path / "mask.nii", mask := noise("uint64", seed=1) >> np.uint64(33) << np.uint64(33))
    fill = v.dtype.type(7_000_000_001)
    doubled = v.repeat(2, 0)
    check(
        {
            "as a treat-as intensity": v,
            "crop 2:19,1:,:5 flip x": v[2:19, 1:, :5][::-1],
            f"pad 2vox --fill {fill}": np.pad(v, 2, constant_values=fill),
            "pad 9vox --border wrap": np.pad(v, 9, "wrap"),
            "reorient SRA": v.transpose(2, 0, 1),
            "resample 1mm": v,
            "resample --size 42x10x7 --interpolation nearest": doubled,
            "resample --size 42x10x7 --interpolation label": doubled,
            f"mask mask.nii --fill {fill}": np.where(mask != 0, v, fill),
        }
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_picks_go_by_the_true_order(check, tmp_path, dtype):
    v = noise(dtype)
    save(tmp_path / "in.nii", v)
    save(tmp_path / "other.nii", other := noise(dtype, seed=1))
    fill = 0.1 if dtype == "float64" else 7_000_000_002

    def median(mode):
        return lambda places, cval: ndimage.median_filter(places, 3, mode=mode, cval=cval)

    smooth = by_order(median("nearest"), v)
    low, high = v.dtype.type(16777217), v.dtype.type(7_000_000_001)
    check(
        {
            "median 1vox": smooth,
            "median 1vox median 1vox": by_order(median("nearest"), smooth),
            f"median 1vox --border constant --fill {fill}": by_order(median("constant"), v, fill),
            "project y --mode min": v.min(1, keepdims=True),
            f"clamp {low} {high}": np.clip(v, low, high),
            "max other.nii": np.maximum(v, other),
        }
    )


def test_morphology_and_growing(check, tmp_path):
    from skimage.morphology import reconstruction

    v = noise("float64")
    save(tmp_path / "in.nii", v)
    save(tmp_path / "marker.nii", marker := np.minimum(v, noise("float64", seed=1)))
    greatest = ndimage.maximum_filter(v, 3, mode="nearest")
    check(
        {
            "dilate 1vox --shape box": greatest,
            "close 1vox --shape box": ndimage.minimum_filter(greatest, 3, mode="nearest"),
            "local-maxima 1vox --above 1": ((v == greatest) & (v > 1)).astype("uint8"),
            "reconstruct marker.nii --connectivity 26": reconstruction(marker, v),
        }
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_small_windows_at_every_border_and_large_ones(check, tmp_path, dtype):
    v = noise(dtype, (300, 21, 7))
    save(tmp_path / "in.nii", v)

    def extreme(function, mode, fill=0, **window):
        return by_order(lambda places, cval: function(places, mode=mode, cval=cval, **window), v, fill)

    def ball(radius):
        return ((np.indices([2 * radius + 1] * 3) - radius) ** 2).sum(0) <= radius**2

    cases = {"dilate 5vox": extreme(ndimage.maximum_filter, "nearest", footprint=ball(5))}
    for mode in "nearest", "reflect", "mirror", "wrap", "constant":
        fill = 7_000_000_002 if mode == "constant" else 0
        options = f"--border {mode} --fill {fill}"
        cases[f"dilate 2vox {options}"] = extreme(ndimage.maximum_filter, mode, fill, footprint=ball(2))
        cases[f"erode 3x0x9vox --shape box {options}"] = extreme(
            ndimage.minimum_filter, mode, fill, size=(7, 1, 19)
        )
    check(cases)
    del cases["dilate 5vox"]
    check(cases, "--memory", "450K")


def test_objects_with_close_ids_stay_apart(check, volfilter, tmp_path):
    v = np.zeros(SHAPE, "uint64")
    v[1:4, 2:5, 2:5], v[4:9, 2:5, 2:5], v[9:10, 2:5, 2:5] = 2**63 + 1, 2**63 + 2, 2**63
    save(tmp_path / "in.nii", v)
    numbers = np.select([v == 2**63 + 1, v == 2**63 + 2, v == 2**63], [1, 2, 3]).astype("uint32")
    check(
        {
            "label --by-value": numbers,
            "treat-as labels keep-largest": v * (numbers == 2),
            "remove-small 10vox --by-value": v * (numbers != 3),
            "watershed @input --mask @input": v,
            "distance": ndimage.distance_transform_edt(numbers).astype("float32"),
        }
    )
    assert (
        "treat-as"
        in volfilter("in.nii", "--content", "labels", "gaussian", "1vox", "-o", "x.nii", status=2).stderr
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_comparisons(check, tmp_path, dtype):
    v = noise(dtype)
    save(tmp_path / "in.nii", v)
    save(tmp_path / "other.nii", other := noise("float64" if dtype == "uint64" else "int64", seed=1))
    exact = v.astype(object)
    levels = [1, 1e9, -1e-300, 1e300] if dtype == "float64" else [2**53 + 1, 2**63 - 2, 16777216.5, -1, 1e30]
    cases = {f"threshold {level}": exact > level for level in levels}
    cases |= {f"threshold {level}..{level}": exact == level for level in levels}
    cases = {line: marked.astype("uint8") for line, marked in cases.items()}
    other = other.astype(object)
    order = (exact < other) + 2 * (exact == other) + 4 * (exact == levels[0])
    cases[f"calc (v<b)+2*(v==b)+4*(v=={levels[0]}) --with b=other.nii"] = order.astype("float32")
    check(cases)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_cast_rounds_once(check, tmp_path, dtype):
    v = noise(dtype)
    if dtype == "float64":
        v = np.clip(v, -3e38, 3e38)
        v.flat[:10] = [
            0.5,
            1.5,
            2.5 + 1e-15,
            2**31 - 0.5,
            2.0**63,
            2.0**64,
            -(2.0**63),
            1e-45,
            7e-46,
            2**52 + 1,
        ]
    else:
        v.flat[0] = 2**60 + 2**36 + 1  # a double would round it to a tie
    save(tmp_path / "in.nii", v)
    cases = {f"cast {target}": v.astype(target) for target in ("float32", "float64")}
    whole = np.vectorize(lambda value: round(Fraction(value)), [object])(v.astype(object))
    for target in ("int32", "uint64", "int64"):
        cases[f"cast {target}"] = np.clip(whole, np.iinfo(target).min, np.iinfo(target).max).astype(target)
    cases["cast float32 cast float64"] = v.astype("float32").astype("float64")
    assert "saturated" in check(cases).stderr


@pytest.mark.parametrize("dtype", TYPES)
def test_labels_are_treated_as_small_ones_are(check, volfilter, tmp_path, dtype):
    small = np.random.default_rng(0).integers(0, 5, (7, 4, 3)).repeat(3, 0).repeat(3, 1).repeat(3, 2)
    small[1::3, 1::3, 1::3] = 0
    ids = np.array([0, 3, 2**24 + 1, 2**52, 2**52 + 1], dtype)
    lines = [
        "dilate 1vox",
        "close 1vox",
        "top-hat 1vox",
        "fill-holes",
        "clear-border --axes x",
        "rotate 20deg",
    ]
    save(tmp_path / "in.nii", small.astype("int32"))
    volfilter("in.nii", "--content", "labels", *saving_each(lines))
    expected = {line: ids[load(tmp_path / f"{i}.nii")] for i, line in enumerate(lines)}
    save(tmp_path / "in.nii", ids[small])
    check(expected, "--content", "labels")


def test_four_values_remain_four(check, tmp_path):
    v = np.array([16777216, 16777217, 614454272, 614454277], "float64").reshape(4, 1, 1)
    save(tmp_path / "in.nii", v)
    numbers = np.arange(1, 5, dtype="uint32").reshape(v.shape)
    check({"cast uint32": v.astype("uint32"), "flip x": v[::-1], "label --by-value": numbers})
    save(tmp_path / "in.nii", v := np.full((2, 2, 2), 4294967295, "int64"))
    check({"cast uint32": v.astype("uint32")})


def test_nan_and_infinities(check, tmp_path):
    v = noise("float64")
    v.flat[::3], v.flat[1::7], v.flat[2::11] = np.nan, np.inf, -np.inf
    save(tmp_path / "in.nii", v)
    check(
        {
            "median 1vox": by_order(lambda places, cval: ndimage.median_filter(places, 3, mode="nearest"), v),
            "project x": np.nanmax(v, 0, keepdims=True),
            "threshold 1": (v > 1).astype("uint8"),
            "clamp -1 1": np.clip(v, -1, 1),
        }
    )


def test_arithmetic_narrows(check, volfilter, tmp_path):
    v = np.random.default_rng(0).integers(0, 99, SHAPE) + 7_000_000_000
    v[:9] -= 6_000_000_000
    save(tmp_path / "in.nii", v)
    check(
        {"subtract 7000000000": (v - 7_000_000_000).astype("float32"), "divide 4": (v / 4).astype("float32")}
    )
    assert "cast float32" in volfilter("in.nii", "gaussian", "1vox", "-o", "x.nii", status=1).stderr
    for wide, narrow in (v[:9], "int32"), (v / 3, "float32"):
        save(tmp_path / "in.nii", wide.astype(narrow))
        volfilter("in.nii", "gaussian", "1vox", "-o", "expected.nii")
        save(tmp_path / "in.nii", wide)
        check({"gaussian 1vox": load(tmp_path / "expected.nii")})


def test_a_number_that_would_be_rounded_is_refused(volfilter, tmp_path):
    save(tmp_path / "in.nii", noise("int64"))
    assert (
        "rounded" in volfilter("in.nii", "pad", "1vox", "--fill", 2**53 + 1, "-o", "x.nii", status=2).stderr
    )


def test_scaled_integers_stay_apart(check, tmp_path):
    stored = np.arange(np.prod(SHAPE), dtype="int16").reshape(SHAPE)
    image = nib.Nifti1Image(stored, np.eye(4))
    image.header.set_slope_inter(2.0**-10, 2.0**20)
    nib.save(image, tmp_path / "in.nii")
    check({"flip x": (stored / 1024 + 2**20)[::-1]})


def test_a_budget_holds_any_move_but_not_any_order(check, volfilter, tmp_path):
    v = np.random.default_rng(0).normal(size=(96, 80, 60))
    save(tmp_path / "in.nii", v)
    check({"flip y": v[:, ::-1]}, "--memory", "1M")
    refused = volfilter("in.nii", "median", "1vox", "--memory", "1M", "-o", "x.nii", status=1)
    assert "cast float32" in refused.stderr
    assert not (tmp_path / "x.nii").exists()
    check({"median 1vox": ndimage.median_filter(v, 3, mode="nearest")})

    save(tmp_path / "in.nii", v := v.astype("float32").astype("float64"))
    with open(tmp_path / "in.nii", "rb") as file:
        volfilter("-", "median", "1vox", "--memory", "1M", "-o", "x.nii", input=file.read(), text=False)
    np.testing.assert_array_equal(load(tmp_path / "x.nii"), ndimage.median_filter(v, 3, mode="nearest"))


@pytest.mark.parametrize(
    ("dtype", "label", "target"),
    [
        ("int16", 300, "uint8"),
        ("float32", 1.5, "uint8"),
        ("float32", np.nan, "uint8"),
        ("int32", 2**24 + 1, "float32"),
        ("int64", 2**53 + 1, "float64"),
    ],
)
def test_a_cast_is_refused_only_if_a_label_would_change(check, volfilter, tmp_path, dtype, label, target):
    v = (np.arange(np.prod(SHAPE)) % 200).astype(dtype).reshape(SHAPE)
    save(tmp_path / "in.nii", v)
    assert check({f"cast {target}": v.astype(target)}, "--content", "labels").stderr == ""
    v[5, 5, 5] = label
    save(tmp_path / "in.nii", v)
    assert (
        "treat-as"
        in volfilter("in.nii", "--content", "labels", "cast", target, "-o", "x.nii", status=1).stderr
    )
    assert not (tmp_path / "x.nii").exists()


def test_a_cast_keeps_a_mask(check, tmp_path):
    save(tmp_path / "in.nii", np.array([0, 0.4, -1, 255, np.nan], "float32").reshape(5, 1, 1))
    check({"treat-as mask cast uint8": np.array([0, 1, 1, 255, 1], "uint8").reshape(5, 1, 1)})


def test_vectors_of_doubles_are_mirrored_exactly(check, tmp_path):
    v = noise("float64", (4, 3, 2, 1, 3))
    save(tmp_path / "in.nii", v)
    check({"treat-as vectors flip x treat-as intensity": v[::-1] * [-1, 1, 1]})
