"""Where the launch files, rigs and DDS profiles are, however the package was installed."""

from pathlib import Path

PACKAGE = "perception_stitching"


def launch_folder() -> Path:
    """The folder with the launch files."""
    for parent in Path(__file__).absolute().parents:
        for root in (parent / "share" / PACKAGE, parent):
            if (root / "package.xml").is_file() and (root / "launch" / "rigs").is_dir():
                return root / "launch"
    raise FileNotFoundError(f"The data files of {PACKAGE} are missing. Install it again.")
