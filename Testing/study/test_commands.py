import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from study.samples import ENVIRONMENT, GRID, contents, rows_of, run, save, save_series, two_lesions
from tsshapeseg import Region
from tsshapeseg.cli import main
from tsshapeseg.files import as_segmentation, read_volume
from tsshapeseg.presets import load_preset

IMAGE, MASK = two_lesions()
SEGMENT = "segment scan.nii.gz --points p.csv --out out"


@pytest.fixture(autouse=True)
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line among some files, checks its status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    save(Path("scan.nii.gz"), IMAGE)
    save(Path("mask.nii.gz"), MASK)
    save(Path("p.csv"), "i,j,k,segment\n14,14,9,病变\n40,32,10,病变\n")

    def command(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return command


def test_segment_writes_one_result_in_each_format_on_the_scans_grid(command):
    command(f"{SEGMENT} --reference mask.nii.gz --earlier-mask mask.nii.gz")
    (segment,) = as_segmentation("out/lesions.seg.nrrd").segments
    assert segment.name == "病变"
    for name in "out/lesions.seg.nrrd", "out/lesions.nii.gz":
        assert segment.region.dice(Region.of(sitk.GetArrayFromImage(sitk.ReadImage(name)))) == 1
        np.testing.assert_allclose(read_volume(name).grid.ijk_to_lps, GRID.ijk_to_lps, atol=1e-5)
    assert float(rows_of(Path("out/agreement.csv"))[0]["dice"]) > 0.8
    assert rows_of(command("measure out/lesions.seg.nrrd --image scan.nii.gz").out) == rows_of(Path("out/lesions.csv"))


def test_nothing_is_replaced_unasked_and_nothing_stale_is_left(command):
    command(f"{SEGMENT} --reference mask.nii.gz")
    before = contents(Path("out"))
    assert "--overwrite" in command(SEGMENT, 2).err
    assert "is an input" in command(f"{SEGMENT} --overwrite --reference out/lesions.nii.gz", 2).err
    assert contents(Path("out")) == before
    command("measure out/lesions.seg.nrrd --out out --overwrite")
    assert set(before) - set(contents(Path("out"))) == {"agreement.csv", "matches.csv"}


def test_measure_takes_its_settings_and_states_them(command):
    printed = command("measure mask.nii.gz --table totals --min-volume-mm3 600 --connectivity 6")
    total = rows_of(printed.out)[0]
    assert (total["count"], total["min_volume_mm3"], total["connectivity"]) == ("1", "600", "6")
    assert "1 lesion, " in printed.err


def test_compare_and_evaluate_print_their_tables(command):
    save(Path("later.nii.gz"), two_lesions((4.2, 7))[1])
    assert [row["status"] for row in rows_of(command("compare mask.nii.gz later.nii.gz").out)] == ["grown", "stable"]
    (row,) = rows_of(command("evaluate mask.nii.gz later.nii.gz").out)
    assert float(row["dice"]) == pytest.approx(2 / (1 + float(row["reference_load_ml"]) / float(row["load_ml"])))


def test_a_cine_has_a_mask_and_a_load_for_each_frame(command):
    save(Path("cine.nii.gz"), replace(IMAGE, voxels=np.stack([IMAGE.voxels] * 2)))
    save(Path("t.csv"), "i,j,k,t\n14,14,9,1\n")
    assert "in frame 1" in command("segment cine.nii.gz --points t.csv --out out --no-propagate").err
    assert [row["count"] for row in rows_of(Path("out/totals.csv")) if row["by"] == "all"] == ["0", "1"]
    assert [row["frame"] for row in rows_of(command("measure out/lesions.nii.gz --image cine.nii.gz").out)] == ["1"]
    assert "--frame" in command("measure out/lesions.seg.nrrd --image cine.nii.gz", 2).err
    assert len(rows_of(command("measure out/lesions-frame-001.seg.nrrd --image cine.nii.gz --frame 1").out)) == 1


def test_the_patient_is_named_only_when_asked(command):
    save_series(Path("Secret"), IMAGE)
    command("segment Secret --points p.csv --out out")
    command("measure mask.nii.gz --image Secret --out named --identify")
    for text in b"Secret", b"778899", b"20190304":
        assert text in Path("named/report.html").read_bytes()
        assert not any(text in data for data in contents(Path("out")).values())


def test_what_segment_drew_replays_on_its_own_scan_only(command):
    save(Path("p.csv"), "id,i,j,k,plane,corrects\na,14.123,14,9\n,17,14,9,,a\nb,40,32,10,coronal\n")
    command(f"{SEGMENT} --generosity 0.5")
    assert "same" in command("replay out/lesions.seg.nrrd --image scan.nii.gz --out again.seg.nrrd").out
    assert as_segmentation("again.seg.nrrd").union.dice(as_segmentation("out/lesions.seg.nrrd").union) == 1
    save(Path("other.nii.gz"), two_lesions(seed=1)[0])
    assert "another scan" in command("replay out/lesions.seg.nrrd --image other.nii.gz", 2).err


def test_the_settings_page_is_current():
    root = Path(__file__).parents[2]
    expected = runpy.run_path(root / "scripts/settings_page.py")["page"]()
    assert (root / "docs/settings.md").read_text("utf-8") == expected, "Run: python scripts/settings_page.py"


def test_train_writes_a_preset_that_segment_takes(command):
    for number in range(2):
        image, mask = two_lesions((7, 8.5), number)
        save(Path(f"data/{number}/image.nii.gz"), image)
        save(Path(f"data/{number}/mask.nii.gz"), mask)
    command("train data --out lab.npz --steps 3")
    assert load_preset("lab.npz").name == "lab"
    assert "Preset lab" in Path("lab.html").read_text("utf-8")
    command(f"{SEGMENT} --preset lab.npz --no-propagate")
    assert rows_of(Path("out/lesions.csv"))[0]["preset"] == "lab"
    assert "exists already" in command("train data --out lab.npz", 2).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("measure gone.nii", "gone.nii: No such file"),
        ("measure scan.nii.gz", "scan.nii.gz: It holds"),
        ("measure mask.nii.gz --connectivity 8", "one of 6, 18, 26"),
        ("measure mask.nii.gz --min-volume-mm3 nan", "number from 0"),
        ("measure mask.nii.gz --segment Tumour", "no segment 'Tumour'"),
        ("measure mask.nii.gz --frame 3", "frame"),
        ("measure mask.nii.gz --out p.csv", "p.csv"),
        (f"{SEGMENT} --preset ms", "no preset 'ms'"),
        (f"{SEGMENT} --contrast gone.nii", "gone.nii"),
        (f"{SEGMENT} --reference scan.nii.gz", "scan.nii.gz"),
        (f"{SEGMENT} --earlier-image scan.nii.gz", "earlier mask"),
        ("compare mask.nii.gz mask.nii.gz --earlier-image scan.nii.gz", "both visits' scans"),
        ("segment . --points p.csv --out out", "no DICOM images"),
        ("segment scan.nii.gz --points scan.nii.gz --out out", "not UTF-8 text"),
        ("batch p.csv --out out", "No header line"),
        ("replay mask.nii.gz --image scan.nii.gz", "log"),
        ("train . --out out/a.npz", "no cases"),
        ("train . --out a.pkl", "must end in .npz"),
        ("train . --shipped --out out", "no masks"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(command, line, cause):
    before = contents(Path())
    printed = command(line, 2)
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert contents(Path()) == before


def test_a_write_that_fails_midway_leaves_the_earlier_results(command):
    resource = pytest.importorskip("resource")
    command(f"{SEGMENT} --no-propagate")
    before = contents(Path("out"))
    result = run(
        *SEGMENT.split(), "--overwrite", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000,) * 2)
    )
    assert (result.returncode, result.stderr) == (
        2,
        "tsshapeseg segment: error: Cannot write to out: File too large.\n",
    )
    assert contents(Path("out")) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_reported():
    with Path("/dev/full").open("w") as full:
        result = run("measure", "mask.nii.gz", stdout=full)
    assert result.returncode == 2
    assert result.stderr.endswith("No space left on device.\n")


@pytest.mark.parametrize("name", ["demo", "segment", "measure", "compare", "evaluate", "batch", "replay", "train"])
def test_each_command_has_help(capsys, name):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert "--out" in capsys.readouterr().out


def test_help_does_not_wait_for_numpy():
    code = "import sys; from tsshapeseg.cli import build_parser; build_parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT, text=True) == "False\n"
