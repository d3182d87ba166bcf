import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import pytest
import SimpleITK as sitk

from study.samples import COMMAND, ENVIRONMENT, contents, rows_of, run, save, two_lesions
from tsshapeseg import Cancelled, InputError, Settings, measure_lesions
from tsshapeseg.cli.workers import Workers
from tsshapeseg.study import Options, run_batch

ALIGNED = Options(aligned=True)
CASES = """case,image,points,mask,reference,earlier
second,b.nii.gz,p.csv,,b-mask.nii.gz,first
first,a.nii.gz,p.csv,,,
=drawn,,,a-mask.nii.gz,,
"""


@pytest.fixture
def cases(tmp_path):
    for name, radii in {"a": (4.2, 4.2), "b": (4.2, 6.5)}.items():
        image, mask = two_lesions(radii)
        save(tmp_path / f"{name}.nii.gz", image)
        save(tmp_path / f"{name}-mask.nii.gz", mask)
    save(tmp_path / "p.csv", "i,j,k,location\n14,14,9,deep\n40,32,10,\n")
    return save(tmp_path / "cases.csv", CASES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def redone(cases, out, options=ALIGNED, **keywords):
    outcomes = []
    result = run_batch(cases, out, options, on_case=lambda outcome, *_: outcomes.append(outcome), **keywords)
    assert not result.failed
    return sorted(outcome.row["case"] for outcome in outcomes if not outcome.resumed)


def test_the_cohort_table_has_each_case_in_order(cases, out):
    run_batch(cases, out, ALIGNED)
    second, first, drawn = rows_of(out / "cohort.csv")
    assert (second["case"], second["grown"], second["stable"], second["found"]) == ("second", "1", "1", "2")
    assert second["earlier_load_ml"] == first["load_ml"]
    assert 0 < float(first["location_ml: deep"]) < float(first["load_ml"])
    assert float(first["load_ml"]) == pytest.approx(measure_lesions(out / "first/lesions.seg.nrrd").load_ml)
    assert (drawn["case"], drawn["count"], drawn["connectivity"]) == ("'=drawn", "2", "26")


def test_a_bad_case_stops_only_its_later_visits(cases, out):
    (cases.parent / "a.nii.gz").write_bytes(b"")
    save(cases, CASES + "empty,a.nii.gz\nboth,b.nii.gz,p.csv,b-mask.nii.gz\n")
    result = run("batch", cases, "--out", out, "--jobs", 1)
    assert result.returncode == 1
    errors = [row["error"] for row in rows_of(out / "cohort.csv")]
    for error, cause in zip(errors, ["earlier visit, first, failed", "a.nii.gz", "", "neither", "both"], strict=True):
        assert cause in error and bool(error) == bool(cause) and error in result.stderr
    assert sorted(path.name for path in out.iterdir() if path.is_dir()) == ["=drawn"]


def test_only_what_has_changed_is_done_again(cases, out):
    assert len(redone(cases, out)) == 3
    before = contents(out)
    assert redone(cases, out) == []
    (out / "=drawn/report.html").unlink()
    (out / "second/.batch.json").write_text("{")
    assert redone(cases, out) == ["=drawn", "second"]
    assert contents(out) == before
    save(cases.parent / "a.nii.gz", two_lesions((4.2, 5))[0])
    assert redone(cases, out) == ["first", "second"]
    save(cases, CASES.replace(",first\n", ",\n"))
    assert redone(cases, out) == ["second"]
    assert not (out / "second/changes.csv").exists()
    assert len(redone(cases, out, Options(aligned=True, settings=Settings(connectivity=6)))) == 3


def test_changed_voxels_behind_an_unchanged_header_are_noticed(tmp_path, out):
    cases = save(tmp_path / "cases.csv", "case,mask\na,m.mhd\n")
    for radii in (3, 3), (4, 4):
        sitk.WriteImage(two_lesions(radii)[1].to_sitk(), tmp_path / "m.mhd")
        assert redone(cases, out) == ["a"]


def test_other_peoples_files_are_never_lost(cases, out):
    save(out / "=drawn/lesions.csv", "mine")
    assert "exists already" in run_batch(cases, out, ALIGNED).failed[0]["error"]
    assert (out / "=drawn/lesions.csv").read_text() == "mine"
    assert len(redone(cases, out, overwrite=True)) == 3
    before = contents(out)
    save(out / "first/lesions.seg.nrrd", "edited")
    save(out / "cohort.csv", "annotated")
    assert [path.read_text() for path in run_batch(cases, out, ALIGNED).set_aside] == ["edited", "annotated"]
    assert before.items() < contents(out).items()
    save(cases, "case,mask\nfirst,out/first/lesions.nii.gz\n")
    assert "is an input" in run_batch(cases, out, overwrite=True).failed[0]["error"]
    with pytest.raises(InputError, match="exists already"):
        run_batch(cases, save(out.with_name("other") / "cohort.csv", "mine").parent)


def test_every_executor_writes_the_same_files(cases, out):
    from distributed import LocalCluster

    run_batch(cases, out / "serial", ALIGNED)
    with ThreadPoolExecutor(3) as threads:
        run_batch(cases, out / "threads", ALIGNED, executor=threads)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 2, "threads_per_worker": 1}
    with LocalCluster(**local, env={"PYTHONPATH": ENVIRONMENT["PYTHONPATH"]}) as cluster:
        result = run("batch", cases, "--out", out / "dask", "--aligned", "--dask", cluster.scheduler_address)
    assert result.returncode == 0, result.stderr
    assert contents(out / "serial") == contents(out / "threads") == contents(out / "dask")


def test_killed_and_resumed_it_writes_the_same_files(cases, out):
    save(cases, CASES + "".join(f"more {number},b.nii.gz,p.csv\n" for number in range(5)))
    arguments = ["batch", str(cases), "--aligned", "--jobs", "2", "--out", str(out / "killed")]
    with subprocess.Popen([*COMMAND, *arguments], env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        assert [process.stderr.readline()[:3] for _ in range(3)] == ["[1/", "[2/", "[3/"]
        process.kill()
        process.stderr.read()  # it ends only when the workers have gone too
    assert not (out / "killed/cohort.csv").exists()
    save(out / "killed/more 4/.partial-left/report.html", "half")
    assert 3 <= run(*arguments).stderr.count("done before") < 8
    run_batch(cases, out / "whole", ALIGNED)
    assert contents(out / "killed") == contents(out / "whole")


def test_it_can_be_cancelled(cases, out):
    def progress(done):
        if done > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(cases, out, ALIGNED, progress=progress)
    assert redone(cases, out) == ["=drawn", "second"]


def test_a_worker_that_dies_fails_only_its_own_job():
    with Workers(1) as workers:
        dying, next_job = workers.submit(os._exit, 1), workers.submit(abs, -3)
        assert isinstance(dying.exception(), BrokenProcessPool)
        assert next_job.result() == 3


def test_an_executor_that_takes_no_work_fails_the_cases(cases, out):
    (threads := ThreadPoolExecutor(1)).shutdown()
    assert len(run_batch(cases, out, executor=threads).failed) == 3
