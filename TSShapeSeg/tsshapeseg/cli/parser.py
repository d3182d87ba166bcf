"""Each command's arguments."""

from argparse import ArgumentParser

from tsshapeseg import __version__
from tsshapeseg.cli.flags import add_settings, at_least, path
from tsshapeseg.settings import PRESETS

SCAN = "NIfTI, NRRD, MetaImage, or a DICOM folder or file"
MASK = "a .seg.nrrd or a label image"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tsshapeseg",
        description="Outline lesions and measure lesion load.",
        epilog="Research software, not a medical device. 'tsshapeseg COMMAND --help' says more.",
    )
    parser.add_argument("--version", action="version", version=f"tsshapeseg {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for add in (_demo, _segment, _measure, _compare, _evaluate, _batch, _replay, _train):
        text = add.__doc__ or ""
        add(commands.add_parser(add.__name__[1:], help=text, description=text, allow_abbrev=False))
    return parser


def _demo(parser: ArgumentParser) -> None:
    """Outline a phantom's lesions, and show the true load beside the measured one."""
    _output(parser, "DIR", "the folder to write (default demo)", default="demo")


def _segment(parser: ArgumentParser) -> None:
    """Outline and propagate a lesion from each point; write masks, tables and a report."""
    parser.add_argument("image", type=path, metavar="IMAGE", help=SCAN)
    parser.add_argument("--points", type=path, required=True, metavar="FILE", help="CSV, .mrk.json or .fcsv")
    _output(parser, "DIR", "the folder to write", required=True)
    _contrasts(parser)
    parser.add_argument("--reference", type=path, metavar="LABELS", help="a mask to evaluate the result against")
    parser.add_argument("--earlier-mask", type=path, metavar="LABELS", help="an earlier visit to compare with")
    parser.add_argument("--earlier-image", type=path, metavar="IMAGE", help="its scan, for registration")
    _outlining(parser)
    _measuring(parser, visits=True, reference=True)


def _measure(parser: ArgumentParser) -> None:
    """Measure each lesion of a mask; CSV on standard output."""
    parser.add_argument("mask", type=path, metavar="LABELS", help=MASK)
    parser.add_argument("--image", type=path, metavar="IMAGE", help="the scan, for intensities and pictures")
    _tables(parser, "lesions", "totals", "areas")
    _measuring(parser)


def _compare(parser: ArgumentParser) -> None:
    """Class each lesion of two visits as new, resolved, grown, shrunk, stable, merged or split."""
    parser.add_argument("earlier_mask", type=path, metavar="EARLIER", help=MASK)
    parser.add_argument("mask", type=path, metavar="LATER", help=MASK)
    parser.add_argument("--earlier-image", type=path, metavar="IMAGE", help="with both scans, they are registered")
    parser.add_argument("--later-image", "--image", dest="image", type=path, metavar="IMAGE")
    _tables(parser, "changes")
    _measuring(parser, visits=True)


def _evaluate(parser: ArgumentParser) -> None:
    """Score a mask against another reader's: Dice, distances, lesions found and missed, load."""
    parser.add_argument("mask", type=path, metavar="LABELS", help=MASK)
    parser.add_argument("reference", type=path, metavar="REFERENCE", help=MASK)
    parser.add_argument("--image", type=path, metavar="IMAGE", help="the scan, for the report's pictures")
    _tables(parser, "agreement", "matches")
    _measuring(parser, reference=True)


def _batch(parser: ArgumentParser) -> None:
    """Run a list of cases on every core; write a folder for each, and cohort.csv. Run it again to resume."""
    parser.add_argument(
        "cases", type=path, metavar="CASES", help="CSV with the columns case, image, and points or mask"
    )
    parser.add_argument("--out", type=path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--overwrite", action="store_true", help="do every case again, and replace any file in the way")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=at_least(1), metavar="N", help="worker processes (default one a core)")
    where.add_argument("--dask", metavar="ADDRESS", help="the scheduler of a Dask cluster that sees the same files")
    _outlining(parser)
    _measuring(parser, visits=True, reference=True, title=False)


def _replay(parser: ArgumentParser) -> None:
    """Check that the clicks logged in a segmentation give its voxels again."""
    parser.add_argument("mask", type=path, metavar="SEGMENTATION", help="a .seg.nrrd from the effect or from segment")
    parser.add_argument("--image", type=path, required=True, metavar="IMAGE", help="the scan that it was drawn on")
    parser.add_argument("--preset", metavar="FILE", help="the trained preset that it was drawn with, if any")
    _contrasts(parser)
    _output(parser, "FILE", "write the replayed voxels to this .seg.nrrd")


def _train(parser: ArgumentParser) -> None:
    """Train a preset on labelled scans, and write a report beside it."""
    parser.add_argument("data", type=path, metavar="DATA", help="a folder of cases, each with image.* and mask.*")
    _output(parser, "PATH", "the preset file to write (.npz); with --shipped, a folder", required=True)
    parser.add_argument(
        "--base", default="general", metavar="PRESET", help="the preset to start from (default general)"
    )
    parser.add_argument("--name", help="the preset's name in reports (default the file's)")
    parser.add_argument("--steps", type=at_least(3), metavar="N", help="training steps, if not the usual number")
    _seed(parser)
    parser.add_argument("--shipped", action="store_true", help="retrain every shipped preset; needs PyTorch")


def _output(parser: ArgumentParser, kind: str, text: str, default: str | None = None, required: bool = False) -> None:
    parser.add_argument("--out", type=path, default=default, required=required, metavar=kind, help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def _tables(parser: ArgumentParser, *names: str) -> None:
    _output(parser, "DIR", "also write every table, and report.html, to this folder")
    if len(names) > 1:
        parser.add_argument("--table", choices=names, help=f"the table to print (default {names[0]})")
    parser.set_defaults(table=names[0])


def _contrasts(parser: ArgumentParser) -> None:
    text = "a further scan on the same grid; may be repeated"
    parser.add_argument("--contrast", dest="contrasts", type=path, action="append", metavar="IMAGE", help=text)


def _seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="of random draws (default 0)")


def _outlining(parser: ArgumentParser) -> None:
    planes = ("axial", "coronal", "sagittal")
    parser.add_argument("--plane", choices=planes, help="for points that name none (default axial)")
    parser.add_argument(
        "--no-propagate", dest="propagate", action="store_false", help="outline the points' slices only"
    )
    _seed(parser)
    add_settings(parser, ("Outline", "Propagate"))


def _measuring(parser: ArgumentParser, *, visits: bool = False, reference: bool = False, title: bool = True) -> None:
    parser.add_argument("--preset", help=f"{', '.join(PRESETS)}, or a trained file (default {PRESETS[0]})")
    text = "keep only this segment or label value{}; may be repeated"
    parser.add_argument("--segment", dest="segments", action="append", metavar="NAME", help=text.format(""))
    if reference:
        text = text.format(" of the reference")
        parser.add_argument(
            "--reference-segment", dest="reference_segments", action="append", metavar="NAME", help=text
        )
    if visits:
        parser.add_argument("--aligned", action="store_true", help="the visits are aligned already: do not register")
    parser.add_argument("--frame", type=at_least(0), metavar="N", help="the time frame to report, from 0")
    if title:
        parser.add_argument("--title", dest="name", metavar="TEXT", help="the report's heading")
    parser.add_argument("--identify", action="store_true", help="put the DICOM patient and study date in the report")
    add_settings(parser, ("Measure",))
