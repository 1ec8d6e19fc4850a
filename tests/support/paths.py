"""Where the checkout is, and the real recordings that some tests read and skip without."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT.parent / "shared" / "data"
