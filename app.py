"""The entry for `python app.py` and for a Space. With no arguments it opens what the Spacefile says."""

from pathlib import Path

from kevui.cli import run_app

if __name__ == "__main__":
    run_app(Path(__file__).with_name("Spacefile"))
