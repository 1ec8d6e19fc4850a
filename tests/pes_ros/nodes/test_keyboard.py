"""`pes keyboard` on a pseudo-terminal, with the record scenario and stand-in drivers, over DDS."""

import os
import pty
import signal
import subprocess
import sys
import termios

import numpy as np
import pytest

from pes_models.dataset.folder import episode_paths, open_dataset
from tests.support.graph.rigs import write_rig

pytestmark = pytest.mark.slow


def test_it_needs_a_terminal(pes):
    assert "needs a terminal" in pes.refused("keyboard")


def test_keys_alone_record_an_episode_and_a_stall_of_the_recorder_is_reported(lab, tmp_path):
    rig = write_rig(tmp_path, deadman=True, teleop={"device": "keyboard", "speed_m_s": 0.03})
    out = tmp_path / "demonstrations"
    lab.robot(rig)
    graph = lab.up("record", rig=str(rig), out=str(out))
    recorder = lab.session("recorder")
    keys, terminal = pty.openpty()
    lab.callback(os.close, keys)
    lab.callback(os.close, terminal)
    settings = termios.tcgetattr(terminal)
    command = [sys.executable, "-m", "perception_stitching", "keyboard", str(rig)]
    keyboard = subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True)
    lab.callback(keyboard.kill)

    def type_until(key, condition, every_s):
        lab.until(lambda: os.write(keys, key) and lab.remote.wait(condition, every_s))

    def descend_to(height_m):
        type_until(b"f", lambda: lab.gate.target[2] < height_m, 0.03)

    lab.until_phase(recorder, "waiting")
    type_until(b"m", lambda: lab.gate.mode == "holding", 1)
    type_until(b"b", lambda: recorder[-1].phase == "running", 1)
    descend_to(0.285)
    graph.processes["recorder"].send_signal(signal.SIGSTOP)
    descend_to(lab.gate.target[2] - 0.01)
    graph.processes["recorder"].send_signal(signal.SIGCONT)
    descend_to(lab.gate.target[2] - 0.015)
    type_until(b"y", lambda: episode_paths(out), 1)
    type_until(b"\x1b[A", lambda: lab.gate.mode == "stopped", 1)
    lab.until(lambda: any("Gaps: " in status.message for status in recorder))
    keyboard.send_signal(signal.SIGINT)

    assert "recorder: Recording" in keyboard.communicate(timeout=60)[0]
    assert keyboard.returncode == 0
    assert termios.tcgetattr(terminal) == settings
    (episode,) = open_dataset(out).episodes
    assert np.diff(episode.stamps_s).max() > 0.15
    assert episode.pose[-1, 2] < 0.285
    assert episode.action[:, 2].min() < 0
    np.testing.assert_allclose(episode.action[:, [0, 1, 3, 4, 5]], 0, atol=1e-6)
