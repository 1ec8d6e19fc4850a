"""The manual's Python examples run as they are written, on tiny data."""

import re

import numpy as np
import pytest

import perception_stitching as pes
from tests.docs.pages import MANUAL, for_each

pytestmark = pytest.mark.slow

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
TINY = {
    "collect": {"episodes": 2, "workers": 1},
    "replay": {"workers": 1},
    "anchors": {"count": 8},
    "train": {"steps": 2},
    "evaluate": {"episodes": 1, "workers": 1},
}


@pytest.fixture
def tiny_operations(monkeypatch):
    """The real operations, with these options in place of the example's."""

    def shrunk(operation, sizes):
        return lambda *arguments, **options: operation(*arguments, **options | sizes)

    for name, sizes in TINY.items():
        monkeypatch.setattr(pes, name, shrunk(getattr(pes, name), sizes))


def robot_readings():
    """The names that an example of a control loop leaves to the reader's robot."""
    pose = [0.5, 0.0, 0.2, 1.0, 0.0, 0.0, 0.0]
    frame = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    return {
        **dict(zip(("x", "y", "z", "qx", "qy", "qz", "qw"), pose, strict=True)),
        "frames": {"frontview": frame, "agentview+orbit50": frame},
        "gripper_width_m": 0.08,
        "last_target": pes.Pose.from_array(pose),
    }


@for_each([page for page in MANUAL if EXAMPLE.search(page.read_text())])
@pytest.mark.usefixtures("tiny_operations")
def test_the_examples_on_a_page_run_in_order(page, tmp_path, monkeypatch):
    text = page.read_text()
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("```python"), "An indented example would not be run."
    monkeypatch.chdir(tmp_path)
    if any('Path("demos")' in example for example in examples):
        pes.collect("demos")
    names = robot_readings()
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), names)
