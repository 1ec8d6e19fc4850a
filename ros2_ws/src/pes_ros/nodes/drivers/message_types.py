"""A driver's own message types, which are imported only when the rig names that driver."""

import importlib
import os
from types import ModuleType

from pes_models.errors import InputError


def driver_types(module: str, setting: str, *names: str) -> ModuleType:
    """Import a module of message types, of which the rig's `setting` needs these `names`."""
    package, release = module.partition(".")[0], os.environ.get("ROS_DISTRO") or "jazzy"
    try:
        types = importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"The rig's {setting} needs the ROS package {package}. Install "
            f"ros-{release}-{package.replace('_', '-')} and source ROS 2, "
            "or rehearse with sim:=true."
        ) from None
    if missing := [name for name in names if not hasattr(types, name)]:
        raise InputError(
            f"The rig's {setting} needs {missing[0]}, which this release of {package} lacks. "
            "Use ROS 2 Jazzy or later, or another driver."
        )
    return types
