"""Presses and stops on their way to a rig of hardware, whose drivers are stand-ins."""

import asyncio
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from perception_stitching.console.scenario.running import Seen
from pes_models.errors import InputError
from pes_ros.bringup.description import describe, rig_of
from pes_ros.rig.loading import shipped_rigs
from pes_ros.rig.schema import Rig
from tests.support.console.scenario import child_with, start, unhurried_rig, until

LINK = "pes_ros.nodes.clients.console"


@pytest.fixture
def scenario(lab, console, work):
    lab.robot(unhurried_rig(work), rate_hz=5.0)
    # A downloaded folder may hold anything, and no node runs it.
    (work / "yaml.py").write_text("raise SystemExit('This is no library.')")
    return start(console, "record", out="demos", teleop=False)


def linked_mode(state):
    """A new link takes a moment to hear the gate."""
    return state["linked"] and state["gate"] and state["gate"]["mode"]


@pytest.mark.parametrize("rig", shipped_rigs())
@pytest.mark.parametrize("sim", [False, True])
def test_a_description_carries_the_rig_that_the_nodes_have(rig, sim):
    about = json.loads(json.dumps(describe("record", {"rig": rig, "out": "demos", "sim": sim})))
    assert Rig.model_validate(about["rig_values"]) == rig_of(about["arguments"])


@pytest.mark.slow
def test_a_stop_arrives_though_the_link_dies_or_hangs_and_the_rig_is_broken(
    lab, console, work, scenario
):
    (work / "rig.yaml").write_text("cameras: [")
    for fault in (signal.SIGKILL, signal.SIGSTOP):
        lab.arm()
        until(console, lambda state: linked_mode(state) == "holding")
        os.kill(child_with(LINK), fault)
        # Playwright may hold this thread's event loop.
        with ThreadPoolExecutor() as pool, pytest.raises(InputError, match=r"no link|not answered"):
            pool.submit(asyncio.run, scenario.stop()).result()
        lab.until(lambda: lab.gate.mode == "stopped")
        assert lab.gate.reason == "the operator stopped it"
        until(console, lambda state: linked_mode(state) == "stopped")


@pytest.mark.slow
def test_a_press_answers_only_its_own_prompt_and_reaches_no_other_gate(
    lab, console, work, scenario
):
    def seen(phase):
        state = until(console, lambda state: (state["recorder"] or {}).get("phase") == phase)
        return {"moment": state["moment"], "turn": state["recorder"]["turn"]}

    def press(service, what):
        scenario.call(service, Seen(clock_s=time.monotonic(), **what))

    def is_recording():
        with suppress(InputError):
            press("recorder/start", seen("waiting"))
            return True

    lab.arm()
    waiting = seen("waiting")
    lab.until(is_recording)
    running = seen("running")
    # Another viewer's Undo would discard the episode that has just begun.
    with pytest.raises(InputError, match="answered just as you pressed"):
        press("recorder/discard", waiting)
    assert seen("running") == running
    # After a failure the arm goes home.
    with pytest.raises(InputError, match="The gate changed"):
        press("policy/failure", {"moment": "before a stop"})

    with lab.up("record", rig=str(work / "rig.yaml"), out=str(work / "more"), teleop=False):
        moment = until(console, lambda state: state["gates"] == 2)["moment"]
        with pytest.raises(InputError, match="Another scenario's gate"):
            press("gate/home", {"moment": moment})
