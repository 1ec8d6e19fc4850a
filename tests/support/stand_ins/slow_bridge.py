"""The sim bridge as on a busy machine, where a step takes three control periods."""

import sys
import time

from pes_ros.nodes.base.running import run
from pes_ros.nodes.sim_bridge import SimBridgeNode


class SlowBridge(SimBridgeNode):
    def _step(self):
        time.sleep(3 * self.rig.actions.spec.period_s)
        super()._step()


if __name__ == "__main__":
    sys.exit(run(SlowBridge))
