"""Measurements, each run as `python -m benchmarks.NAME`. `docs/benchmarks.md` has their method and figures."""

from pathlib import Path

PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data"
