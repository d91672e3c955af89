"""Following one lead: outline and name it in turn, then part it into plumes of one kind each."""

from dataclasses import replace

import numpy as np

from plumelab.background.cells import grown
from plumelab.methods.auto.ground import Ground
from plumelab.methods.auto.ledger import Ledger
from plumelab.methods.auto.naming import name
from plumelab.methods.auto.outline import MOST_WIDENINGS, Claims, outline
from plumelab.methods.auto.patch import Patch
from plumelab.methods.auto.scene import Scene
from plumelab.methods.auto.splitting import split
from plumelab.methods.auto.surfaces import edge_ratio, step_spectrum
from plumelab.methods.auto.verdict import fits_well, promising

_CLEARER = 0.1  # a change in `edge_ratio` that is not chance
_FEWEST_TO_MEND = 200  # pixels
_MOST_SPLITS = 6  # in depth


def outlined(
    scene: Scene, patch: Patch, claims: Claims, widenings: int = MOST_WIDENINGS
) -> Patch | None:
    """With a new outline, and the gases or the spectrum that go with it. None if it vanishes."""
    footprint = outline(
        scene, patch.template(scene), patch.signal, patch.footprint, claims, widenings
    )
    if not footprint.area:
        return None
    naming = patch.naming and name(scene, footprint, patch.naming)
    if patch.identified:
        return Patch(footprint, naming) if naming else None
    return Patch(footprint, naming, step_spectrum(scene, footprint, claims.owner))


def without_ground(ground: Ground, patch: Patch, ledger: Ledger) -> tuple[Ground, Patch] | None:
    """Mend an outline that has run from a plume out over a rare material, if it has.

    Such ground is faint, and has an edge or spoils the fit. Once it is in the background, the
    outline lets it go.
    """
    footprint, naming, owner = patch.footprint, patch.naming, ledger.claims.owner
    if ground.fixed or not (naming and promising(naming)) or footprint.area < _FEWEST_TO_MEND:
        return None
    core = footprint.only(footprint.profile > footprint.profile.max() / 2.5)
    if core.area > 0.6 * footprint.area:
        return None
    edge = edge_ratio(ground.scene, Patch(footprint, naming), owner)
    misfit = core.area < 0.35 * footprint.area and not fits_well(naming)
    if edge < 1 + 1.5 * _CLEARER and not misfit:
        return None
    gas = grown(ground.cells_under(core, *(each.footprint for each in ledger.plumes.values())))
    wider = ground.using((ground.clean | grown(ground.cells_under(footprint))) & ~grown(gas))
    mended = outlined(wider.near(core), Patch(core, naming), ledger.claims)
    if not (mended and mended.naming and fits_well(mended.naming)):
        return None
    return (
        (wider, mended)
        if misfit or edge_ratio(wider.scene, mended, owner) < edge - _CLEARER
        else None
    )


def parts_of(scene: Scene, patch: Patch, depth: int = 0) -> list[Patch]:
    # A misfit is no bar to splitting: it may be the very sign of a plume of more than one kind.
    if patch.naming and patch.naming.ranking.log_odds > 0 and depth < _MOST_SPLITS:
        pieces = split(scene, patch.footprint, patch.naming)
        if pieces:
            return [part for piece in pieces for part in parts_of(scene, Patch(*piece), depth + 1)]
    return [_without_misfits(scene, patch)]


def _without_misfits(scene: Scene, patch: Patch) -> Patch:
    """Name a plume again without a roof that lies under part of it.

    This must wait until it has been split, since another gas makes a misfit too.
    """
    footprint, naming = patch.footprint, patch.naming
    reliability = footprint.reliability[footprint.mask]
    usual = np.median(reliability)
    if not (naming and promising(naming)) or (reliability < 0.7 * usual).mean() < 0.01:
        return patch
    footprint = replace(footprint, reliability=np.minimum(footprint.reliability / usual, 1) ** 5)
    return replace(patch, footprint=footprint, naming=name(scene, footprint, naming) or naming)
