"""Reads notes and corpora, and writes results. docs/formats.md describes each format."""

from cmner.formats.reader import read
from cmner.formats.writer import write

__all__ = ["read", "write"]
