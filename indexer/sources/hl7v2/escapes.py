"""The escape sequences of HL7 version 2 (chapter 2.7)."""

import functools
import re

from mercury.tables.text_files import decode_text

_HEX = "[0-9A-Fa-f]"
# Delimiters, highlighting, hexadecimal data, character sets, formatting, and local codes.
_CODES = (
    rf"([FSTREPHN]|X(?:{_HEX}{{2}})++|C{_HEX}{{4}}|M{_HEX}{{4}}(?:{_HEX}{{2}})?"
    r"|(?i:\.(?:br|sp|fi|nf|in|ti|sk|ce))[ +-]{0,2}\d{0,3}|Z[\w.=/-]{0,40})"
)
_FORMATTING = {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " ", ".in": " ", ".ti": " "}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")


class EscapeDecoder:
    """Not the library's `unescape`: that drops the text after a stray \\, and logs the field."""

    def __init__(self, delimiters: str, charset: str | None = None) -> None:
        """`delimiters` is MSH-1 followed by MSH-2."""
        self.characters = {"P": "#"} | dict(zip("FSRETP", delimiters, strict=False))
        self._charset = charset
        escape = re.escape(self.characters["E"])
        self._pattern = re.compile(escape + _CODES + escape)

    def unescape_value(self, value: str) -> str:
        return self._pattern.sub(lambda escape: self._decode_escape(escape[1]), value)

    def _decode_escape(self, code: str) -> str:
        if code[0] != "X":
            return self.characters.get(code) or _FORMATTING.get(code[:3].lower(), "")
        data = bytes.fromhex(code[1:])
        # Some senders write UTF-16 code units, as in \X000d\ and \X2019\.
        is_wide = len(data) % 2 == 0 and _CONTROL_BYTE.search(data)
        return decode_text(data, "utf-16-be" if is_wide else self._charset)


@functools.cache
def _get_standard_decoder() -> EscapeDecoder:
    return EscapeDecoder("|^~\\&")


def unescape_cell(text: str) -> str:
    """Undo the escapes that an interface engine left in a table cell, but not in Windows paths."""
    decode = _get_standard_decoder().unescape_value
    parts = re.split(r"((?<![\w\\])[A-Z]:\\(?![.X])\S*)", text)
    return "".join(part if index % 2 else decode(part) for index, part in enumerate(parts))
