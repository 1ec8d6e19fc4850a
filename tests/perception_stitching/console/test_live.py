"""The Live screen, served by `pes up` for a rig of hardware, whose drivers are stand-ins."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from perception_stitching.speed.loop import at_rate
from pes_ros import topics
from tests.support.console.browser import PHONE
from tests.support.console.scenario import (
    UNHURRIED_HZ,
    Served,
    children,
    is_alive,
    press,
    unhurried_rig,
)
from tests.support.graph.rigs import write_rig

pytestmark = pytest.mark.slow
COUNT_NOTES = """() => {
  const start = OscillatorNode.prototype.start;
  window.notes = 0;
  OscillatorNode.prototype.start = function (when) { window.notes++; start.call(this, when); };
}"""
ASK = """async ([service, age_s, moment]) => {
  const [{ post }, { state }] = [await import("./parts/api.js"), await import("./parts/state.js")];
  const seen = { clock_s: state.clock_s - age_s, moment: moment ?? state.scenario.moment };
  return post("scenario/call", { service, seen }).catch((error) => error.message);
}"""
MOMENT = "async () => (await import('./parts/state.js')).state.scenario.moment"
REPAIRED = """async () => {
  const { gateOf } = await import("./parts/robot/situation.js");
  const gate = { mode: "stopped", reason: "camera 'side' has moved. Put it back", dry_run: true };
  return gateOf({ gate, has_gate: true, linked: true, verdict: { fault: null } }).reason;
}"""
STEER = """async () => {
  const socket = (await import("./parts/api.js")).openSocket("scenario/steer", { viewer: "me" });
  return new Promise((resolve) => (socket.onclose = ({ reason }) => resolve(reason)));
}"""


def gate_says(page, words):
    return page.locator(".gate").get_by_text(re.compile(words))


def test_trials_are_run_and_stopped_from_the_page(lab, viewers, work, tiny_policy):
    lab.robot(unhurried_rig(work), rate_hz=5.0)
    at_rate(tiny_policy, UNHURRIED_HZ, work)
    words = ("rig:=rig.yaml", "policy:=policy", "trials:=5", "timeout_s:=900", "home:=false")
    with Served(work, "up", "deploy", *words, "monitor:=false", "markers:=false") as up:
        page, phone = viewers.open(up.url), viewers.open(up.url, size=PHONE)
        page.evaluate(COUNT_NOTES)
        expect(gate_says(page, "Disarmed")).to_be_visible()
        expect(page.locator(".stream[data-state=live]")).to_have_count(2)
        expect(page.locator(".workspace circle.tool")).to_have_count(2)
        expect(page.get_by_text("All is well")).to_be_visible()
        expect(page.get_by_text("This rig has no dead-man")).to_be_visible()

        assert page.evaluate(REPAIRED) == "The cameras are in order again. This is a dry run"

        # Nothing steers this arm: not the page, nor its socket, nor the topic behind that.
        expect(page.locator(".steering")).to_have_count(0)
        assert page.evaluate(STEER) == "A browser steers only a simulated arm."
        node = lab.remote.node
        lab.until(lambda: node.count_subscribers("joy"))
        assert not node.count_subscribers(topics.CONSOLE_JOY)

        # A press expires on its way, and a stop overtakes it.
        assert "came too late" in page.evaluate(ASK, ["gate/arm", 3, None])
        before_stop = page.evaluate(MOMENT)
        phone.get_by_role("button", name="Stop").click()
        lab.until(lambda: page.evaluate(MOMENT) != before_stop)
        assert "The gate changed" in page.evaluate(ASK, ["gate/arm", 0, before_stop])
        assert "Unknown service" in page.evaluate(ASK, ["servo_node/pause_servo", 0, None])
        lab.let_gate_run(0.5)
        assert {status.mode for status in lab.gate_history} == {"disarmed"}

        press(page, "Arm", gate_says(page, "Armed"))
        expect(page.locator(".prompt")).to_contain_text("Trial 1 of 5")
        press(page, "Start", gate_says(page, "Policy is driving"))
        press(phone, "Accept: it succeeded", phone.locator(".prompt").get_by_text("Trial 2 of 5"))
        expect(page.locator(".prompt")).to_contain_text("Trial 2 of 5 · 1 succeeded")
        assert page.evaluate("notes") > 0
        page.get_by_role("button", name="Sound").click()
        notes = page.evaluate("notes")

        # Stop gets past more calls to a frozen node than a browser will make at a time.
        os.kill(policy := up.child("policy"), signal.SIGSTOP)
        expect(page.locator(".health")).to_contain_text("policy: It has gone silent")
        page.evaluate(f"() => [...Array(8)].forEach(() => ({ASK})(['policy/failure', 0]))")
        page.keyboard.press("Escape")
        lab.until(lambda: lab.gate.mode == "stopped")
        expect(gate_says(phone, "The operator stopped it")).to_be_visible()
        os.kill(policy, signal.SIGCONT)
        assert page.evaluate("notes") == notes
        phone.get_by_role("link", name="Data").click()
        expect(phone.locator(".strip")).to_contain_text("Stopped")

        # What has died never looks alive.
        lab.drivers["side"].kill()
        expect(page.locator("[data-name='camera/side']")).to_contain_text("Not live")
        os.kill(gate := up.child("gate"), signal.SIGSTOP)
        expect(gate_says(page, "The gate has gone silent")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.get_by_text("The stop was NOT confirmed")).to_be_visible()
        os.kill(gate, signal.SIGCONT)
        os.kill(up.child("pes_ros.nodes.clients.console"), signal.SIGKILL)
        expect(gate_says(page, "lost its link")).to_be_visible()
        expect(gate_says(page, "The operator stopped it")).to_be_visible()

        # The scenario outlives its console.
        started = children(up.process.pid)
        os.kill(up.child("perception_stitching.console"), signal.SIGKILL)
        expect(page.get_by_text("No connection to the console")).to_be_visible()
        lab.let_gate_run(1)
        assert up.process.poll() is None
    lab.until(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_the_console_ends_with_its_scenario(lab, work, end):
    write_rig(work)
    words = ("rig:=rig.yaml", "out:=demos", "teleop:=false", "markers:=false")
    with Served(work, "up", "record", *words) as up:
        started = children(up.process.pid)
        assert up.child("perception_stitching.console") in started
        up.process.send_signal(end)
        lab.until(lambda: not any(map(is_alive, started)))
