"""An exported bag as the episode that it was made from."""

from dataclasses import replace

import numpy as np

from pes_models.dataset.episode import Episode, Setup
from pes_models.errors import InputError
from pes_models.exchange import sidecar
from pes_models.exchange.importer import FieldError, checking_limits
from pes_models.exchange.overrides import with_setup
from pes_models.files.limits import require_episode
from pes_models.robot.preprocess import Camera
from pes_ros.bags import export_topics
from pes_ros.bags.playback import read_image
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag
from pes_ros.observation.frames import decode_frame


def is_export(bag: Bag) -> bool:
    """Whether `pes export` wrote the bag."""
    return (
        export_topics.SIDECAR in bag.topics
        and bag.topics[export_topics.SIDECAR].kind == message_types.BYTES
    )


def without_images(bag: Bag) -> Episode:
    """The exported episode, from its sidecar alone."""
    if not is_export(bag):
        raise FieldError(
            export_topics.SIDECAR, "is missing, so it needs a rig. Import it with --rig"
        )
    return sidecar.unpack(bag.message(bag.topics[export_topics.SIDECAR], 0).data.tobytes())


def with_images(bag: Bag, episode: Episode, setup: Setup) -> Episode:
    """The exported episode, with its images read from the bag.

    `setup` is the episode's own, but may have fewer cameras, or another size or task.
    """
    topics = export_topics.image_topics(episode.setup)
    with checking_limits(export_topics.SIDECAR) as where:
        require_episode(len(episode), (camera.size for camera in setup.cameras), where)
    images = {
        camera.name: _frames(bag, topics[camera.name], len(episode), replace(camera, crop=None))
        for camera in setup.cameras
    }
    return replace(with_setup(episode, setup), images=images)


def _frames(bag: Bag, name: str, steps: int, camera: Camera) -> np.ndarray:
    topic = bag.topics.get(name)
    count = topic.count if topic and topic.kind == message_types.IMAGE else 0
    if topic is None or count != steps:
        raise FieldError(name, f"has {count} images for {steps} steps. Export it again")
    frames = np.empty((steps, camera.size, camera.size, 3), np.uint8)
    for step in range(steps):
        message = read_image(bag, topic, step)
        try:
            frames[step] = camera.prepare(decode_frame(message))
        except InputError as error:
            raise FieldError(name, f"has a damaged image, number {step + 1}") from error
    return frames
