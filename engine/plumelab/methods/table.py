"""Every method. A new one is a function `(Problem) -> Findings` and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from plumelab.core.errors import PlumelabError

if TYPE_CHECKING:
    from plumelab.model.findings import Findings

SCREENING_NOTE = "A first screening, by method auto,"  # starts the note on what was set aside


@dataclass(frozen=True)
class Method:
    title: str
    summary: str
    function: str  # "module:name" under plumelab.methods, imported only when run
    groups: str  # the groups of `Settings` it reads, besides "scene"
    corrects_artefacts: bool = False  # otherwise hot pixels are left out, and stripes reported

    @property
    def setting_groups(self) -> set[str]:
        return {"scene", *self.groups.split()}

    @property
    def is_detector(self) -> bool:
        return "detector" in self.setting_groups

    @property
    def by_pixel(self) -> bool:
        """Whether it names the gases of each pixel, and has its plumes listed afterwards."""
        return "identifier" in self.setting_groups

    @property
    def needs_library(self) -> bool:
        return self.function not in ("detectors:rx", "detectors:projection_pursuit")

    def load(self) -> "Callable[..., Findings]":
        """The function, which takes a `Problem`."""
        return resolve_name(f"plumelab.methods.{self.function}")


_BAYESIAN = "identifier amounts bayesian sampler"

IDENTIFIERS = {
    "auto": Method(
        "Auto",
        "finds each plume, names and measures its gases",
        "auto:run",
        "amounts",
        corrects_artefacts=True,
    ),
    "bims": Method(
        "BIMS",
        "Bayesian choice of mixture, pixel by pixel",
        "bayesian.models:bims",
        f"{_BAYESIAN} independent",
    ),
    "sbims": Method(
        "SBIMS", "BIMS with a spatial prior", "bayesian.models:sbims", f"{_BAYESIAN} gmrf"
    ),
    "npbims": Method(
        "NPBIMS", "BIMS for thick plumes", "bayesian.models:npbims", f"{_BAYESIAN} independent gp"
    ),
    "snpbims": Method(
        "SNPBIMS", "NPBIMS with a spatial prior", "bayesian.models:snpbims", f"{_BAYESIAN} gmrf gp"
    ),
    "abims": Method(
        "ABIMS",
        "BIMS with an autologistic prior",
        "bayesian.models:abims",
        f"{_BAYESIAN} autologistic",
    ),
    "anpbims": Method(
        "ANPBIMS",
        "NPBIMS with an autologistic prior",
        "bayesian.models:anpbims",
        f"{_BAYESIAN} autologistic gp",
    ),
    "lasso": Method(
        "LASSO",
        "sparse regression, pixel by pixel",
        "penalised.lasso:run",
        "identifier amounts lasso",
    ),
    "fused-lasso": Method(
        "Fused LASSO",
        "LASSO that ties neighbours",
        "penalised.fused_lasso:run",
        "identifier amounts lasso fusion",
    ),
}

DETECTORS = {
    name: Method(title, summary, f"detectors:{name.replace('-', '_')}", "detector")
    for name, title, summary in (
        ("rx", "RX", "Mahalanobis distance from the background"),
        ("matched-filter", "Matched filter", "least-squares strength of each signature"),
        ("amf", "Adaptive matched filter", "the matched filter in units of its own noise"),
        ("glrt", "GLRT", "Kelly's generalised likelihood ratio test"),
        ("ace", "ACE", "squared cosine to each signature, after whitening"),
        ("ace-signed", "Signed ACE", "ACE that tells emission from absorption"),
        ("ace-subspace", "Subspace ACE", "squared cosine to the span of all signatures"),
        ("ec-glrt", "EC-GLRT", "the GLRT for heavy-tailed backgrounds"),
        ("pca", "Principal components", "the component most like each signature"),
        ("projection-pursuit", "Projection pursuit", "the least Gaussian projections"),
        ("svm", "Support vector machine", "trained on plumes embedded in the background"),
    )
}

METHODS = IDENTIFIERS | DETECTORS


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise PlumelabError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]
