"""Step 2 of the method: repeat the demonstrations under the new cameras."""

from pes_models.replay.controller import Replay

__all__ = ["Replay"]
