"""Extraction from files of any size: on many cores or machines, and resumed after a kill."""

from cmner.scale.job import extract_files

__all__ = ["extract_files"]
