"""The man page and the completion, which both follow the steps' declarations."""

import json
import subprocess

import pytest
from conftest import COMMAND, ROOT


def test_the_man_page_has_every_step_and_option(volfilter):
    page = volfilter("list", "--man").stdout.replace("\\-", "-").replace("\\&", "")
    for step in json.loads(volfilter("list", "--json").stdout):
        section = page.split(f".TP\n\\fB{step['name']}", 1)[1]
        for parameter in step["parameters"]:
            assert (parameter["name"].upper() if parameter["positional"] else parameter["name"]) in section
    assert "\\fB-o, --output\\fR FILE\n" in page
    assert "\\fB--force\\fR \n" in page


def completed_by_bash(folder, line, pieces):
    """`pieces` are the words as bash cuts them."""
    script = """source "$1"; COMP_LINE=$3 COMP_POINT=${#3} COMP_WORDS=("${@:4}") COMP_CWORD=$(($# - 4))
                _volfilter "$2"; echo "${COMPREPLY[@]}" """
    completion = ROOT / "apps/volfilter/completion/volfilter.bash"
    words = ["bash", "-c", script, "bash", completion, COMMAND, f"volfilter {line}", "volfilter", *pieces]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("dev", "devices"),
        ("in", ""),  # a file begins so
        ("in.nii gau", "gaussian"),
        ("--memory 1GiB in.nii median 1vox GAUSSIAN 2mm --trun", "--truncate"),
        ("in.nii gaussian 2mm median 1vox --trun", ""),
        ("in.nii median 1vox --border m", "mirror"),
        ("in.nii median --path t", "texture"),
        ("in.nii cast u", "uint8 uint16 uint32 uint64"),
        ("in.nii threshold ot", "otsu"),
        ("in.nii add ", ""),
        ("in.nii median 1vox -o ", ""),
        ("in.nii rescale 0 1 --from 1% 99% gau", "gaussian"),
        ("help medi", "median"),
        ("info in.nii --j", "--json"),
    ],
)
def test_completion(tmp_path, line, offered):
    (tmp_path / "in.nii").touch()
    assert completed_by_bash(tmp_path, line, line.split(" ")) == offered.split()


def test_completion_joins_what_bash_cuts(tmp_path):
    pieces = ["--raw", "4x4x4", ":", "uint8", "dev"]
    assert completed_by_bash(tmp_path, "--raw 4x4x4:uint8 dev", pieces) == ["devices"]
