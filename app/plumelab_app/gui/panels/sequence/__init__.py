"""The Sequence page."""

from plumelab_app.gui.panels.sequence.panel import SequencePanel

__all__ = ["SequencePanel"]
