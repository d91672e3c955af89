"""What is drawn over an image at a fixed size on screen: outlines, title and legend."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QTransform

from plumelab.reports.geography import Bearings, length_text, round_length
from plumelab_app.gui.graphics.drawings import Outline
from plumelab_app.gui.graphics.theme import colours, icon

BAR = 24  # the height of the title and of the key
_MOST_LABELS = 40
_LONGEST_BAR = 110  # screen points
_MIDDLE_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


def draw_placeholder(painter: QPainter, area: QRect, text: str) -> None:
    painter.setPen(QColor(colours().muted))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(area.adjusted(24, 0, -24, 0), flags, text)


def draw_outlines(painter: QPainter, transform: QTransform, outlines: Sequence[Outline]) -> None:
    from pyqtgraph import arrayToQPath

    labels = []
    for outline in sorted(outlines, key=lambda each: each.bold):
        points = np.asarray(outline.points, float).reshape(-1, 2)
        if not len(points):
            continue
        if outline.closed:
            points = np.vstack([points, points[:1]])
        path = transform.map(arrayToQPath(points[:, 1], points[:, 0]))
        width = 2.2 if outline.bold else 1.5
        # A dark edge keeps the line visible on any ground.
        painter.strokePath(path, QPen(QColor(0, 0, 0, 110), width + 1.6))
        style = Qt.PenStyle.DashLine if outline.dashed else Qt.PenStyle.SolidLine
        painter.strokePath(path, QPen(QColor(outline.colour), width, style))
        painter.setPen(QPen(QColor("#20232b"), 1.2))
        painter.setBrush(QColor("white"))
        for row, col in outline.handles:
            painter.drawEllipse(transform.map(QPointF(col, row)), 3.8, 3.8)
        if outline.lever:
            centre = transform.map(QPointF(*outline.lever[::-1])).toPoint()
            painter.drawEllipse(centre, 7, 7)
            icon("rotate-left", "#20232b").paint(painter, centre.x() - 6, centre.y() - 6, 12, 12)
        if outline.label:
            labels.append((outline, path.boundingRect()))
    taken: list[QRectF] = []
    for outline, box in sorted(labels, key=lambda pair: not pair[0].bold)[:_MOST_LABELS]:
        boxes = [each for _, each in labels[:_MOST_LABELS] if each is not box]
        if outline.anchor:
            _draw_number(painter, transform, outline, taken, boxes)
        else:
            _draw_label(painter, outline, box, taken, boxes)


def _draw_number(
    painter: QPainter,
    transform: QTransform,
    outline: Outline,
    taken: list[QRectF],
    boxes: list[QRectF],
) -> None:
    """On its plume or, where that would hide the plume, at the end of a line from it."""
    assert outline.anchor
    (row, col), depth = outline.anchor
    point = transform.map(QPointF(col, row))
    place = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(outline.label) + 10, 16)
    place.moveCenter(point)
    if depth * transform.m11() < place.width() / 2 or any(map(place.intersects, taken)):
        view, reach = QRectF(painter.window()).adjusted(0, BAR, 0, -BAR), place.width() / 2 + 12
        place = min(
            (place.translated(x * reach, y * 22) for y in (-1, 1) for x in (1, -1, 0)),
            key=lambda each: (
                not view.contains(each),
                sum(map(each.intersects, taken)),
                sum(map(each.intersects, boxes)),
            ),
        )
        painter.setPen(QPen(QColor(outline.colour), 1.2))
        painter.drawLine(point, place.center())
    taken.append(place)
    _draw_pill(painter, place, outline.label, QColor(outline.colour), "#f0101218")


def _draw_label(
    painter: QPainter, outline: Outline, box: QRectF, taken: list[QRectF], boxes: list[QRectF]
) -> None:
    """Put a label above or below its outline, covering no label and as few `boxes` as it can."""
    view = painter.window()
    if not box.adjusted(-1, -1, 1, 1).intersects(QRectF(view)):
        return
    metrics = painter.fontMetrics()
    text = metrics.elidedText(outline.label, Qt.TextElideMode.ElideMiddle, 240)
    width = metrics.horizontalAdvance(text) + 10
    left = max(2.0, min(box.center().x() - width / 2, view.width() - width - 2))
    tops = max(box.top() - 21, BAR), min(box.bottom() + 5, view.height() - BAR - 16)
    places = [QRectF(left, top, width, 16) for top in tops]
    if free := [each for each in places if not any(map(each.intersects, taken))]:
        place = min(free, key=lambda each: sum(map(each.intersects, boxes)))
        taken.append(place)
        _draw_pill(painter, place, text, QColor(outline.colour).lighter(135), "#d8101218")


def _draw_pill(painter: QPainter, place: QRectF, text: str, ink: QColor, ground: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(ground))
    painter.drawRoundedRect(place, 4, 4)
    painter.setPen(ink)
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


def draw_bearings(
    painter: QPainter, area: QRectF, ground: Bearings, zoom: float, system: str
) -> None:
    """A north arrow, a scale bar and the system's name, in the bottom left corner of `area`."""
    metrics, reach, text = painter.fontMetrics(), 0.0, ""
    if ground.metres:
        down, across = ground.metres
        metres = round_length(_LONGEST_BAR / zoom * across)
        reach = metres / across * zoom
        text = length_text(metres) + " across" * (not math.isclose(down, across, rel_tol=0.05))
    widths = 42 * bool(ground.north), (reach + 14 + metrics.horizontalAdvance(text)) * bool(text)
    name = system.partition(", from")[0]
    room = area.width() - sum(widths) - 28
    name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, int(room)) if room > 120 else ""
    place = QRectF(
        area.left() + 4, area.bottom() - 26, sum(widths) + metrics.horizontalAdvance(name) + 12, 22
    )
    _draw_pill(painter, place, "", QColor("white"), "#a0101218")
    painter.setPen(QPen(QColor("white"), 1.4))
    left, middle = place.left() + 6, place.center().y()

    def write(left: float, words: str) -> None:
        painter.drawText(QRectF(left, place.top(), place.width(), 22), _MIDDLE_LEFT, words)

    if ground.north:
        centre, along = QPointF(left + 8, middle), QPointF(*ground.north[::-1])
        side = QPointF(along.y(), -along.x())
        painter.setBrush(QColor("white"))
        painter.drawLine(centre - along * 8, centre)
        painter.drawPolygon([centre + along * 7, centre + side * 3, centre - side * 3])
        write(left + 20, "N")
        left += widths[0]
    if text:
        corners = (0, -3), (0, 3), (reach, 3), (reach, -3)
        painter.drawPolyline([QPointF(left + x, middle + y) for x, y in corners])
        write(left + reach + 5, text)
    write(left + widths[1], name)


def draw_position(painter: QPainter, stage: QRectF, whole: QRectF) -> None:
    """Thin bars, like scroll bars, that show which part of the `whole` image is in view."""
    ink = QColor(colours().accent_hover)
    if (share := stage.height() / whole.height()) < 1:
        top = stage.top() + (stage.top() - whole.top()) * share
        painter.fillRect(QRectF(stage.right() + 2, top, 3, max(stage.height() * share, 8)), ink)
    if (share := stage.width() / whole.width()) < 1:
        left = stage.left() + (stage.left() - whole.left()) * share
        painter.fillRect(QRectF(left, stage.bottom() - 3, max(stage.width() * share, 8), 3), ink)


def draw_title(painter: QPainter, area: QRect, taken: int, title: str, warning: str) -> None:
    """`taken` is the width kept free at the right."""
    theme, metrics = colours(), painter.fontMetrics()
    right = area.width() - 6 - taken
    if warning:
        warning = metrics.elidedText(warning, Qt.TextElideMode.ElideRight, right * 2 // 3)
        width = metrics.horizontalAdvance(warning) + 14
        right -= width
        place = QRectF(right, 3, width, BAR - 6)
        _draw_pill(painter, place, warning, QColor(theme.warning), theme.warning_ground)
    painter.save()
    font = painter.font()
    font.setWeight(QFont.Weight.DemiBold)
    painter.setFont(font)
    painter.setPen(QColor(theme.text))
    title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, right - 12)
    painter.drawText(QRect(8, 0, right - 8, BAR), _MIDDLE_LEFT, title)
    painter.restore()


def draw_key(
    painter: QPainter, area: QRect, legend: Sequence[tuple[str, str]], quantity: str
) -> None:
    """Along the bottom edge: the legend from the left, the colour bar's quantity at the right."""
    theme, metrics, top = colours(), painter.fontMetrics(), area.height() - BAR
    painter.setPen(QColor(theme.muted))

    def write(left: int, text: str) -> None:
        painter.drawText(QRect(left, top, area.width(), BAR), _MIDDLE_LEFT, text)

    quantity = metrics.elidedText(quantity, Qt.TextElideMode.ElideRight, area.width() - 8)
    right = area.width() - metrics.horizontalAdvance(quantity)
    write(right, quantity)
    left = 8
    for index, (label, colour) in enumerate(legend):
        width = metrics.horizontalAdvance(label) + 26
        if left + width > right - (0 if index == len(legend) - 1 else 50):
            write(left, f"+{len(legend) - index} more")
            break
        if colour:
            painter.fillRect(QRect(left, top + 7, 10, 10), colour)
        write(left + 14 * bool(colour), label)
        left += width
