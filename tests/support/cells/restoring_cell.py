"""Simulated cameras before the real restoration flow, with looks in place of a clock."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.config.manifest import read_views
from pes_ros.observation.assembler import SyncedSample
from pes_ros.rig.loading import load_rig
from pes_ros.sessions.restoring.flow import RestorationFlow
from pes_ros.sessions.restoring.store import RestorationStore
from pes_ros.sessions.restoring.watch import RestoredWatch

NAMES = ("frontview", "agentview")
SIZE = (480, 640)


class RestoringCell:
    """`view` is what the second camera sees. Relocation is slow, so `known` keeps its results."""

    def __init__(self, world, policy, folder, known, view="agentview", source=None):
        self.world, self.view, self.covered = world, view, False
        self.frozen = {}
        self.trial_running = self.replay_under_way = False
        self.attempts, self.pictures, self._known = 0, [], known
        self._source = source or policy
        self.store = RestorationStore(folder / "rig.yaml")
        watch = RestoredWatch(NAMES, read_views(policy))
        self.flow = RestorationFlow(self, load_rig("sim"), watch, self.store, self._source)
        self.problems = self.flow.use_stored()

    @property
    def phase(self):
        return self.flow.status.phase

    @property
    def faults(self):
        return [(fault.camera, fault.cause) for fault in self.flow.watch.faults]

    def look(self, times=1):
        world = self.world
        for _ in range(times):
            images = {name: world.picture(view, 84) for name, view in self._views()}
            images["agentview"] *= not self.covered
            images |= self.frozen
            self.flow.look(SyncedSample(0.0, {}, images, world.pose(), world.gripper_width_m(), {}))

    def until(self, phase):
        for _ in range(30):
            self.look()
            if self.phase == phase:
                return
        raise AssertionError(self.flow.status)

    def depths_mm(self, cameras, stamp_s):
        views = dict(self._views())
        return {one: self.world.frame_with_depth(views[one], (120, 160))[1] for one in cameras}

    def snapshot(self):
        self.attempts += 1
        return Snapshot({}, tool_pose=self.world.pose())

    def abandon_snapshot(self):
        """It listens to nothing."""

    def in_background(self, work):
        key = (self._source, self.view, tuple(self.world.scene()["qpos"]))
        if key not in self._known:
            source, new, *rest = work.args
            self._known[key] = work.func(source, replace(new, cameras=self._cameras()), *rest)
        done = Future()
        done.set_result(self._known[key])
        return done

    def show(self, picture):
        self.pictures.append(picture)

    def _views(self):
        return zip(NAMES, ("frontview", self.view), strict=True)

    def _cameras(self):
        return {
            name: CameraSnapshot(
                *self.world.frame_with_depth(view, SIZE),
                Intrinsics(*SIZE[::-1], self.world.intrinsics(view, SIZE), np.zeros(5)),
            )
            for name, view in self._views()
        }
