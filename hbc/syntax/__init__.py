"""Stage 1: text to syntax tree."""

from hbc.syntax.parser import parse_file, parse_text

__all__ = ["parse_file", "parse_text"]
