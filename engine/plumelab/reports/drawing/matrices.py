"""Matrices, such as the similarity of every pair of signatures."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize

from plumelab.reports.drawing.style import BAR, TITLE, Cell, fitted, text_width
from plumelab.reports.plots import INK, Matrix

_SMALLEST_LABELLED, _SMALLEST_NUMBERED, _LARGEST = 0.11, 0.3, 0.5  # a cell's side


class MatrixDrawing:
    def __init__(self, matrix: Matrix, width: float, height: float | None = None) -> None:
        self.matrix = matrix
        rows, cols = matrix.values.shape
        self.label_room = 0.33 * width
        self.labelled = (width - self.label_room - BAR) / max(rows, cols) >= _SMALLEST_LABELLED
        self.left, below = 0.6, 0.45
        if self.labelled:
            self.row_labels, self.column_labels = (
                [fitted(label, self.label_room) for label in labels]
                for labels in (matrix.row_labels, matrix.column_labels)
            )
            slanted = 0.71 * max(map(text_width, self.column_labels))
            self.left = max(slanted, *map(text_width, self.row_labels)) + 0.14
            below = slanted + 0.24
        self.side = min((width - self.left - BAR) / max(rows, cols), _LARGEST)
        if height:
            self.side = max(min(self.side, (height - TITLE - below) / rows), 0.01)
        self.height = TITLE + rows * self.side + below

    def draw(self, cell: Cell) -> None:
        matrix = self.matrix
        rows, cols = matrix.values.shape
        cell.title(matrix.title, 0.1)
        axes = cell.axes(self.left, TITLE, cols * self.side, rows * self.side)
        colours = colormaps[matrix.colours](Normalize(*matrix.limits)(matrix.values))
        axes.imshow(colours, interpolation="none", aspect="auto")
        if self.labelled:
            axes.set_yticks(range(rows), self.row_labels)
            axes.set_xticks(
                range(cols), self.column_labels, rotation=45, ha="right", rotation_mode="anchor"
            )
        else:
            axes.set(xlabel="Place in the list", ylabel="Place in the list")
        if self.side >= _SMALLEST_NUMBERED:
            for row, col in np.argwhere(np.isfinite(matrix.values)):
                dark = colours[row, col, :3] @ (0.3, 0.6, 0.1) < 0.5
                text = f"{matrix.values[row, col]:.2f}".replace("-", "−")
                ink = "white" if dark else INK
                axes.text(col, row, text, ha="center", va="center", color=ink, fontsize="small")
        box = self.left + cols * self.side, TITLE, rows * self.side
        cell.colour_bar(box, matrix.colours, matrix.limits, matrix.label)
