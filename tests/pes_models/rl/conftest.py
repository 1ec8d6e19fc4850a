from dataclasses import replace

import pytest

from pes_models.rl.settings import PRESETS


@pytest.fixture
def small(monkeypatch):
    """Presets whose batches and widths are cut down, so that an update takes milliseconds."""
    for name, preset in PRESETS.items():
        network = replace(preset.network, projection=8, feature=8, hidden=16)
        recipe = replace(preset.recipe, batch=4)
        monkeypatch.setitem(PRESETS, name, replace(preset, network=network, recipe=recipe))
