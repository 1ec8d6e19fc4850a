"""Simulated frames for the camera monitor, and the faults that are laid over it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose
from pes_sim.rendering.cameras import WRIST_CAMERA

STEPS_PER_LOOK = 4
MOVES = {
    "orbit +3": ("orbit", 3),
    "orbit -3": ("orbit", -3),
    "pan +3": ("pan", 3),
    "pan -3": ("pan", -3),
    "tripod +3": ("tripod", 3),
    "tripod -3": ("tripod", -3),
    "tilt +3": ("tilt", 3),
    "tilt -3": ("tilt", -3),
    # 20 pixels of a 640x480 frame with the fixed cameras' 45 degree lens.
    "nudge +20 px": ("tripod", 2),
    "nudge -20 px": ("pan", -2),
    "orbit +15": ("orbit", 15),
    "orbit +50": ("orbit", 50),
}
SKINS = ((224, 172, 140), (141, 85, 56), (255, 219, 190), (70, 110, 200))
SLEEVES = ((235, 235, 235), (120, 120, 120), (25, 25, 28), (40, 60, 120), (150, 40, 40))


@dataclass(frozen=True)
class Instant:
    """The scene at one of the monitor's looks."""

    scene: dict
    pose: Pose
    width_m: float


def picture(world, camera, kind=None, degrees=0, size=84):
    """`pan` and `tilt` turn a camera about its own axes, and `tripod` about the vertical."""
    if kind == "orbit":
        return world.picture(f"{camera}+orbit{degrees}", size)
    axes = world.environment.sim.data._data.camera(camera).xmat
    before = axes.copy()
    if kind:
        turn = Rotation.from_euler({"pan": "y", "tilt": "x", "tripod": "z"}[kind], degrees, True)
        matrix = before.reshape(3, 3)
        turned = turn.as_matrix() @ matrix if kind == "tripod" else matrix @ turn.as_matrix()
        axes[:] = turned.ravel()
    frame = world.picture(camera, size)
    axes[:] = before
    return frame


def moves_of(camera):
    own = ("pan +3", "pan -3", "tilt +3", "tilt -3")
    return own if camera == WRIST_CAMERA else tuple(MOVES)


def instants(world, targets, closed):
    """Drive the world, and note it as often as the monitor looks."""
    noted = []
    for step, command in enumerate(zip(targets, closed, strict=True)):
        if step % STEPS_PER_LOOK == 0:
            noted.append(Instant(world.scene(), world.pose(), world.gripper_width_m()))
        world.step(*command)
    return noted


def roam(world, rng, steps=24):
    """Drive the arm where no demonstration went, as an operator or a lost policy might."""
    start = world.pose()
    goal = start.moved(rng.uniform((-0.15, -0.3, 0), (0.15, 0.3, 0.25)), (0, 0, rng.uniform(-1, 1)))
    targets = [start.toward(goal, 0.015 * step, 0.05 * step) for step in range(1, steps + 1)]
    return instants(world, targets, [False] * steps)


def with_hand(images, rng):
    """A drawn hand and forearm reach in from a random side, linger and leave."""
    angle, width = rng.uniform(0, 2 * np.pi), int(rng.integers(10, 26))
    outward = np.array([np.cos(angle), np.sin(angle)])
    goal = rng.uniform(28, 56, 2)
    skin, sleeve = SKINS[rng.integers(len(SKINS))], SLEEVES[rng.integers(len(SLEEVES))]
    shown = []
    for image, phase in zip(images, np.linspace(0.1, 0.9, len(images)), strict=True):
        palm = goal + outward * 70 * max(0, abs(2 * phase - 1) - 0.5) + rng.normal(0, 1, 2)
        layer = np.zeros((84, 84, 4), np.uint8)

        def stroke(start, end, colour, thickness, layer=layer):
            ends = (tuple(map(int, point)) for point in (start, end))
            cv2.line(layer, *ends, (*colour, 255), thickness, cv2.LINE_AA)

        for spread in np.linspace(-0.6, 0.6, 5):
            finger = np.array([np.cos(angle + spread), np.sin(angle + spread)])
            stroke(palm, palm - finger * width, skin, width // 5)
        stroke(palm, palm + outward * width, skin, width)
        stroke(palm + outward * 1.3 * width, palm + outward * 150, sleeve, width + 3)
        alpha = layer[..., 3:] / 255
        shadow = 1 - 0.25 * np.roll(cv2.GaussianBlur(alpha, (0, 0), 3), 5, axis=0)[..., None]
        shown.append(image * shadow * (1 - alpha) + layer[..., :3] * (0.85 + 0.15 * blotches(rng)))
    return shown


def with_blocker(image, rng):
    """Something in the colour of a hand or a sleeve hides 45% of the view, from a random side."""
    hidden, colours = image.copy(), SKINS + SLEEVES
    np.rot90(hidden, rng.integers(4))[:, :38] = colours[rng.integers(len(colours))]
    return hidden


def blotches(rng):
    """A smooth random field (84, 84, 1) in about [0, 1]."""
    return cv2.resize(rng.random((3, 3)), (84, 84), interpolation=cv2.INTER_CUBIC)[..., None]


def cover(rng):
    """Something out of focus on the lens: a cap, a finger, a cloth or paper."""
    colours = ((6, 6, 6), (110, 35, 25), (90, 90, 95), (200, 195, 185))
    return np.array(colours[rng.integers(len(colours))]) * (0.75 + 0.25 * blotches(rng))


class Sensor:
    """Adds noise, and light that drifts by 15% in level, 3% in colour and 4% across the view."""

    def __init__(self, rng):
        self.rng = rng
        self.phase = rng.uniform(0, 2 * np.pi)

    def __call__(self, image):
        self.phase += 0.02
        level = 1 + 0.15 * np.sin(self.phase)
        colour = 1 + 0.03 * np.sin(0.7 * self.phase) * np.array([1, 0, -1])
        slope = 1 + 0.02 * np.sin(1.3 * self.phase) * np.linspace(-1, 1, 84)[:, None]
        lit = image * level * colour * slope + self.rng.normal(0, 3, image.shape)
        return lit.clip(0, 255).round().astype(np.uint8)
