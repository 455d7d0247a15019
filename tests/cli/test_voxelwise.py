"""The voxel-by-voxel steps beside NumPy, and as, use and save."""

import numpy as np
import pytest
from flat_support import OBLIQUE, assert_same, load_itk, load_nibabel, save_nifti, voxels

SHAPE = (30, 20, 10)


@pytest.fixture
def array(tmp_path):
    """The voxels of in.nii.gz."""
    values = voxels(SHAPE, "int16")
    save_nifti(tmp_path / "in.nii.gz", values)
    return values


def test_calc_with_a_file_a_name_and_a_number(volfilter, tmp_path, array):
    baseline = voxels(SHAPE, "uint8")[::-1]
    save_nifti(tmp_path / "base line.nii", baseline)
    options = ("--with", "b=base line.nii", "--with", "k=-0.5", "--with", "first=@input")
    volfilter("in.nii.gz", "add", 1, "calc", "-v + (first - b) / max(b, 1) * k", *options, "-o", "out.nii")
    v = array.astype(np.float32)
    expected = -(v + 1) + (v - baseline) / np.maximum(baseline, 1) * np.float32(-0.5)
    assert_same(load_nibabel(tmp_path / "out.nii"), (expected, OBLIQUE))


def test_the_functions_of_calc(volfilter, tmp_path):
    x = np.random.default_rng(0).uniform(0.05, 0.95, SHAPE).astype(np.float32)
    save_nifti(tmp_path / "in.nii", x)
    calls = [f"{name}(v)" for name in "exp log log2 log10 sin cos tan asin acos atan tanh".split()]
    calls += ["pow(v, 1.5)", "atan2(v, 2)"]
    text = " ".join(f"k == {k} ? {call} :" for k, call in enumerate(calls)) + " nan"
    for k, call in enumerate(calls):
        volfilter("in.nii", "calc", text, "--with", f"k={k}", "-o", "out.nii")
        expected = eval(call, {**vars(np), "v": x.astype(float)})
        np.testing.assert_allclose(load_nibabel(tmp_path / "out.nii")[0], expected, rtol=16 * 2.0**-23)


def test_another_number_builds_no_program(volfilter, tmp_path, array):
    cache = tmp_path / "cache"
    entries = []
    for number in (2, -1234.5):
        line = ("in.nii.gz", "calc", f"v * {abs(number)}", "add", number, "-o", "out.nii")
        volfilter(*line, env={"VOLFILTER_CACHE": str(cache)})
        entries.append(sorted(cache.iterdir()))
    assert len(entries[0]) == 1
    assert entries[0] == entries[1]


@pytest.mark.parametrize("kind", ["uint8", "float32"])
def test_percentiles_are_numpys_at_any_budget(volfilter, tmp_path, kind):
    values = voxels((60, 50, 40, 2), kind)
    save_nifti(tmp_path / "in.nii.gz", values)
    low, high = np.percentile(values.astype(float), [1, 99.5])
    results = []
    for memory in ("1GiB", "2MiB"):
        line = "in.nii.gz clamp 1% 99.5% save clamped.nii use @input rescale -1 1 --from 1% 99.5% -o out.nii"
        volfilter(*line.split(), "--memory", memory)
        clamped = np.clip(values.astype(float), low, high)
        found = load_nibabel(tmp_path / "clamped.nii")[0]
        assert found.dtype == kind
        np.testing.assert_array_equal(
            found, (clamped if kind == "float32" else np.rint(clamped)).astype(kind)
        )
        results.append(load_nibabel(tmp_path / "out.nii")[0].copy())
        np.testing.assert_allclose(results[-1], 2 * (clamped - low) / (high - low) - 1, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(*results)


def test_a_saved_volume_leaves_the_chain_fused(volfilter, tmp_path, array):
    done = volfilter(*"in.nii.gz multiply 1.5 cast int8 save a.nii add @input -o b.nii --verbose".split())
    narrow = np.clip(np.rint(array * 1.5), -128, 127).astype(np.int8)
    assert_same(load_nibabel(tmp_path / "a.nii"), (narrow, OBLIQUE))
    assert_same(load_nibabel(tmp_path / "b.nii"), (narrow + array.astype(np.float32), OBLIQUE))
    assert "multiply+cast+add: 1 brick" in done.stderr
    assert done.stderr.count("saturated") == 1


def test_save_needs_no_output_and_honours_compress_and_force(volfilter, tmp_path, array):
    volfilter(*"in.nii.gz save a.nrrd --compress".split())
    assert b"encoding: gzip" in (tmp_path / "a.nrrd").read_bytes()
    np.testing.assert_array_equal(load_itk(tmp_path / "a.nrrd")[0], array)
    assert "--force" in volfilter(*"in.nii.gz save in.nii.gz".split(), status=2).stderr
    assert "--force" in volfilter(*"in.nii.gz calc v --with b=a.nrrd save a.nrrd".split(), status=2).stderr
    volfilter(*"in.nii.gz save in.nii.gz --force".split())
    assert_same(load_nibabel(tmp_path / "in.nii.gz"), (array, OBLIQUE))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("save a.nii save a.nii", "two outputs"),
        ("save a.nii save b.what", "no format"),
        ("save a.nii use @none", "no volume is named @none"),
        ("save a.nii calc v+", "[here]"),
        ("save -", "only -o"),
        ("as a.nii -o a.nii", "not a name"),
        ("mask 3 -o a.nii", "takes a volume"),
        ("multiply 1e39 -o a.nii", "beyond the range"),
        ("rescale 0 1 --from 1% -o a.nii", "needs 2 values"),
        ("clamp 1% 99%", "produce nothing"),
    ],
)
def test_a_wrong_line_writes_nothing(volfilter, tmp_path, array, line, message):
    assert message in volfilter("in.nii.gz", *line.split(), status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.nii.gz"]
