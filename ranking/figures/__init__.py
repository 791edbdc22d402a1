"""Figures as SVG for a paper: a white ground, and text that stays editable."""
