"""Past each limit in docs/command.md the refusal needs no device, and little memory and processor time."""

import resource

import pytest
from conftest import IS_SANITIZED
from flat_support import save_nifti, voxels


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    if not IS_SANITIZED:  # a sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.raw --raw 268435457x1x1:uint8", "2^28"),
        ("in.raw --raw 268435456x268435456x268435456:uint8", "2^56"),
        ("in.nii resample --size 300000000x1x1", "2^28"),
        ("in.nii resample 1e-9vox", "268435456"),
        ("in.nii pad 1e12vox", "268435456"),
        *((f"in.nii {step} 1e9vox", "65536") for step in ("gaussian", "mean", "gradient", "vesselness")),
        ("in.nii dilate 65537vox --shape box", "65536"),
        *((f"in.nii {step} 801vox", "800") for step in ("dilate", "median", "open")),
        ("in.nii bilateral 1e6vox --range 9", "65536"),
        ("in.nii nlm --search 33vox", "32"),
        ("in.nii tv --iterations 2000000000", "iterations"),
        ("in.nii histogram --bins 2000000000", "bins"),
        ("in.nii" + " add 1" * 1001, "1000 steps"),
        ("in.nii" + " add 1" * 50_000, "1000 steps"),
        ("in.nii calc " + "(" * 51 + "v" + ")" * 51, "50 deep"),
        ("in.nii calc " + "(" * 100_000, "2000 characters"),
        ("in.nii" + " tv --iterations 1000" * 1000, "stages"),
        ("deep.zarr", "nests"),
    ],
    ids=lambda value: value[:40],
)
def test_what_passes_a_limit_is_refused_at_once(volfilter, tmp_path, words, message):
    save_nifti(tmp_path / "in.nii", voxels())
    (tmp_path / "in.raw").write_bytes(b"1234")
    (tmp_path / "deep.zarr").mkdir()
    (tmp_path / "deep.zarr/zarr.json").write_text('{"attributes": ' + "[" * 5_000_000 + "]" * 5_000_000 + "}")
    status = 1 if words.startswith("deep") else 2
    no_driver = {"OCL_ICD_VENDORS": str(tmp_path / "none"), "OCL_ICD_FILENAMES": ""}
    assert (
        message
        in volfilter(*words.split(), "-o", "out.nii", status=status, env=no_driver, preexec_fn=capped).stderr
    )
