"""Fonts whose character codes are not those of their glyphs: Symbol and Wingdings."""

import re

CHECKED_BOX, UNCHECKED_BOX = "[x]", "[ ]"
_PRIVATE_USE_OFFSET = 0xF000  # Windows also addresses a symbol font's glyphs from here
_PRIVATE_USE = re.compile("[\uf020-\uf0ff]")


def _build_table(glyphs: dict[int, str]) -> dict[int, str]:
    return glyphs | {_PRIVATE_USE_OFFSET + code: glyph for code, glyph in glyphs.items()}


_ASCII = {code: chr(code) for code in range(0x20, 0x7F)}
_SYMBOL = _build_table(
    _ASCII
    | dict(enumerate("≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}~", 0x40))
    | dict(enumerate("ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA1))
    | {0x2D: "−", 0xC6: "∅", 0xD6: "√", 0xD7: "⋅", 0xDB: "⇔", 0xDC: "⇐", 0xDE: "⇒"}
)
# The remaining dingbats carry no meaning that the annotator reads, and become bullets.
_DINGBATS = dict.fromkeys(range(0x21, 0x100), "•") | {0x20: " "}
_WINGDINGS = _build_table(
    _DINGBATS
    | dict.fromkeys([0x6D, 0x6F, 0x70, 0x71, 0x72, 0xA1, 0xA8], UNCHECKED_BOX)
    | dict.fromkeys([0x78, 0xA4, 0xFD, 0xFE], CHECKED_BOX)
    | {0x6C: "●", 0x6E: "■", 0xFB: "✗", 0xFC: "✓"}
    | dict(enumerate("←→↑↓", 0xDF))
    | dict(enumerate("←→↑↓", 0xE7))
)
_WINGDINGS_2 = _build_table(
    _DINGBATS
    | dict.fromkeys([0x2A, 0x30, 0x35, 0x99, 0xA3], UNCHECKED_BOX)
    | dict.fromkeys([0x51, 0x52, 0x53, 0x54], CHECKED_BOX)
    | {0x4F: "✗", 0x50: "✓"}
)
_TABLE_BY_FONT = {
    "symbol": _SYMBOL,
    "symbolmt": _SYMBOL,
    "wingdings": _WINGDINGS,
    "wingdings-regular": _WINGDINGS,
    "wingdings 2": _WINGDINGS_2,
    "wingdings2": _WINGDINGS_2,
}


def is_symbol_font(font_name: str) -> bool:
    return font_name.lower() in _TABLE_BY_FONT


def translate_symbols(text: str, font_name: str) -> str:
    """Return the characters that `text` displays in the font `font_name`."""
    table = _TABLE_BY_FONT.get(font_name.lower())
    return text.translate(table) if table else text


def translate_private_use(text: str) -> str:
    """Translate symbols that were pasted from Word into plain text, and so lost their font."""

    def translate_character(match: re.Match[str]) -> str:
        is_box = ord(match[0]) - _PRIVATE_USE_OFFSET in (0x6F, 0xA7, 0xA8, 0xFC, 0xFD, 0xFE)
        return match[0].translate(_WINGDINGS if is_box else _SYMBOL)

    return text if text.isascii() else _PRIVATE_USE.sub(translate_character, text)
