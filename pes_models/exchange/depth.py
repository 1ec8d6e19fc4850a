"""Tells depth from colour, by a stream's name and by its values."""

import re

import numpy as np

from pes_models.exchange.importer import FieldError

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


def named_as_depth(key: str) -> bool:
    """Whether a stream's name says that it is depth.

    Depth is often stored in three channels, grey or coloured, with only its name to say so.
    """
    words = {word.lower() for word in _WORD.findall(key)}
    return bool(words & {"depth", "depths", "depthmap", "disparity"}) and (
        # As in depth_camera_rgb, but not color_depth or aligned_depth_to_color.
        not re.search(r"(?i)depth[^a-z]*cam.*(rgb|colou?r)", key)
    )


def is_grey(frame: np.ndarray) -> bool:
    """Whether the channels of a frame (H, W, 3) are all the same."""
    return bool((frame == frame[..., :1]).all())


def depth_error(key: str) -> FieldError:
    """The error for a camera whose frames turn out to be depth."""
    return FieldError(
        key,
        "has one channel of more than 8 bits, so it is depth and not colour. "
        "Name only the colour cameras in --cameras",
    )
