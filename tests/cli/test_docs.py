"""What the documents show is what the repository holds."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT
from flat_support import assert_same, load_nibabel

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def squeezed(code):
    return " ".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_cpp_comes_from_the_examples(page):
    text = page.read_text()
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
        assert (page.parent / target).exists()
    files = [*(ROOT / "apps/examples").rglob("*.*"), *ROOT.glob("tests/[iv]tk/*")]
    examples = [squeezed(file.read_text()) for file in files]
    for code in re.findall(r"```(?:cpp|c|csharp|cmake)\n(.*?)```", text, re.DOTALL):
        assert any(squeezed(code) in example for example in examples), code


def test_the_phantom_is_what_its_program_makes(tmp_path):
    subprocess.run([Path(COMMAND).with_name("volfilter-phantom"), tmp_path / "new.nii.gz"], check=True)
    assert_same(load_nibabel(tmp_path / "new.nii.gz"), load_nibabel(ROOT / "data/phantom.nii.gz"))
