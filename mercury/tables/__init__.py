"""Readers for delimited text, Excel workbooks and line-based files."""

from mercury.tables.table import read_table
from mercury.tables.text_files import read_lines

__all__ = ["read_lines", "read_table"]
