"""This folder ends each trainer's PYTHONPATH, so all in it runs on Python 3.10 with the standard library alone."""

from pathlib import Path

FOLDER = Path(__file__).parent
