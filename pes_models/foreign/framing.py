"""How a camera's frame becomes the image that a foreign policy was trained on."""

import math
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from pes_models.errors import InputError
from pes_models.files.limits import MAX_FRAME_SIDE
from pes_models.robot.preprocess import Camera

_Pixels = Annotated[int, Field(gt=0, le=MAX_FRAME_SIDE)]
_Offset = Annotated[int, Field(ge=0, le=MAX_FRAME_SIDE)]
Name = Annotated[str, Field(min_length=1)]
OPEN = "FILL IN"
"""Stands for what `pes describe` could not tell. No description that holds it can be read."""
_SAME_SHAPE = 0.02
_USUAL_FRAME = (480, 640)
_FLIPS = {"vertical": np.s_[::-1], "horizontal": np.s_[:, ::-1], "both": np.s_[::-1, ::-1]}


class Section(BaseModel):
    """A part of a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _is_filled_in(cls, value: Any) -> Any:
        if isinstance(value, str) and value.startswith(OPEN):
            raise ValueError("fill this in, as docs/own-policy.md explains")
        return value


class Framing(Section):
    """One slot: the camera `name`, whose image of this size goes to the policy under `key`.

    Attributes:
        crop: (x, y, width, height) in the camera's pixels. Without it, the whole frame is used.
        fit: What to do if that has another shape: take its `centre`, `stretch` it, or `pad` it
            with black, as openpi does. Without it, another shape is refused.
    """

    name: Name
    key: Name
    width: _Pixels
    height: _Pixels
    crop: tuple[_Offset, _Offset, _Pixels, _Pixels] | None = None
    fit: Literal["centre", "stretch", "pad"] | None = None
    flip: Literal["vertical", "horizontal", "both"] | None = None
    channels: Literal["last", "first"] = "last"

    def region(self, frame_height: int, frame_width: int) -> tuple[int, int, int, int]:
        """The (x, y, width, height) that the policy sees of a frame of this size."""
        x, y, width, height = 0, 0, frame_width, frame_height
        if self.crop:
            x, y, width, height = Camera(self.name, crop=self.crop).region(height, width)
        if self.fit == "centre":
            scale = min(width / self.width, height / self.height)
            sides = max(round(self.width * scale), 1), max(round(self.height * scale), 1)
            return x + (width - sides[0]) // 2, y + (height - sides[1]) // 2, *sides
        if self.fit is None and abs(width * self.height / (height * self.width) - 1) > _SAME_SHAPE:
            raise InputError(
                f"Camera '{self.name}' gives {width}x{height} pixels, and the policy takes "
                f"{self.width}x{self.height}, which is another shape. Use the resolution of "
                "training, or give that camera a `fit` in policy.yaml: centre, stretch or pad."
            )
        return x, y, width, height

    def least_frame(self, frame_height: int, frame_width: int) -> tuple[int, int]:
        """The smallest (height, width) to which such a frame can shrink and fill the image."""
        _, _, width, height = self.region(frame_height, frame_width)
        scales = (self.width / width, self.height / height)
        scale = min(min(scales) if self.fit == "pad" else max(scales), 1)
        return math.ceil(round(frame_height * scale, 6)), math.ceil(round(frame_width * scale, 6))

    @property
    def simulated_frame(self) -> tuple[int, int]:
        """The (height, width) at which a simulator draws for it, as a camera of 640x480."""
        if self.crop:
            return _USUAL_FRAME
        fills_its_height = self.fit == "centre" and self.width <= self.height
        if self.fit is None or fills_its_height:
            return self.height, self.width
        return self.least_frame(*_USUAL_FRAME)

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        """The upright uint8 image (height, width, 3) of a frame."""
        x, y, width, height = self.region(*frame.shape[:2])
        region = frame[y : y + height, x : x + width]
        if self.fit == "pad":
            from openpi_client.image_tools import resize_with_pad

            return resize_with_pad(region, self.height, self.width)
        return cv2.resize(region, (self.width, self.height), interpolation=cv2.INTER_AREA)

    def as_input(self, image: np.ndarray) -> np.ndarray:
        """A prepared image, turned and laid out as the policy takes it."""
        image = image[_FLIPS[self.flip]] if self.flip else image
        return image.transpose(2, 0, 1) if self.channels == "first" else image
