import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from study.samples import contents, rows_of

ROOT = Path(__file__).parents[2]


def call(*command, **keywords):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300, **keywords).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_demo_and_segment(tmp_path, source):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT / "TSShapeSeg", project / "TSShapeSeg", ignore=shutil.ignore_patterns("__py*", "*.egg-info"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, project)
    pip, offline = (sys.executable, "-m", "pip", "--quiet"), ("--no-deps", "--no-index", "--no-build-isolation")
    if source == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, project)
        package = next(tmp_path.glob("*.whl"))
    else:
        for step in "init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test":
            call("git", *step.split(), cwd=project)
        package = f"git+{project.as_uri()}"
    call(*pip, "install", *offline, "--target", site, package)
    shutil.rmtree(project)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(sys.executable, "-c", "import tsshapeseg; print(tsshapeseg.__file__)", **elsewhere)
    printed = call(site / "bin/tsshapeseg", "demo", **elsewhere)
    (agreement,) = rows_of(tmp_path / "demo/agreement.csv")
    assert float(agreement["dice"]) > 0.8
    assert all(f"{float(agreement[column]):.3f}" in printed for column in ("load_ml", "reference_load_ml"))
    line = "segment demo/phantom.nii.gz --points demo/points.csv --preset ms-lesion --out again"
    call(site / "bin/tsshapeseg", *line.split(), **elsewhere)
    assert contents(tmp_path / "again")["lesions.seg.nrrd"] == contents(tmp_path / "demo")["lesions.seg.nrrd"]
