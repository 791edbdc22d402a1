"""A minimal SVG canvas. It uses no style attribute, so a figure can stand inside a page."""

from xml.etree.ElementTree import Element, SubElement, tostring

WIDTH = 720


def capitalize_first(text: str) -> str:
    """Leaves a word with inner capitals, such as "cEEG", as it is."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _replace_control_characters(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text).strip()


class Canvas:
    def __init__(self, title: str, description: str) -> None:
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img"})
        self._root.attrib |= {"data-author": "Mercury", "font-size": "13"}
        self._root.set("font-family", "Helvetica, Arial, sans-serif")
        self.add_element("title").text = _replace_control_characters(title)
        self.add_element("desc").text = _replace_control_characters(description)
        self.add_element("rect", width="100%", height="100%", fill="white")

    def add_element(self, tag: str, **attributes: object) -> Element:
        texts = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(self._root, tag, texts)

    def draw_text(
        self, x: float, y: float, text: str, anchor: str = "start", **attributes: object
    ) -> None:
        element = self.add_element("text", x=x, y=y, text_anchor=anchor, **attributes)
        element.text = _replace_control_characters(text)

    def draw_path(self, path: str, stroke: str = "black", **attributes: object) -> None:
        self.add_element("path", d=path, stroke=stroke, fill="none", **attributes)

    def render_svg(self, height: int) -> str:
        self._root.attrib |= {"width": str(WIDTH), "height": str(height)}
        self._root.set("viewBox", f"0 0 {WIDTH} {height}")
        return tostring(self._root, "unicode")
