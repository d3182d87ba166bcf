"""Times the library on a phantom and on ten and a hundred times the voxels, beside Slicer's own algorithms."""

import argparse
import resource
import time
import tracemalloc
from functools import partial

import numpy as np
import peers
from labelled import largest_section, print_table

from tsshapeseg import Grid, Region, Segmenter, Settings, Volume
from tsshapeseg.geometry.region import deepest
from tsshapeseg.training import train_preset
from tsshapeseg.training.phantom import phantom
from tsshapeseg.training.reader import true_boundary
from tsshapeseg.training.scans import LabelledScan

SHAPES = ((48, 150, 128), (96, 300, 320), (300, 512, 512))


def measured(calls):
    """Median ms, and the peak MB that NumPy allocates in the last call, which is left out of the timing."""
    times = []
    for call in calls[:-1]:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    tracemalloc.start()
    calls[-1]()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return f"{np.median(times):.1f} ({peak:.0f})"


def jobs(scan, lesion):
    """Every job on one lesion. Each has a new Segmenter, so that no answer is remembered."""
    view, section = largest_section(scan, lesion)
    click, rim = deepest(section), view.plane.to_points(true_boundary(section, view.shape))
    point, drawn, rng = view.plane.to_points(click), view.plane.lift(section), np.random.default_rng(0)

    def fresh(**settings):
        return Segmenter(scan.volume, "ms-lesion", settings=Settings(**settings))

    clicked = fresh()
    clicked.outline(point)
    return {
        **{
            f"Outline, {name}": partial(fresh().outline, point, (), name) for name in ("auto", "gp", "langevin", "racm")
        },
        "Peer: Level tracing, five levels": lambda: next(peers.level_tracing(view, section, click, rng)),
        "Peer: Grow from seeds, one slice": lambda: next(peers.grow_from_seeds(view, section, click, rng)),
        "Correction": partial(clicked.outline, point, rim[:1]),
        "Alternatives": partial(fresh().alternatives, point),
        "Trace preview": partial(fresh().trace(rim[0]).preview, rim[len(rim) // 3]),
        "Learn texture": partial(fresh().learn_texture, drawn),
        "Propagate": partial(fresh().propagate_region, drawn),
        "Propagate, level set": partial(fresh(propagation="level-set").propagate_region, drawn),
        "Peer: Grow from seeds, 3D": partial(peers.grow_from_slice, view, section),
        "Suggest": partial(fresh().suggest, lesion),
    }


def features():
    yield "Median ms (peak MB)", *(" x ".join(map(str, shape[::-1])) for shape in SHAPES)
    scene, columns = phantom(seed=11), []
    for shape in SHAPES:
        voxels = np.pad(scene.volume.voxels, [(0, n) for n in np.subtract(shape, scene.truth.shape)], mode="wrap")
        scan = LabelledScan("", "", Volume(voxels, Grid.of_spacing(shape)), Region.of(scene.truth).full(shape))
        each = [jobs(scan, lesion) for lesion in scan.lesions]
        columns.append({name: measured([calls[name] for calls in each]) for name in each[0]})
    yield from ((name, *(column[name] for column in columns)) for name in columns[0])


def training():
    scans = [
        LabelledScan(str(seed), str(seed), (scene := phantom(seed)).volume, scene.truth) for seed in range(100, 125)
    ]
    start = time.perf_counter()
    train_preset(scans, base="ms-lesion")
    yield "Training a preset: sections", "Seconds", "Peak MB of the process"
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    yield sum(1 for scan in scans for _ in scan.sections(16)), time.perf_counter() - start, peak_mb


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training", action="store_true", help="time the training of a preset instead (Linux)")
    print_table(training() if parser.parse_args().training else features())
