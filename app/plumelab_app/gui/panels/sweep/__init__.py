"""Detection limits: set up a sweep, watch its curves grow, and read off the minimum amounts."""

from plumelab_app.gui.panels.sweep.panel import SweepPanel

__all__ = ["SweepPanel"]
