"""Whether a patch is a plume, and whether the library explains it."""

from plumelab.methods.auto.naming import Naming
from plumelab.methods.auto.scene import Footprint, Scene
from plumelab.methods.auto.surfaces import edge_ratio

_LEAST_LOG_ODDS = 10.0


def promising(naming: Naming) -> bool:
    return naming.ranking.log_odds > 3


def fits_well(naming: Naming) -> bool:
    return naming.fit.misfit < 2.5 * len(naming.fit.signal)


def is_gas(scene: Scene, footprint: Footprint, naming: Naming) -> bool:
    edge = edge_ratio(scene, footprint, naming.fit)
    return naming.ranking.log_odds > _LEAST_LOG_ODDS and edge < 1.8
