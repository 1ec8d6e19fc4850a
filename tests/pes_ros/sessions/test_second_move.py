"""Before a plain table, depth shows that a restored camera has moved again."""

import numpy as np
import pytest

from perception_stitching.operations.sim_snapshot import sim_snapshot
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_ros.nodes.base.messages import depth_message, image_message
from pes_ros.observation.rgbd import Pair
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.loading import load_rig
from pes_ros.sessions.restoring.place_watch import PlaceWatch
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.simulation import follow_expert

pytestmark = pytest.mark.slow

TURNED = "agentview+orbit50"
CLOSE = f"{TURNED}+back-15+tilt-8+fov40"
"""It sees little but the table."""
SIZE = (120, 160)


@pytest.fixture(scope="module")
def scene():
    with World(sim_setup("stack", ["agentview"])) as world:
        yield world, sim_snapshot(world, [TURNED, CLOSE], 1)


def seems_moved(scene, view, frames):
    snapshot = scene[1]
    restoration = Restoration(snapshot, snapshot, {view: view}, {view: Location(None)})
    watch, verdicts = PlaceWatch(restoration, RigCamera(name=view), load_rig("sim")), []
    for color, depth_mm in frames:
        watch.look(Pair(0, image_message(color, 0, ""), depth_message(depth_mm, 0, "")), due=True)
        verdicts.append(watch.seems_moved)
    return any(verdicts)


@pytest.mark.parametrize(
    ("view", "move"),
    [*((CLOSE, move) for move in ("pan2", "tilt-2", "roll2", "up3")), (TURNED, "left-3")],
)
def test_a_small_move_is_noticed(scene, view, move):
    world = scene[0]
    world.reset(1001)
    follow_expert(world, 15)
    before, after = (world.frame_with_depth(one, SIZE) for one in (view, f"{view}+{move}"))
    assert seems_moved(scene, view, [before, after, after, after])
    assert not seems_moved(scene, view, [before, *[after._replace(depth_mm=before.depth_mm)] * 3])


@pytest.mark.parametrize("view", [TURNED, CLOSE])
def test_the_arm_moved_objects_and_sway_are_no_move(scene, view):
    world, frames = scene[0], []
    world.reset(1002)
    for sway in ("pan0.4", "tilt-0.4", "left0.5", "roll0.4") * 2:
        follow_expert(world, 10)
        frames += [world.frame_with_depth(f"{view}+{sway}", SIZE)] * 3
    assert not seems_moved(scene, view, frames)


@pytest.mark.parametrize(
    ("region", "factor"),
    [(np.s_[50:, 20:140], 0.93), (np.s_[70:95, 60:100], 1.3), (np.s_[:], 1.01)],
    ids=["a tray", "a mirror", "a warmer sensor"],
)
def test_other_changes_of_depth_are_no_move(scene, region, factor):
    scene[0].reset(1003)
    frame = scene[0].frame_with_depth(TURNED, SIZE)
    frame.depth_mm[region] = factor * frame.depth_mm[region]
    assert not seems_moved(scene, TURNED, [frame] * 3)
