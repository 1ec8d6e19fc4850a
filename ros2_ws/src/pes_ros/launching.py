"""A scenario as a ROS 2 launch description."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pes_ros.scenarios import SCENARIOS, plan
from pes_ros.share import PACKAGE


def describe(scenario: str) -> LaunchDescription:
    fields = SCENARIOS[scenario][0].model_fields
    defaults = {
        name: None if field.is_required() else str(field.default) for name, field in fields.items()
    }

    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        values = {name: given[name] for name in fields if given[name] != defaults[name]}
        return [
            Node(
                package=PACKAGE,
                executable=node.executable,
                name=node.name,
                namespace=node.namespace or None,
                parameters=[
                    {name: ParameterValue(value) for name, value in node.parameters.items()}
                ],
                remappings=list(node.remappings),
                additional_env=dict(node.environment),
                output="screen",
                on_exit=Shutdown(),
            )
            for node in plan(scenario, values)
        ]

    arguments = [
        DeclareLaunchArgument(name, default_value=defaults[name], description=field.description)
        for name, field in fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
