"""A result as files for other software."""

from plumelab.reports.exports.folder import export_all
from plumelab.reports.exports.maps import MAPS, export_map
from plumelab.reports.exports.plumes import export_plumes
from plumelab.reports.exports.recipe import export_recipe

__all__ = ["MAPS", "export_all", "export_map", "export_plumes", "export_recipe"]
