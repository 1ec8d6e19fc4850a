"""A driver's own message types, which are imported only when the rig names that driver."""

import importlib
from types import ModuleType

from pes_models.errors import InputError


def driver_types(module: str, setting: str) -> ModuleType:
    """Import a module of message types, which the rig's `setting` needs."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(
            f"The rig's {setting} needs the ROS package {package}. Install "
            f"ros-jazzy-{package.replace('_', '-')} and source ROS 2, or rehearse with sim:=true."
        ) from None
