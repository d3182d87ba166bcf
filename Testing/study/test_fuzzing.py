"""Each parser, given a damaged copy of a good file, gives a result or an `InputError`."""

import contextlib
import csv
import gzip
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.samples import quick, save, save_enhanced, save_series, tilted
from tsshapeseg import InputError, Region, Volume, measure_lesions
from tsshapeseg.files import Segment, Segmentation, as_segmentation, limits, read_volume
from tsshapeseg.files.cases import read_cases
from tsshapeseg.files.nifti import nifti_bytes
from tsshapeseg.files.points import read_points
from tsshapeseg.files.slicer_nrrd import seg_nrrd_bytes
from tsshapeseg.files.tables import FORMULA_STARTS, csv_text
from tsshapeseg.measure import STATE_TAG, LesionIndex
from tsshapeseg.study.ledger import RECORD, Record, publish

GRID = tilted((3, 4, 5))
MASK = Volume((np.arange(60).reshape(GRID.shape) % 7 < 2).astype(np.int16), GRID)
STATE = '{"version":1,"next":3,"lesions":[[1,-20,15,40,"deep",1],[2,-19,15,40,"",1]]}'
TOKENS = [
    *(bytes([byte]) for byte in b',;\t\n\r"#-.e0 9[]{}:\\\0\xff\x7f\x80'),
    b"1e99",
    b"NaN",
    b"null",
    "٣é".encode(),
]
edits = st.lists(
    st.tuples(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from(TOKENS) | st.binary(max_size=4)), max_size=4
)
LISTS = {
    "p.csv": "id,i,j,k,t,plane,segment,corrects\na,1,2,1,0,axial,A,\n,2.5,2,1,,,,a\n",
    "p.fcsv": "# CoordinateSystem = LPS\n# columns = id,x,y,z\n1,-20,15,40,0,0,0,1,1,1,0,F,,,2,0\n",
    "p.json": json.dumps({"markups": [{"coordinateUnits": "mm", "controlPoints": [{"position": [-20, 15, 40]}]}]}),
}


def damaged(data, changes, *, in_place=False, within=None):
    data = bytearray(data)
    for at, length, text in changes:
        at %= within or len(data)
        data[at : at + (len(text) if in_place else length)] = text
    return bytes(data)


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VOXELS", 10**6)


@quick
@given(st.sampled_from(sorted(LISTS)), edits)
def test_points(tmp_path, name, changes):
    (path := tmp_path / name).write_bytes(damaged(LISTS[name].encode(), changes))
    with contextlib.suppress(*[InputError] * bool(changes)):
        for click in read_points(path, MASK):
            assert np.all(np.abs(np.subtract(click.point[:3], (2, 1.5, 1))) <= (2.5, 2, 1.5))


@quick
@given(edits)
def test_case_lists(tmp_path, changes):
    (path := tmp_path / "c.csv").write_bytes(damaged(b"case,mask,earlier\na,~/m.nii,\nb,n.nii,a\n", changes))
    with contextlib.suppress(*[InputError] * bool(changes)):
        assert all((tmp_path / case.folder).resolve().parent == tmp_path for case in read_cases(path))


@quick
@given(edits)
def test_nifti_headers(tmp_path, changes):
    whole = gzip.decompress(nifti_bytes(MASK))
    (path := tmp_path / "m.nii").write_bytes(damaged(whole, changes, in_place=True, within=348))
    with contextlib.suppress(*[InputError] * bool(changes)):
        assert np.isfinite(measure_lesions(path).load_ml)


@quick
@given(edits)
def test_segment_headers(tmp_path, changes):
    segments = Segment("a", Region.of(MASK.voxels), tags={STATE_TAG: STATE}), Segment("b", Region.of(MASK.voxels))
    whole = seg_nrrd_bytes(Segmentation(GRID, segments))
    start = whole.index(b"Segment0")
    keys = damaged(whole[start:], changes, within=whole.index(b"\n\n") - start)
    (path := tmp_path / "s.seg.nrrd").write_bytes(whole[:start] + keys)
    with contextlib.suppress(*[InputError] * bool(changes)):
        assert measure_lesions(path).to_csv().encode()


@quick
@given(st.booleans(), edits)
def test_dicom_headers(tmp_path, enhanced, changes):
    if enhanced:
        path = save_enhanced(tmp_path / "enhanced" / "e.dcm", MASK, np.ones((1, 3)))
    else:
        path = save_series(tmp_path / "series", MASK) / "IM1"
    path.write_bytes(damaged(path.read_bytes(), changes, in_place=True))
    with contextlib.suppress(*[InputError] * bool(changes)):
        assert read_volume(path.parent).grid.voxel_mm3 > 0


@quick
@given(edits)
def test_lesion_marks(changes):
    index = LesionIndex(GRID)
    with contextlib.suppress(*[InputError] * bool(changes)):
        index.reset(Region.of(MASK.voxels), damaged(STATE.encode(), changes).decode(errors="replace"))
        assert sum(region.count for region in index.regions.values()) == MASK.voxels.sum()


@quick
@given(edits)
def test_a_damaged_batch_record_never_vouches_for_another_row(tmp_path, changes):
    (tmp_path / RECORD).unlink(missing_ok=True)
    publish(tmp_path, {"a.csv": b"1"}, "abc", {"load_ml": 1.25}, True)
    (tmp_path / RECORD).write_bytes(damaged((tmp_path / RECORD).read_bytes(), changes))
    with contextlib.suppress(*[InputError] * bool(changes)):
        record = Record.read(tmp_path)
        assert record.inputs != "abc" or (record.row == {"load_ml": 1.25} and record.is_intact(tmp_path))


names = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n\\|:=,"'), min_size=1, max_size=12)


@quick
@given(names.filter(lambda name: name == name.strip()))
def test_any_name_comes_back_from_a_segmentation_and_stays_text_in_csv(tmp_path, name):
    (path := tmp_path / "s.seg.nrrd").write_bytes(seg_nrrd_bytes(Segmentation(GRID, (Segment(name, Region.empty(3)),))))
    assert as_segmentation(path).segments[0].name == name
    ((cell,),) = list(csv.reader(io.StringIO(csv_text(["name"], [{"name": name}]))))[1:]
    assert cell in (name, f"'{name}")
    assert not cell.startswith(FORMULA_STARTS)


@quick
@given(st.lists(st.tuples(*[st.floats(0, 2)] * 3), min_size=1, max_size=4), st.sampled_from([",", ";", "\t"]))
def test_any_points_come_back(tmp_path, points, delimiter):
    lines = [delimiter.join(f"{x:.4f}".replace(".", ".,"[delimiter == ";"]) for x in point) for point in points]
    clicks = read_points(save(tmp_path / "p.csv", "\n".join([delimiter.join("ijk"), *lines])), MASK)
    np.testing.assert_allclose([click.point[:3] for click in clicks], points, atol=1e-4)
