"""What the page may ask of a scenario, and how the console starts and ends its own."""

import signal
import time
from types import SimpleNamespace

import pytest

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.scenario.allowed import parameters
from perception_stitching.console.scenario.pilot import Pilot, Steering
from pes_models.dataset.folder import episode_paths
from pes_models.errors import InputError
from tests.support.console.scenario import (
    Served,
    child_with,
    children,
    is_alive,
    unhurried_rig,
    until,
)
from tests.support.graph.rigs import CAMERA, write_rig

GATE_ONLY = {"teleop": False, "markers": False}


@pytest.mark.parametrize(
    ("node", "values", "cause"),
    [
        ("controller_manager", {"update_rate": 1}, "node"),
        ("gate", {"dry_run": False}, "node"),
        ("policy", {"out": "trials"}, "parameter"),
        ("replay", {"episodes": "3"}, "takes a"),
        ("replay", {"out": "../replays"}, "outside"),
        ("policy", {"policy": "link/policy"}, "outside"),
        # Its result would be written to the cache.
        ("policy", {"encoder": "donor:2"}, "parameter"),
        ("replay", {"source": "demos"}, "leads outside"),
        ("replay", {"out": "replays"}, "leads outside"),
    ],
)
def test_only_our_live_parameters_can_be_set_and_only_to_paths_inside(work, node, values, cause):
    (work / "link").symlink_to(work.parent)
    for link in (work / "demos" / "snapshots" / "a1", work / "replays" / "removed"):
        link.parent.mkdir(parents=True)
        link.symlink_to(work.parent)
    with pytest.raises(InputError, match=cause):
        parameters(WorkFolder(work), node, values)


def test_names_among_parameters_become_whole_paths(work):
    values = parameters(WorkFolder(work), "policy", {"policy": "~"})
    assert values == {"policy": f"{work}/~"}


@pytest.mark.parametrize(
    ("scenario", "arguments", "cause"),
    [
        ("record", {"out": "../demos"}, "outside"),
        ("record", {"out": ""}, "Fill in 'out'"),
        ("record", {"out": "demos", "rig": "../rig.yaml"}, "outside"),
        ("record", {"out": "demos", "rig": "rig.yaml"}, "lens.yaml' is outside"),
        ("record", {"out": "demos", "sed": 3}, "Did you mean 'seed'"),
        ("deploy", {"policy": "p", "snapshot": "../old"}, "outside"),
        ("recrd", {}, "Did you mean 'record'"),
    ],
)
def test_a_wrong_form_starts_nothing(work, scenario, arguments, cause):
    write_rig(work.parent)
    write_rig(work, cameras=[CAMERA | {"name": "a", "topic": "a", "intrinsics": "../lens.yaml"}])
    desk = Desk(WorkFolder(work))
    with pytest.raises(InputError, match=cause):
        desk.start_scenario(scenario, arguments)
    assert desk.scenario is None


def test_steering_that_was_held_up_or_is_out_of_turn_moves_nothing():
    sent = []
    pilot = Pilot(SimpleNamespace(tell=sent.append))

    def steer(viewer, age_s=0.0):
        clock_s = time.monotonic() - age_s
        pilot.steer(viewer, Steering(axes=[1, 0, 0, 0, 0, 0], buttons=["deadman"], clock_s=clock_s))

    steer("first")
    steer("second")
    pilot.leave("second")
    steer("first", age_s=1.5)
    pilot.leave("first")
    steer("second")
    assert [order["buttons"] for order in sent] == [["deadman"], [], [], ["deadman"]]


@pytest.mark.slow
def test_a_real_rig_gets_no_second_gate_and_a_refusal_names_its_node(lab, console, work):
    rig = write_rig(work)
    arguments = GATE_ONLY | {"rig": "rig.yaml", "policy": "missing", "monitor": False}

    def ending():
        console.desk.start_scenario("deploy", arguments)
        lab.until(lambda: console.desk.scenario is None)
        return console.desk.state()["ended"]

    with lab.up("record", rig=str(rig), out=str(work / "demos"), **GATE_ONLY):
        lab.until(lambda: lab.gate_history)
        assert "Another scenario is running" in ending()["why"]
    ended = ending()
    assert (ended["node"], ended["failed"]) == ("policy", True)
    assert "refused its input" in ended["why"]
    assert str(work / "missing") in ended["why"]


@pytest.mark.slow
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_console_stops_its_arm_and_keeps_the_episode(lab, viewers, work, end):
    lab.robot(unhurried_rig(work), rate_hz=5.0)
    recorder = lab.session("recorder")
    with Served(work, "console", "--port", "0") as served:
        page = viewers.open(served.url, "record")
        page.get_by_role("button", name="Start the recorder").click()
        lab.arm()
        lab.until(lambda: recorder and recorder[-1].message.endswith("start episode 0"))
        lab.remote.call("recorder/start")
        lab.let_gate_run(2)
        started = children(served.process.pid)
        served.process.send_signal(end)
        lab.until(lambda: lab.gate.reason == "the gate is shutting down")
        served.process.send_signal(end)
        lab.until(lambda: served.process.poll() is not None and not any(map(is_alive, started)))
        assert ("It is kept as" in served.said) == (end == signal.SIGINT)
    assert len(episode_paths(work / "demos" / "removed")) == 1


@pytest.mark.slow
def test_two_consoles_simulations_do_not_hear_each_other(console, work):
    other = Desk(WorkFolder(work))
    try:
        for desk in (console.desk, other):
            desk.start_scenario("sim", GATE_ONLY)
        until(console, lambda state: state.get("gate") and other.state()["scenario"].get("gate"))
        states = [desk.state()["scenario"] for desk in (console.desk, other)]
    finally:
        other.close()
    assert [state["gates"] for state in states] == [1, 1]
    assert states[0]["domain_id"] != states[1]["domain_id"]

    # Switching is asked for, and a refused switch ends nothing.
    first, desk = console.desk.scenario, console.desk
    with pytest.raises(InputError, match="End it first"):
        desk.start_scenario("record", {"out": "demos"})
    with pytest.raises(InputError, match="outside"):
        desk.start_scenario("record", {"out": "../demos"}, switch=True)
    assert desk.scenario is first
    assert not first.ending
    gate = child_with("gate")
    desk.start_scenario("record", GATE_ONLY | {"out": "demos"}, switch=True)
    assert not is_alive(gate)
    assert desk.state()["scenario"]["name"] == "record"
