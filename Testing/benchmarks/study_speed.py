"""Times measuring, each command, and batches, on phantoms. Prints Markdown. Linux or macOS.

python Testing/benchmarks/study_speed.py            measuring beside SimpleITK, and every command
python Testing/benchmarks/study_speed.py --batch    200 cases on one and two cores, and killed and resumed
"""

import argparse
import filecmp
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = [sys.executable, "-m", "tsshapeseg"]
LARGE, TILES = (300, 512, 512), (5, 3, 4)  # 60 phantoms of 5 lesions each
LARGE_POINTS = 30
PEER = """
import sys, SimpleITK as sitk
shapes = sitk.LabelShapeStatisticsImageFilter()
shapes.ComputeFeretDiameterOn()
shapes.ComputePerimeterOff()
shapes.Execute(sitk.ConnectedComponent(sitk.ReadImage(sys.argv[1]), True))
"""


def apart(function, *arguments):
    """In a process of its own. This one must stay small, as a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def write_case(folder, seed=0, large=False, points=LARGE_POINTS):
    import numpy as np

    from tsshapeseg import Grid, Volume
    from tsshapeseg.files.nifti import nifti_bytes
    from tsshapeseg.training.phantom import phantom

    scan = phantom(seed)
    voxels, truth, clicks = scan.volume.voxels, scan.truth, scan.clicks
    if large:
        voxels, truth, clicks = np.zeros(LARGE, np.int16), np.zeros(LARGE, bool), []
        gains = np.random.default_rng(0).uniform(0.6, 1.4, TILES)  # so that the tiles register in only one way
        for tile in product(*map(range, TILES)):
            corner = np.multiply(tile, np.floor_divide(LARGE, TILES))
            box = tuple(map(slice, corner, corner + scan.truth.shape))
            voxels[box], truth[box] = scan.volume.voxels * gains[tile], scan.truth
            clicks += [click + corner[::-1] for click in scan.clicks]
    folder.mkdir(parents=True)
    for prefix, shift_mm in {"": 0, "later-": 3.4}.items():
        grid = Grid.of_spacing(voxels.shape)
        grid.ijk_to_lps[:3, 3] = shift_mm
        for name, array in {"image": voxels, "mask": truth}.items():
            (folder / f"{prefix}{name}.nii.gz").write_bytes(nifti_bytes(Volume(array, grid)))
    (folder / "points.csv").write_text("".join(f"{i},{j},{k}\n" for i, j, k in ["ijk", *clicks[:points]]))


def measuring(path):
    import SimpleITK as sitk

    from tsshapeseg import measure_lesions
    from tsshapeseg.files import read_volume
    from tsshapeseg.presets import load_preset

    mask, priors = read_volume(path).to_sitk(), load_preset("ms-lesion").priors

    def ours(**keywords):
        table = measure_lesions(mask, **keywords)
        return table.count, table.load_ml

    def peer(perimeter):
        shapes = sitk.LabelShapeStatisticsImageFilter()
        shapes.ComputeFeretDiameterOn()
        shapes.SetComputePerimeter(perimeter)
        shapes.Execute(sitk.ConnectedComponent(mask, True))
        return shapes.GetNumberOfLabels(), sum(map(shapes.GetPhysicalSize, shapes.GetLabels())) / 1000

    tools = {
        "measure_lesions": ours,
        "measure_lesions, with typicality": lambda: ours(priors=priors),
        "SimpleITK, with perimeters off": lambda: peer(False),
        f"SimpleITK, {sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()} threads": lambda: peer(True),
    }
    times, results = {name: [] for name in tools}, {}
    for _, (name, tool) in product(range(3), tools.items()):
        start = time.perf_counter()
        results[name] = tool()
        times[name].append(time.perf_counter() - start)
    return [(name, min(times[name]), *results[name]) for name in tools]


def timed(arguments, folder, command=COMMAND):
    """Seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, *arguments.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    with process:
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed:\n{messages}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def commands(scratch):
    small, large = scratch / "small", scratch / "large"
    apart(write_case, small)
    apart(write_case, large, 0, True)
    rows = apart(measuring, large / "mask.nii.gz")
    print("| 512 x 512 x 300, best of 3 | Time (s) | Of SimpleITK's | Lesions | Load (mL) |\n|---|--:|--:|--:|--:|")
    for name, seconds, count, load in rows:
        print(f"| {name} | {seconds:.2f} | {seconds / rows[-1][1]:.2f} | {count} | {load:.3f} |")
    lines = {
        "--help": "--help",
        "demo": "demo",
        f"segment (5 and {LARGE_POINTS} points)": "segment image.nii.gz --points points.csv --preset ms-lesion --out a",
        "replay": "replay a/lesions.seg.nrrd --image image.nii.gz",
        "measure": "measure mask.nii.gz",
        "the same in a SimpleITK script": "mask.nii.gz",
        "measure, with scan and report": "measure mask.nii.gz --image image.nii.gz --out b",
        "evaluate": "evaluate a/lesions.seg.nrrd mask.nii.gz",
        "compare, aligned": "compare mask.nii.gz later-mask.nii.gz --aligned",
        "compare, with registration": "compare mask.nii.gz later-mask.nii.gz --earlier-image image.nii.gz "
        "--later-image later-image.nii.gz",
    }
    print("\n| Command, with start-up | 128 x 150 x 48, 5 lesions | 512 x 512 x 300, 300 lesions |\n|---|--:|--:|")
    for name, line in lines.items():
        command = [sys.executable, "-c", PEER] if "SimpleITK" in name else COMMAND
        folders = [small] if name in ("--help", "demo") else [small, large]
        cells = ["{:.2f} s, {:.0f} MB".format(*timed(line, folder, command)) for folder in folders]
        print(f"| {name} | {cells[0]} | {''.join(cells[1:])} |", flush=True)
    for seed in range(2):
        apart(write_case, scratch / "data" / str(seed), seed)
    print(
        "| train, 2 scans, 30 steps | {:.2f} s, {:.0f} MB | |".format(
            *timed("train data --out a.npz --steps 30", scratch)
        )
    )


def batches(scratch, count):
    for seed in range(4):
        apart(write_case, scratch / str(seed), seed, False, 2)
    for size in count, count // 10:
        rows = (f"{number},{number % 4}/image.nii.gz,{number % 4}/points.csv\n" for number in range(size))
        (scratch / f"{size}.csv").write_text("case,image,points\n" + "".join(rows))

    def line(size, jobs, out):
        return f"batch {size}.csv --preset ms-lesion --jobs {jobs} --out {out}"

    runs = {
        f"{count} cases, 1 core": timed(line(count, 1, "one"), scratch),
        f"{count} cases, 2 cores": timed(line(count, 2, "two"), scratch),
        f"{count // 10} cases, 2 cores": timed(line(count // 10, 2, "few"), scratch),
        f"{count} cases, all done before": timed(line(count, 2, "two"), scratch),
    }
    with subprocess.Popen(
        [*COMMAND, *line(count, 2, "killed").split()], cwd=scratch, stderr=subprocess.PIPE
    ) as process:
        for _ in range(count // 2):
            process.stderr.readline()
        process.kill()
        process.stderr.read()
    runs["resumed after a kill half-way"] = timed(line(count, 2, "killed"), scratch)
    one_core = next(iter(runs.values()))[0]
    print("| Batch, 2 points a case | Time (s) | Of one core's | Largest process (MB) |\n|---|--:|--:|--:|")
    for name, (seconds, megabytes) in runs.items():
        print(f"| {name} | {seconds:.1f} | {seconds / one_core:.2f} | {megabytes:.0f} |")
    names = [path.relative_to(scratch / "one") for path in (scratch / "one").rglob("*") if path.is_file()]
    for other in "two", "killed":
        same = filecmp.cmpfiles(scratch / "one", scratch / other, names, shallow=False)[0]
        print(f"\n{len(same)} of {len(names)} files are byte for byte the same in the one-core and the '{other}' run.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--batch", type=int, nargs="?", const=200, metavar="CASES", help="needs two idle cores")
    cases = parser.parse_args().batch
    with TemporaryDirectory() as folder:
        batches(Path(folder), cases) if cases else commands(Path(folder))
