"""The Markdown pages that the tests read."""

import pytest

from tests.support.paths import ROOT

RESULTS = ROOT / "benchmarks" / "results"
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = sorted({*MANUAL, *ROOT.glob("*.md"), *RESULTS.glob("*.md")})


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))
