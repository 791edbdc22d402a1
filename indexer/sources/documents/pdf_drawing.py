"""What a PDF page visibly draws: glyphs, rules, check boxes and pictures."""

import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTCurve, LTFigure, LTImage
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

from mercury.indexer.sources.documents.layout import format_box
from mercury.tables.symbol_fonts import UNCHECKED_BOX, translate_symbols

Box = tuple[float, float, float, float]  # left, bottom, right, top, in points
_UNMAPPED = "\ufffd"
_MAX_RULE_THICKNESS = 2.0  # points
_MIN_BOX_SIZE, _MAX_BOX_SIZE = 6, 16  # points, of a check box
_MAX_SMALL_SHAPES = 1000  # on a page; more belong to a figure
_DESCENT = 0.2  # of the font size; fonts misstate their own
_DINGBATS = str.maketrans(dict.fromkeys("❏❐❑❒", UNCHECKED_BOX) | dict.fromkeys("✗✘✕✖", "X"))
_TICKS = frozenset("xX✓✔√●■")


class Span(NamedTuple):
    box: Box
    text: str
    is_field: bool = False


@dataclass
class PageDrawing:
    matrix: Any  # from the coordinates of annotations to those of glyphs
    glyphs: list[Span] = field(default_factory=list)  # in drawing order
    check_boxes: list[Span] = field(default_factory=list)  # drawn with lines
    horizontal_rules: list[Box] = field(default_factory=list)
    vertical_rules: list[Box] = field(default_factory=list)
    has_picture: bool = False
    is_scan: bool = False  # a picture covers most of the page
    has_unmapped_glyphs: bool = False


class _Device(PDFPageAggregator):
    def begin_page(self, page: Any, ctm: Any) -> None:
        super().begin_page(page, ctm)
        self.page_matrix = ctm

    def handle_undefined_char(self, font: Any, cid: int) -> str:
        return _UNMAPPED


def draw_pages(data: bytes) -> Iterator[PageDrawing]:
    resources = PDFResourceManager()
    device = _Device(resources)
    interpreter = PDFPageInterpreter(resources, device)
    for page in PDFPage.get_pages(io.BytesIO(data)):
        interpreter.process_page(page)
        yield _collect_drawing(device.get_result(), PageDrawing(device.page_matrix))


def _iterate_items(container: Any) -> Iterator[Any]:
    for item in container:
        yield from _iterate_items(item) if isinstance(item, LTFigure) else [item]


def _collect_drawing(page: Any, drawing: PageDrawing) -> PageDrawing:
    backgrounds: list[Box] = []  # on which white text is visible
    small_shapes: list[LTCurve] = []
    for item in _iterate_items(page):
        if isinstance(item, LTCurve) and max(item.width, item.height) <= _MAX_BOX_SIZE:
            small_shapes.append(item)
        if isinstance(item, LTChar):
            is_invisible = _is_white(item.graphicstate.ncolor) and not any(
                contains_center(background, item.bbox) for background in backgrounds
            )
            if not is_invisible and contains_center(page.bbox, item.bbox):
                drawing.glyphs.append(Span(_get_glyph_box(item), _get_glyph_text(item)))
        elif isinstance(item, LTImage):
            backgrounds.append(item.bbox)
            drawing.has_picture = True
            drawing.is_scan |= item.width * item.height > 0.8 * page.width * page.height
        elif isinstance(item, LTCurve) and item.height <= _MAX_RULE_THICKNESS:
            drawing.horizontal_rules.append(item.bbox)
        elif isinstance(item, LTCurve) and item.width <= _MAX_RULE_THICKNESS:
            drawing.vertical_rules.append(item.bbox)
        elif isinstance(item, LTCurve) and item.fill and not _is_white(item.non_stroking_color):
            backgrounds.append(item.bbox)
    if len(small_shapes) <= _MAX_SMALL_SHAPES:
        _find_check_boxes(small_shapes, drawing)
    unmapped_count = sum(glyph.text == _UNMAPPED for glyph in drawing.glyphs)
    drawing.has_unmapped_glyphs = unmapped_count > 0.05 * len(drawing.glyphs)
    return drawing


def _find_check_boxes(shapes: list[LTCurve], drawing: PageDrawing) -> None:
    """A flattened form draws a small square or circle, with a tick, cross or dot in it."""
    for shape in sorted(shapes, key=lambda shape: -shape.width):
        is_square = shape.width >= _MIN_BOX_SIZE and abs(shape.width - shape.height) < 1.5
        is_known = any(contains_center(each.box, shape.bbox) for each in drawing.check_boxes)
        if len(shape.pts) < 4 or not is_square or is_known:
            continue
        inner_shapes = [
            other
            for other in shapes
            if contains_center(shape.bbox, other.bbox)
            and min(other.width, other.height) > _MAX_RULE_THICKNESS
        ]
        # A fill and its outline may be two shapes of one size.
        outlines = [o for o in inner_shapes if len(o.pts) >= 4 and o.width > 0.8 * shape.width]
        glyphs = [
            g for g in drawing.glyphs if contains_center(shape.bbox, g.box) and g.text.strip()
        ]
        is_checked = len(inner_shapes) > len(outlines) or bool(glyphs)
        if all(g.text in _TICKS for g in glyphs) and (
            is_checked or any(o.stroke for o in outlines)
        ):
            is_solid = all(o.fill and _is_black(o.non_stroking_color) for o in outlines)
            drawing.check_boxes.append(Span(shape.bbox, format_box(is_checked or is_solid)))
            drawing.glyphs = [glyph for glyph in drawing.glyphs if glyph not in glyphs]


def _get_glyph_box(glyph: LTChar) -> Box:
    if not glyph.upright:
        return glyph.bbox
    bottom = glyph.matrix[5] - _DESCENT * glyph.height  # from the baseline
    return glyph.x0, bottom, glyph.x1, bottom + glyph.height


def _is_black(color: Any) -> bool:
    return color in (None, 0, (0,), (0, 0, 0), (0, 0, 0, 1))


def _is_white(color: Any) -> bool:
    return (tuple(color) if isinstance(color, list) else color) in (1, (1,), (1, 1, 1), (0,) * 4)


def _get_glyph_text(glyph: LTChar) -> str:
    text = glyph.get_text()
    if "\ufb00" <= text <= "\ufb06":  # ligatures
        return unicodedata.normalize("NFKC", text)
    # A subset font's name has a prefix: ABCDEF+Symbol.
    return translate_symbols(text, str(glyph.fontname).rpartition("+")[2]).translate(_DINGBATS)


def contains_center(outer: Box, inner: Box) -> bool:
    x, y = (inner[0] + inner[2]) / 2, (inner[1] + inner[3]) / 2
    return outer[0] <= x <= outer[2] and outer[1] <= y <= outer[3]
