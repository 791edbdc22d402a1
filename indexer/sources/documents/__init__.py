"""Extracts the visible text of DOCX, RTF, HTML and PDF documents."""
