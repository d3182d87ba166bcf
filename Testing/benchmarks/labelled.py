"""The labelled groups of a data folder, and the preset that scores each patient without having seen them."""

import argparse
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsshapeseg import Region, Segmenter, Settings
from tsshapeseg.geometry.region import pieces
from tsshapeseg.training.scans import read_scans

PRESETS = {
    "ms-flair": "ms-lesion",
    "ms-t2": "ms-lesion",
    "liver-ct": "liver-tumour",
    "brain-t1gd": "brain-tumour",
    "brain-flair": "brain-tumour",
    "lung-ct": "general",
    "heart-cine": "cardiac",
}
TRAINED_ON = ("ms-flair", "ms-t2", "lung-ct")


@dataclass(frozen=True)
class Data:
    folder: Path
    folds: Path | None
    groups: list[str]
    preset: str | None

    def scans(self, group):
        """Each scan of a group, with a generator seeded by its name."""
        return [
            (scan, np.random.default_rng(zlib.crc32(scan.name.encode())))
            for scan in read_scans(self.folder / "scored" / group)
        ]

    def preset_for(self, group, patient):
        if self.preset or group not in TRAINED_ON:
            return self.preset or PRESETS[group]
        if not self.folds:
            raise SystemExit(f"The shipped presets trained on {group}: give --folds, or leave it out of --groups.")
        return self.folds / f"{patient}.npz"

    def segmenter(self, group, scan, **settings):
        return Segmenter(scan.volume, self.preset_for(group, scan.patient), settings=Settings(**settings))


def run(description, tables):
    """The command line of a benchmark. `tables` are functions of a `Data` that yield a header and rows."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder laid out as in docs/training.md")
    parser.add_argument("--folds", type=Path, help="presets named by the patient that each never saw")
    parser.add_argument("--preset", help="one preset for every group")
    parser.add_argument("--groups", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--tables", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    data = Data(arguments.data, arguments.folds, arguments.groups, arguments.preset)
    for name in arguments.tables:
        print(f"\n{by_name[name].__doc__}\n")
        print_table(by_name[name](data))


def print_table(rows):
    for number, row in enumerate(rows):
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
        if not number:
            print("|---" * len(row) + "|")


def some(items, rng, most):
    items = list(items)
    return [items[at] for at in rng.permutation(len(items))[:most]]


def largest_section(scan, lesion):
    view, section = max(scan.view(2, 0).sections_of(lesion), key=lambda each: each[1].count)
    return view, max(pieces(section), key=lambda piece: piece.count)


def sections(scan, least=16, most=np.inf):
    return [
        (view, piece)
        for view, section in scan.view(2, 0).sections_of(Region.of(scan.mask))
        for piece in pieces(section)
        if least <= piece.count <= most
    ]
