"""The Train screen takes a dataset to a policy."""

import json
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import perception_stitching as pes
from perception_stitching.console.training.plan import Plan
from perception_stitching.console.training.request import Request
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.errors import InputError
from pes_ros.rig.loading import load_rig
from tests.support.file_trees import hidden_in
from tests.support.synthetic import make_dataset, make_episode, make_replay


def train(page, steps):
    page.get_by_text("More options").first.click()
    page.get_by_label("Steps", exact=True).fill(str(steps))
    page.get_by_role("button", name="Train", exact=True).press("Enter")


def test_empty_folders_lead_to_the_step_before(console, viewers):
    page = viewers.open(console.url, "compare")
    page.get_by_role("link", name="Choose a policy to deploy").click()
    expect(page.get_by_text("Nothing to train on yet")).to_be_visible()
    expect(page.get_by_role("link", name="Record demonstrations")).to_have_attribute(
        "href", "#record"
    )
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_hidden()


@pytest.mark.slow
def test_training_is_watched_across_a_reload_cancelled_and_done(
    console, viewers, work, monkeypatch
):
    make_dataset(work / "<b>demos")
    page = viewers.open(console.url, "train")
    expect(page.get_by_text("Too few episodes")).to_be_visible()
    expect(page.get_by_text("scripted demonstrations first")).to_be_hidden()
    train(page, 20_000)
    expect(page.locator(".job .curves[data-points]")).to_be_visible()
    page.reload()
    expect(page.locator(".job .curves[data-points]")).to_be_visible()
    expect(page.locator(".job")).to_contain_text("of 20,000")
    expect(page.get_by_label("Name of the policy")).to_have_value("policy-2")
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    assert sorted(path.name for path in work.iterdir()) == ["<b>demos", "<b>demos-anchors.json"]
    page.get_by_role("button", name="Dismiss").click()

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 7):
            raise SystemExit

    monkeypatch.setattr("pes_models.train.steps.CHECKPOINT_PERIOD_S", 0.0)
    inputs = work / "<b>demos", work / "<b>demos-anchors.json"
    with pytest.raises(SystemExit):
        pes.train(*inputs, work / "policy", steps=12, progress=interrupt)
    expect(page.get_by_label("Name of the policy")).to_have_value("policy")
    train(page, 12)
    expect(page.locator(".job")).to_contain_text("It went on from step 6.")
    expect(page.locator(".job")).to_contain_text("from 3 episodes, was validated on 1 more")
    card = page.get_by_role("article", name="policy")
    expect(card).to_contain_text("Trained on 3 episodes of <b>demos, for 12 steps.")
    expect(card).to_contain_text(read_manifest(work / "policy").id)
    expect(card.locator(".curves")).to_have_attribute("data-points", "12")
    expect(card.get_by_role("button", name="Score in simulation")).to_be_hidden()
    assert hidden_in(work) == []

    card.get_by_role("button", name="Deploy…").click()
    expect(card.get_by_role("button", name="Deploy", exact=True)).to_be_in_viewport(ratio=1)
    card.get_by_label("A blind control shows").select_option("2")
    card.get_by_label("Let the simulator wait").check()
    with page.expect_request("**/scenario/start") as sent:
        page.route("**/scenario/start", lambda route: route.abort())
        card.get_by_role("button", name="Deploy", exact=True).click()
    arguments = json.loads(sent.value.post_data)["arguments"]
    assert (arguments["policy"], arguments["blind"], arguments["lockstep"]) == ("policy", 2, True)


@pytest.mark.slow
def test_scripted_demonstrations_join_a_copy_of_those_of_the_sim_rig(console, viewers, work):
    mine = replace(make_episode(load_rig("sim").setup), scene={"placement": 0})
    DatasetWriter(work / "demos", mine.setup).add(mine)
    page = viewers.open(console.url, "train/demos")
    expect(page.get_by_label("Add 100 scripted demonstrations first")).to_be_checked()
    expect(page.get_by_text("Too few episodes")).to_be_hidden()
    page.get_by_text("More options").click()
    page.get_by_label("Scripted demonstrations", exact=True).fill("1")
    expect(page.get_by_text("Too few episodes")).to_contain_text("add more scripted ones")
    page.get_by_text("More options").click()
    train(page, 2)
    expect(page.locator(".job[data-status=done], .job[data-status=failed]")).to_contain_text("Done")
    first, second = open_dataset(work / "demos-scripted").episodes
    assert (first.id, second.success, len(episode_paths(work / "demos"))) == (mine.id, True, 1)
    assert read_manifest(work / "policy").setup == mine.setup
    expect(page.get_by_label("Dataset").first).to_have_value("demos-scripted")
    expect(page.get_by_role("button", name="Score in simulation")).to_be_visible()


def test_a_damaged_dataset_or_policy_is_named_and_spoils_nothing_else(
    console, viewers, work, tiny_policy
):
    episode_paths(make_dataset(work / "demos"))[1].write_bytes(b"cut off")
    shutil.copytree(tiny_policy, work / "good")
    (shutil.copytree(tiny_policy, work / "bad") / "manifest.json").write_text("{}")
    pes.stitch(work / "good", work / "good", work / "mixed", slot=2)
    page = viewers.open(console.url, "train")
    expect(page.locator("form")).to_contain_text("episode_000001.h5 of demos cannot be read")
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_disabled()
    expect(page.locator("article", has_text="bad").get_by_role("alert")).to_be_visible()
    expect(page.get_by_role("article", name="mixed")).to_contain_text(
        "good, with the encoder of good in slot 2 (side)"
    )


def planned(console, dataset, name="new", **options):
    steps = Plan(console.desk, dataset).steps(Request(dataset=dataset, name=name, **options))
    return [step.operation for step in steps], steps[-1].arguments["anchors"].name


def test_anchors_are_shared_with_replays_and_chosen_anew_for_a_grown_dataset(
    console, work, tiny_policy
):
    shutil.copytree(tiny_policy.parent, work, dirs_exist_ok=True)
    make_replay(work / "replays", work / "dataset")
    pes.anchors(work / "dataset", work / "newer.json", count=9)
    assert planned(console, "replays") == planned(console, "dataset") == (["train"], "anchors.json")
    assert Plan(console.desk, "replays").describe()["stitches_with"] == ["policy"]

    make_dataset(work / "other", seed=1)
    assert planned(console, "other") == (["anchors", "train"], "other-anchors.json")
    assert planned(console, "other", name="other-anchors.json")[1] == "other-anchors-2.json"
    pes.anchors(work / "other", work / "other-anchors.json", count=30)
    writer = DatasetWriter(work / "other", make_episode().setup)
    for seed in range(5):
        writer.add(make_episode(seed=seed + 50))
    assert planned(console, "other") == (["anchors", "train"], "other-anchors-2.json")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "../outside"}, "outside the console's folder"),
        ({"name": "demos"}, "There is a 'demos' already"),
        ({"decoder": "gru"}, "Unknown decoder"),
    ],
)
def test_a_mistake_is_refused_before_any_step_runs(console, work, options, cause):
    make_dataset(work / "demos")
    with pytest.raises(InputError, match=cause):
        planned(console, "demos", **options)
