"""The Compare screen tables all trials as `pes info` does, and plays them."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from perception_stitching import info
from pes_models.dataset.episode import INTERVENTION, TrialLog, TrialSlot
from pes_models.dataset.folder import DatasetWriter, episode_paths
from tests.pes_models.dataset.test_corrections import MARKS
from tests.support.console.browser import PHONE
from tests.support.synthetic import make_dataset, make_episode, make_setup


def record(folder, second, outcomes, **log):
    """An outcome in words is a fault."""
    log = TrialLog("a1", "<i>policy", slots=(TrialSlot("front", "front"), second), **log)
    writer = DatasetWriter(folder, make_setup())
    for outcome in outcomes:
        fault = outcome if isinstance(outcome, str) else None
        trial = replace(log, not_counted=fault)
        writer.add(replace(make_episode(), trial=trial, success=None if fault else outcome))


@pytest.mark.slow
def test_trials_are_tabled_played_and_followed_as_they_are_recorded(console, viewers, work):
    home, moved = TrialSlot("side", "side"), TrialSlot("side+pan6", "side")
    make_dataset(work / "demos")
    record(work / "runs/trials", moved, [False, "a camera's fault", True])
    record(work / "runs/trials", home, [True, True, True, False])
    record(work / "control", home, [False], blind_slot=2)
    page = viewers.open(console.url, "compare")
    rows = page.locator("tbody tr")
    expect(rows.locator(".badge")).to_have_text(["as trained", "not repaired", "blind control"])
    expect(rows.locator(".count")).to_have_text(["3 of 4", "1 of 2", "0 of 1"])
    expect(rows.locator(".faults")).to_have_text(["", re.compile("1 . a camera's fault"), ""])
    expect(rows.nth(1)).to_contain_text("<i>policy")
    expect(rows.nth(1)).to_contain_text("front, side+pan6")
    low, high = info(work / "runs/trials")["trials"][1]["interval"]
    expect(rows.first).to_contain_text(f"75% {low:.0%} to {high:.0%}")
    scale, bar = (rows.first.locator(one).bounding_box() for one in (".rate-bar", ".range"))
    drawn = [(bar["x"] - scale["x"] + end) / scale["width"] for end in (0, bar["width"])]
    assert drawn == pytest.approx([low, high], abs=0.02)

    rows.first.get_by_role("radio").press("ArrowDown")
    page.get_by_role("radio", name="Trial 1: failure").press("ArrowRight")
    expect(page.locator(".viewer")).to_contain_text("Trial 2: not counted: a camera's fault")
    expect(page.locator(".viewer .player[data-step]")).to_be_visible()
    expect(page.get_by_role("link", name="Open in Data")).to_have_attribute(
        "href", "#data/runs%2Ftrials/episode_000001.h5"
    )

    record(work / "runs/trials", moved, [True])
    record(work / "runs/trials", replace(moved, restored=True), [True])
    episode_paths(work / "runs/trials")[6].write_bytes(b"cut off")
    expect(rows.locator(".count")).to_have_text(["3 of 3", "2 of 3", "1 of 1", "0 of 1"])
    expect(rows.nth(2)).to_contain_text("restored view")
    expect(page.get_by_text("1 of the files in runs/trials cannot be read")).to_be_visible()
    expect(page.get_by_role("radio", name="Trial 2: not counted")).to_be_focused()

    helped = replace(make_episode(), trial=TrialLog("b2", "weak"), extras={INTERVENTION: MARKS})
    DatasetWriter(work / "control", make_setup()).add(helped)
    expect(rows.last.locator(".count")).to_have_text("0 of 11 assisted")
    rows.last.click()
    expect(page.locator(".viewer")).to_contain_text("Trial 1: assisted")

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.get_by_role("link", name="Open in Data").click()
    expect(page.get_by_text("The operator took over for 4 of its 8 steps")).to_be_visible()
    page.evaluate("location.hash = 'train/demos'")
    expect(page.get_by_label("control, with your corrections in 1 trial")).to_be_visible()
