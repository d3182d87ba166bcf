import json
from dataclasses import replace

import numpy as np
import pytest

from study.samples import GRID, save, two_lesions
from tsshapeseg import InputError
from tsshapeseg.files import limits, points
from tsshapeseg.files.cases import Case, read_cases
from tsshapeseg.files.points import read_points

IMAGE = two_lesions()[0]
POINTS = np.array([(14.5, 14, 9), (40, 32.25, 10)])
LPS = GRID.to_lps(POINTS)
RAS = LPS * (-1, -1, 1)


def lines(form, rows):
    return "".join(form.format(*row) + "\n" for row in rows)


def markups(system, rows, **more):
    placed = [{"position": list(row)} for row in rows] + [{"position": "", "positionStatus": "undefined"}]
    return json.dumps({"markups": [{"type": "Fiducial", "coordinateSystem": system, "controlPoints": placed} | more]})


def fcsv(system, rows):
    columns = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
    header = f"# Markups fiducial file version = 5.6\n# CoordinateSystem = {system}\n# columns = {columns}\n"
    return header + lines('1,{},{},{},0,0,0,1,1,1,0,"F, 1",,,2,0', rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", "i,j,k\n14.5,14,9\n40,32.25,10"),
        ("excel.csv", "\ufeffsep=;\r\nI;J;K;\r\n14,5;14;9;\r\n;;;\r\n40;32,25;10;\r\n"),
        ("typed.txt", 'Reader 2, first visit\n\n k , "j", i, Notes\n9, 14, 14.5, "left, deep"\n# sure\n10,32.25,4e1\n'),
        ("tabs.tsv", "R (mm)\tA (mm)\tS (mm)\n" + lines("{}\t{}\t{}", RAS)),
        ("slicer.csv", "label,l,p,s,defined\n" + lines("F,{},{},{},1", LPS) + "F-3,,,,0\n"),
        ("both.csv", "i,j,k,l,p,s\n" + lines("{},{},{},{},{},{}", np.hstack([POINTS, LPS]))),
        ("lps.mrk.json", markups("LPS", LPS)),
        ("ras.mrk.json", markups("RAS", RAS * 1000, coordinateUnits="um")),
        ("new.fcsv", fcsv("LPS", LPS)),
        ("old.fcsv", fcsv("0", RAS)),
    ],
)
def test_points_are_the_same_however_they_are_saved(tmp_path, name, text):
    clicks = read_points(save(tmp_path / name, text), IMAGE)
    np.testing.assert_allclose([click.point[:3] for click in clicks], POINTS, atol=1e-6)


def test_a_point_has_a_segment_a_plane_a_location_and_corrections(tmp_path):
    text = "id,i,j,k,segment,plane,corrects,location\n,14,18,12,,,a\na,14,14,9,Left,Sagittal,,deep\nb,40,32,10\n"
    first, second = read_points(save(tmp_path / "p.csv", text), IMAGE, "coronal")
    assert (first.segment, first.axis, first.through, first.location) == ("Left", 0, ((14, 18, 12, 0),), "deep")
    assert (second.segment, second.axis, second.through, second.source) == ("Lesions", 1, (), "Line 4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "No header line"),
        ("x,y,z\n1,2,3", "i,j,k or r,a,s or l,p,s"),
        ("i,j,k\n", "no points"),
        ("i,j,k\n1,2,3\n1,2,300", r"Line 3: The point \(1, 2, 300\) is outside"),
        ("i,j,k\n1,,3", "Line 2: j must be a number"),
        ("i,j,k\n1,nan,3", "j must be a number"),
        ("i,j,k\n1,5,2,3", "more cells than the header"),
        ('i,j,k\n"1,234",2,3', "decimal point"),
        ("i,j,k,i\n1,2,3,4", "twice"),
        ("i,j,k,segmnet\n1,2,3,a", "Is it segment"),
        ("i,j,k,plane\n1,2,3,oblique", "axial, coronal or sagittal"),
        ("i,j,k,t\n1,2,3,1", "outside"),
        ("i,j,k,r,a,s\n1,2,3,1,2,3", "disagree"),
        ("i,j,k,id,corrects\n1,2,3,a\n2,2,3,,b", "0 points have that id"),
        ("i,j,k,id,corrects\n1,2,3,a\n2,2,4,,a", "must lie on the slice"),
        ('i,j,k,segment\n1,2,3,"a\n4,5,6,b', "quote left open"),
    ],
)
def test_bad_points_are_refused_with_file_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"p\.csv: .*{cause}"):
        read_points(save(tmp_path / "p.csv", text), IMAGE)


def test_other_refusals(tmp_path, monkeypatch):
    path = save(tmp_path / "p.csv", "i,j,k\n" + "1,2,3\n" * 3)
    with pytest.raises(InputError, match="column t"):
        read_points(path, replace(IMAGE, voxels=np.stack([IMAGE.voxels] * 2)))
    with pytest.raises(InputError, match="holds a Line"):
        read_points(save(tmp_path / "p.mrk.json", markups("LPS", LPS, type="Line")), IMAGE)
    monkeypatch.setattr(points, "MAX_POINTS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read_points(path, IMAGE)
    path.write_text("i,j,k\n1,2,3", "utf-16")
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_points(path, IMAGE)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 5)
    with pytest.raises(InputError, match="limit for a list"):
        read_points(path, IMAGE)


def test_a_case_list_is_relative_to_itself(tmp_path):
    text = "Cohort A\nCase ID;Image path;Points;Mask;Earlier;Age\n007;a\\t.nii;a\\p.csv;;;41\n;;;b/м.nii;007;42\n"
    assert read_cases(save(tmp_path / "cases.csv", text)) == [
        Case("007", tmp_path / "a/t.nii", tmp_path / "a/p.csv"),
        Case("case-2", mask=tmp_path / "b/м.nii", earlier="007"),
    ]


@pytest.mark.parametrize("name", ["../up", "a/b", "a\\b", "..", "NUL", "cohort.csv", "C:", "x" * 300, "病" * 100])
def test_a_case_name_becomes_one_ordinary_folder(tmp_path, name):
    (folder := tmp_path / Case(name).folder).mkdir()
    assert folder.resolve().parent == tmp_path
    assert folder.name != name


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "no cases"),
        ("a,m\nA,m", "lines 2 and 3 would share the folder"),
        ("a,m,b", "earlier must name another case"),
        ("a,m,b\nb,m,a", "circle"),
        ("a,m\nb,m,a,m", "twice"),
    ],
)
def test_a_bad_case_list_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_cases(save(tmp_path / "cases.csv", "case,mask,earlier,earlier_mask\n" + rows))
