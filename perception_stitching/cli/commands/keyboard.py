import sys
from typing import Annotated

import typer

from perception_stitching.cli.robot_options import Namespace, RigName
from pes_models.errors import InputError

_KEYS = """\
move   w/s  x    a/d  y    r/f  z      turn   l/j  roll    i/k  pitch    q/e  yaw
g      gripper          m  arm the gate       hold h      go home
b      start            y  save, success      hold space  dead-man for replay and the policy
n      discard, failure                       any other key stops the arm; Ctrl-C quits"""


def command(
    rig: RigName = "sim",
    sim: Annotated[bool, typer.Option("--sim", help="The scenario is a rehearsal.")] = False,
    namespace: Namespace = "",
) -> None:
    """Steer the arm and press the session's buttons from this terminal, beside a running scenario.

    Example: pes keyboard sim_compliant
    """
    from pes_ros.bringup.joining import join
    from pes_ros.rig.loading import load_rig

    settings = load_rig(rig, sim)
    if not sys.stdin.isatty():
        raise InputError("pes keyboard reads single keys, so it needs a terminal. Run it in one.")
    with join(settings.network, namespace) as remote:
        from pes_ros.nodes.clients.terminal import publish_keys

        print(_KEYS)
        if (device := settings.teleop.device) != "keyboard" and not settings.simulated:
            print(f"The {device} steers this rig, so only m, b, y, n and stop act here.")
        publish_keys(remote, settings, lambda line: print(line, flush=True))
