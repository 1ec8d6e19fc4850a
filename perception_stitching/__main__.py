"""Runs `pes` as `python -m perception_stitching`."""

from perception_stitching.cli.main import main

main()
