"""The names of labels, from the files that programs and people write, into each kind of table."""

import csv
import io
import json

import nrrd
import numpy as np
import pytest
from test_shape import save, table

NAMES = ["Liver", "Left lung", "Großhirn", ""]
FILES = {
    "freesurfer": "#No. Label Name:  R G B A\n\n0 Unknown 0 0 0 0\n1\tLiver   70 130 180 0\n"
    "2  Left lung\t245 245 245 0 # new\n3 Großhirn 1 2 3 0\n",
    "snap": '# ITK-SnAP Label Description File\n    0  0 0 0  0 0 0  "Clear Label"\n'
    '    1  255 0 0  1 1 1  "Liver"\n    2  0 255 0  0.5 1 1  "Left lung"\n    3  0 0 9  1 1 0  "Großhirn"\n',
    "bids": "index\tname\tcolor\n1\tLiver\t#ff0000\n2\tLeft lung\tn/a\n3\tGroßhirn\t#00ff00\n4\tn/a\tn/a\n",
    "csv": ',Name,Label ID\n0,Liver,1.0\n1,"Left lung",2.0\n2,Großhirn,3.0\n',
    "excel": "sep=;\nMeine Organe;\n;\nNummer;Bezeichnung\n1;Liver\n2;Left lung\n3;Großhirn\n;\n",
    "colours first": "color,name,index\n#ff0000,Liver,1\n#00ff00,Left lung,2\n#0000ff,Großhirn,3\n",
    "atlas": "parent_id,structure_id,acronym,structure_name\n"
    "9,1,LV,Liver\n9,2,LL,Left lung\n8,3,GH,Großhirn\n",
    "one column of numbers": "Kürzel;Wert;Name\nLV;1;Liver\nLL;2;Left lung\nGH;3;Großhirn\n",
    "names first": "Liver,1\nLeft lung, 2\nGroßhirn,3",
    "nnunet 2": '{"name": "A", "labels": {"Liver": 1, "Left lung": [2], "Großhirn": "3", "all": [1, 2, 4]}}',
    "nnunet 1": '{"labels": {"0": "background", "1": "Liver", "2": "Left lung", "3": "Großhirn"}}',
    "objects": json.dumps([{"id": i + 1, "name": name} for i, name in enumerate(NAMES)]),
    "lines": "label name\n1 Liver\n 2\tLeft lung \n\n3 Großhirn\n",
    "colons": '1: Liver\n2 = "Left lung"\n3: Großhirn\n',
}


@pytest.fixture
def names_in(volfilter, tmp_path):
    save(tmp_path / "in.nii", np.arange(5, dtype=np.uint16).reshape(5, 1, 1))

    def read(content):
        (tmp_path / "names").write_bytes(content)
        return [row["name"] for row in table(volfilter, "in.nii", "label-stats", "--names", "names")]

    return read


@pytest.mark.parametrize("form", FILES)
def test_each_form_is_read(names_in, form):
    assert names_in(FILES[form].encode()) == NAMES


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_any_system_may_have_saved_it(names_in, encoding, end):
    assert names_in(FILES["bids"].replace("\n", end).encode(encoding)) == NAMES


def test_a_name_in_a_line_keeps_its_commas_and_numbers(names_in):
    assert names_in(b"1 Area 4, 6\n2 Rib 12\n3 C1;C2\n") == ["Area 4, 6", "Rib 12", "C1;C2", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "names no label"),
        ("1 Liver\n1 Lung\n", "both 'Liver' and 'Lung'"),
        ("1 Liver\n2.5 Lung\n3 Rib\n", "line 2"),
        ("label,name\n1,Lung, left\n", "too many columns"),
        ('label,name\n1,"Lung\n2,Rib\n', "quote"),
        ("a,b,c\n1,LV,Liver\n", "head them 'label' and 'name'"),
        ("1,LV,Liver\n", "add a first line"),
        ("index,color\n1,#ff0000\n", "no name"),
        ("index,label,name\n0,1,Liver\n", "either 'index' or 'label'"),
        ('{"labels": {"Liver": 1', "JSON"),
        ('["Liver", "Lung"]', "needs a 'label'"),
        ("1 Liver\0", "UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused(volfilter, tmp_path, content, message):
    save(tmp_path / "in.nii", np.ones((2, 2, 2), np.uint16))
    (tmp_path / "names").write_text(content)
    assert message in volfilter("in.nii", "label-stats", "--names", "names", status=1).stderr


def test_a_name_stays_text_in_every_kind_of_table(volfilter, tmp_path):
    names = ['Lung, "left"', "two\r\nlines", "=1+1", "\x1b[2J\x9b\\é", " @x"] * 30
    save(tmp_path / "in.nii", np.arange(1, len(names) + 1, dtype=np.uint16).reshape(-1, 1, 1))
    (tmp_path / "names.json").write_text(json.dumps(dict(enumerate(names, 1))))
    words = ["in.nii", "label-stats", "--names", "names.json"]
    assert [row["name"] for row in table(volfilter, *words, "--csv", "out.csv")] == names
    written = (tmp_path / "out.csv").read_bytes()
    assert volfilter(*words, "--csv", "-", text=False).stdout == written
    rows = list(csv.DictReader(io.StringIO(written.decode(), newline="")))
    assert [row["name"] for row in rows] == [
        ("'" if name in ("=1+1", " @x") else "") + name for name in names
    ]
    lines = volfilter(*words, text=False).stdout.decode().splitlines()
    assert len(lines) == 1 + len(names) and len({len(line) for line in lines}) == 1
    assert all(line.isprintable() for line in lines)
    assert "--force" in volfilter(*words, "--csv", "names.json", status=2).stderr


def test_a_volumes_own_names_come_with_any_new_option(volfilter, tmp_path):
    header = {"Segment0_Name": "Liver", "Segment0_LabelValue": "2", "Segment0_Layer": "0", "Segment0_ID": "a"}
    nrrd.write(str(tmp_path / "in.seg.nrrd"), np.full((2, 2, 2), 2, np.uint8), header)
    assert "name" not in table(volfilter, "in.seg.nrrd", "label-stats")[0]
    for option in ("--shape", "--names=own"):
        assert table(volfilter, "in.seg.nrrd", "label-stats", option)[0]["name"] == "Liver"
