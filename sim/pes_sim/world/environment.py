"""Builds the robosuite environment of a set-up."""

from typing import Any
from unittest import mock

from pes_models.dataset.episode import Setup
from pes_sim.rendering.fast_quality import simplify_assets
from pes_sim.robosuite_loader import robosuite
from pes_sim.tasks import ROBOTS, TASKS
from pes_sim.world.scenes import environment_class


def build_environment(setup: Setup) -> Any:
    """An environment with the default controller, OSC_POSE, and no renderer or observations."""
    stock = environment_class(TASKS[setup.task].environment)

    def edit_model_xml(environment: Any, xml: str) -> str:
        xml = stock.edit_model_xml(environment, xml)
        return xml if setup.render_quality == "full" else simplify_assets(xml)

    overrides = {"edit_model_xml": edit_model_xml, "_setup_observables": lambda environment: {}}
    # robosuite registers each subclass by name, so this one must not take the stock name.
    edited = type(f"Pes{stock.__name__}", (stock,), overrides)
    # Most of the start-up would go on compiling the robot alone, which only IK controllers use.
    with mock.patch.object(robosuite.models.robots.RobotModel, "set_mujoco_model"):
        return edited(
            robots=setup.robot or ROBOTS[0],
            control_freq=setup.actions.rate_hz,
            has_offscreen_renderer=False,
            use_camera_obs=False,
            hard_reset=False,
            ignore_done=True,
            seed=0,
        )
