"""Priors for shapes that have no landmarks: a contour is a series of radii, and the series has dynamics."""

from tsshapeseg.priors.fitting import fit_priors
from tsshapeseg.priors.model import ShapePriors

__all__ = ["ShapePriors", "fit_priors"]
