"""Every parameter, declared once. Slidebars, flags, validation and the reference page are made from this."""

from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from tsshapeseg.errors import InputError

PRESETS = ("general", "ms-lesion", "liver-tumour", "brain-tumour", "cardiac")


@dataclass(frozen=True)
class Parameter:
    """One setting: a number within `limits`, one of `choices`, or a switch. `main` ones stay in view."""

    name: str
    default: Any
    group: str
    label: str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[Any, ...] | None = None
    unit: str = ""
    main: bool = False

    def check(self, value: Any) -> None:
        if self.choices:
            valid, expected = value in self.choices, "one of " + ", ".join(map(str, self.choices))
        elif self.limits:
            low, high = self.limits
            whole = isinstance(self.default, int)
            valid = isinstance(value, Integral if whole else Real) and low <= float(value) <= high
            expected = f"a {'whole ' * whole}number from {low:g} to {high:g} {self.unit}".strip()
        else:
            valid, expected = isinstance(value, bool), "True or False"
        if not valid:
            raise InputError(f"The setting {self.name} must be {expected}, not {value!r}.")


def _declare(default: Any, group: str, label: str, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"group": group, "label": label, "help": help, **details})


@dataclass(frozen=True)
class Settings:
    """Validated and immutable.

    >>> Settings().changed(engine="gp").engine
    'gp'
    """

    # fmt: off
    engine: str = _declare(
        "auto", "Outline", "Engine", "What turns the evidence into an outline. Only auto draws shapes that are not "
        "star-shaped, and holes.", choices=("auto", "gp", "langevin", "racm"))
    evidence: str = _declare(
        "learned", "Outline", "Evidence", "What says where the boundary is, for Outline and Trace.",
        choices=("learned", "gradient", "region-svm", "boundary-svm"))
    generosity: float = _declare(
        0.0, "Outline", "Generosity", "Above 0, doubtful tissue counts as lesion; below 0, it does not.",
        limits=(-3, 3), unit="log odds", main=True)
    image_weight: float = _declare(
        0.7, "Outline", "Image against shape", "Weight of the image against the shape prior, for the gp, langevin "
        "and racm engines. At 1 the prior is ignored.", limits=(0.05, 1), main=True)
    boundary_points: int = _declare(
        64, "Outline", "Boundary resolution", "Points on a langevin outline. Lowering it loses nothing: raise it "
        "again and the detail returns.", limits=(8, 64))
    racm_prior: str = _declare(
        "langevin", "Outline", "RACM prior", "The shape prior that regularises the racm engine.",
        choices=("langevin", "gp"))
    keep_learning: bool = _declare(
        False, "Outline", "Keep learning", "Retrain the region SVM as outlines are accepted. Results then depend "
        "on the order of reading.")

    smoothness: float = _declare(
        4.0, "Trace", "Smoothness", "Concentration of the turning prior: higher turns less.", limits=(0, 50),
        main=True)
    step: float = _declare(
        1.5, "Trace", "Detail", "Length of one step of a jetstream: shorter follows finer detail.", limits=(0.5, 6),
        unit="pixels")
    run_length: int = _declare(20, "Trace", "Run length", "Steps in one free run.", limits=(2, 200), unit="steps")
    closing: str = _declare(
        "path", "Trace", "Closing", "How the tip is joined to the start.",
        choices=("path", "attraction", "molecular", "straight"))
    slackness: float = _declare(
        1.5, "Trace", "Slackness", "How much longer than the straight line a molecular closing may be.",
        limits=(1, 4))

    propagation: str = _declare(
        "auto", "Propagate", "Method", "auto uses the learned evidence; level-set is the method of Chiverton et "
        "al.; stack outlines each slice with the shape prior.", choices=("auto", "level-set", "stack"))
    shape_weight: float = _declare(
        1.0, "Propagate", "Shape weight", "Pull of the shape learned from earlier slices on a level set.",
        limits=(0, 5))

    connectivity: int = _declare(
        26, "Measure", "Connectivity", "Voxels are one lesion if they share a face (6), an edge (18) or a corner "
        "(26).", choices=(6, 18, 26))
    min_volume_mm3: float = _declare(
        0.0, "Measure", "Smallest lesion", "Smaller lesions are left out of the count and the load.",
        limits=(0, 1000), unit="mm3")
    diameter_plane: str = _declare(
        "axial", "Measure", "Diameter plane", "The plane in which diameters and areas are measured.",
        choices=("axial", "coronal", "sagittal"))
    change_percent: float = _declare(
        20.0, "Measure", "Change threshold", "A lesion has grown or shrunk if its volume changed by more than this.",
        limits=(0, 500), unit="%")
    # fmt: on

    def __post_init__(self) -> None:
        for parameter in PARAMETERS:
            parameter.check(getattr(self, parameter.name))

    def changed(self, **changes: Any) -> "Settings":
        if unknown := changes.keys() - self.as_dict().keys():
            raise InputError(f"There is no setting called {', '.join(sorted(unknown))}.")
        return replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


PARAMETERS = tuple(Parameter(each.name, each.default, **each.metadata) for each in fields(Settings))
DEFAULTS = Settings()
