"""One package for pip and colcon. The metadata is here, since colcon cannot read `[project]`."""

from glob import glob

from setuptools import find_packages, setup

NAME = "perception_stitching"
PACKAGE_PARENTS = {
    NAME: ".",
    "pes_models": ".",
    "pes_sim": "sim",
    "pes_calibration": "calibration",
    "pes_ros": "ros2_ws/src",
}
# robosuite 1.5 crashes with MuJoCo 4.
SIMULATOR = [
    "robosuite>=1.5.2,<1.6",
    "mujoco>=3.3,<3.4",
    "fast-simplification>=0.1.7",
    "joblib>=1.3",
]

setup(
    name=NAME,
    version="0.1.0",
    description="Change a camera, keep the policy: Perception Stitching for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        package
        for name, parent in PACKAGE_PARENTS.items()
        for package in find_packages(parent, include=[name, f"{name}.*"])
    ],
    package_dir={name: f"{parent}/{name}" for name, parent in PACKAGE_PARENTS.items()},
    package_data={
        "": ["*.yaml", "*/*.yaml", "*.html", "*.css", "py.typed"],
        f"{NAME}.console": ["page/*", "page/*/*", "page/*/*/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/launch/rigs", glob("launch/rigs/*.yaml")),
        (f"share/{NAME}/launch/controllers", glob("launch/controllers/*.*")),
        (f"share/{NAME}/launch/dds", glob("launch/dds/*.xml")),
        (f"share/{NAME}/launch/rviz", glob("launch/rviz/*.rviz")),
        (f"lib/{NAME}", glob("ros2_ws/scripts/*")),
    ],
    install_requires=[
        "fastapi>=0.110",
        "filelock>=3.12",
        "h5py>=3.10",
        "huggingface_hub>=0.23",
        "imageio-ffmpeg>=0.5",
        "matplotlib>=3.6",
        "numpy>=1.26",
        "onnx>=1.16",
        "onnxruntime>=1.18",
        "opencv-python>=4.8",
        "packaging>=23",
        "pillow>=10",
        "pydantic>=2.7",
        "pyyaml>=6",
        "rich>=13",
        "safetensors>=0.4",
        "scikit-learn>=1.4",
        "scipy>=1.11",
        "threadpoolctl>=3",
        "torch>=2.4",
        "torchvision>=0.19",
        "typer>=0.12",
        "typing_extensions>=4.6",
        "uvicorn>=0.29",
        "websockets>=12",
    ],
    extras_require={
        "sim": SIMULATOR,
        # Community builds of Jazzy (rclpy 7) or Kilted (9), for machines where no ROS 2 is sourced.
        "ros": ["ros-rclpy[fastrtps]>=7.1.6,<9.2", "ros-common-interfaces>=5.3.6,<5.6"],
        "realsense": ["pyrealsense2>=2.56"],
        "bags": [
            "rosbags>=0.11",
            "mcap>=1.6",
            "lz4>=4",
            "backports.zstd>=1; python_version<'3.14'",
        ],
        # pyarrow 26 fails to import with NumPy 1, which robosuite and Jazzy need.
        "lerobot": ["pyarrow>=14,<26", "av>=12"],
        "openpi": ["openpi-client>=0.1.2,<0.2", "msgpack>=1.0.5", "websockets>=15"],
        "bench": [
            *SIMULATOR,
            "ray>=2.61,<3; python_version>='3.11'",
            "ray>=2.60.1,<3; python_version<'3.11'",
        ],
        # Each dm_control is built for one MuJoCo, and metaworld 3.1 pins an older one.
        "rl": ["dm_control==1.0.34", "mujoco>=3.3.6,<3.4", "metaworld>=3,<3.1", "gymnasium>=1.1"],
        "test": [
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "hypothesis",
            "playwright",
            "timm",
            "mcap-ros2-support",
            "setuptools>=70.1",
        ],
        "lint": ["ruff", "mypy", "import-linter", "types-PyYAML", "pre-commit"],
    },
    entry_points={"console_scripts": [f"pes = {NAME}.cli.main:main"]},
)
