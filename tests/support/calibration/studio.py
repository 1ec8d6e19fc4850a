"""A ray tracer for boards, with known truth. It uses nothing of pes_calibration.

The lens formulas are written out here, so a convention that the product gets wrong cannot cancel.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from pes_models.robot.geometry import Pose

COLUMNS, ROWS, SQUARE_M = 10, 7, 0.025
CENTRE_M = np.array([COLUMNS, ROWS, 0]) * SQUARE_M / 2
_TEXELS = 50


@dataclass(frozen=True)
class Lens:
    width: int = 640
    height: int = 480
    fx: float = 610.0
    fy: float = 606.0
    cx: float = 326.5
    cy: float = 233.0
    distortion: tuple = (-0.2, 0.08, 0.001, -0.0015, 0.0)
    model: str = "plumb_bob"

    @property
    def matrix(self):
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def distort(self, x, y):
        r2 = x * x + y * y
        if self.model == "equidistant":
            angle = np.arctan(np.sqrt(r2))
            bent = angle * np.polyval([*self.distortion[::-1], 1], angle**2)
            return x * bent / np.sqrt(r2 + 1e-18), y * bent / np.sqrt(r2 + 1e-18)
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0)[:8]
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return (
            x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        )

    def pixels(self, points):
        x, y = self.distort(points[:, 0] / points[:, 2], points[:, 1] / points[:, 2])
        return np.column_stack([self.fx * x + self.cx, self.fy * y + self.cy])

    def write(self, path):
        values = {
            "image_width": self.width,
            "image_height": self.height,
            "camera_matrix": {"rows": 3, "cols": 3, "data": self.matrix.ravel().tolist()},
            "distortion_model": self.model,
            "distortion_coefficients": {"data": list(self.distortion)},
        }
        path.write_text(yaml.safe_dump(values))
        return path


LENS = Lens()
FISHEYE = Lens(640, 480, 330.0, 331.0, 316.0, 244.0, (-0.03, 0.01, 0.0, 0.0), "equidistant")


@functools.cache
def _rays(lens):
    """Two by two for each pixel: (2 height, 2 width, 2)."""
    v, u = (np.indices((2 * lens.height, 2 * lens.width), dtype=np.float32) - 0.5) / 2
    seen_x, seen_y = (u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy
    if lens.model == "equidistant":
        radii = np.tan(np.linspace(0, 1.5, 3000))
        seen = np.hypot(seen_x, seen_y)
        stretch = np.interp(seen, lens.distort(radii, 0 * radii)[0], radii) / seen
        return np.dstack([seen_x * stretch, seen_y * stretch]).astype(np.float32)
    x, y = seen_x, seen_y
    for _ in range(9):
        bent_x, bent_y = lens.distort(x, y)
        x, y = x + seen_x - bent_x, y + seen_y - bent_y
    return np.dstack([x, y])


@functools.cache
def printed(pattern="charuco"):
    """The board with a margin of one square, in ink and paper shades."""
    if pattern == "charuco":
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        board = cv2.aruco.CharucoBoard((COLUMNS, ROWS), 1.0, 0.72, markers)
        white = board.generateImage((COLUMNS * _TEXELS, ROWS * _TEXELS)) > 0
    else:
        white = np.kron(np.indices((ROWS, COLUMNS)).sum(axis=0) % 2, np.ones((_TEXELS, _TEXELS)))
    return (35 + 180 * np.pad(white, _TEXELS, constant_values=1)).astype(np.uint8)


def photograph(lens, camera_from_board, texture=None, seed=0, blur_px=0.8, noise=3.0):
    """A uint8 RGB frame of `texture`, which lies in the board's plane."""
    rotation = camera_from_board.rotation.as_matrix()
    ray_from_plane = np.column_stack([rotation[:, :2], camera_from_board.position])
    scale, shift = _TEXELS / SQUARE_M, _TEXELS - 0.5
    texel_from_plane = np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]])
    texels = cv2.perspectiveTransform(_rays(lens), texel_from_plane @ np.linalg.inv(ray_from_plane))
    texture = printed() if texture is None else texture
    fine = cv2.remap(texture, texels, None, cv2.INTER_LINEAR, borderValue=(120, 120, 120))
    frame = cv2.resize(fine, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
    frame = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), blur_px)
    frame += noise * np.random.default_rng(seed).standard_normal(frame.shape, dtype=np.float32)
    frame = frame.clip(0, 255).round().astype(np.uint8)
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)


def held(centre_m, turn_deg=(0, 0, 0)):
    """`camera_from_board` for a board whose centre is there."""
    rotation = Rotation.from_rotvec(turn_deg, degrees=True)
    return Pose(np.asarray(centre_m) - rotation.apply(CENTRE_M), rotation.as_quat())


def waved(count, seed=0, tilt_deg=30, reach=(0.2, 0.13), distance_m=(0.4, 0.55)):
    """Board poses around the image, as a person would hold them."""
    random = np.random.default_rng(seed)
    poses = []
    for angle in np.arange(count) * 2.4:
        place = np.clip(1.4 * np.array([np.cos(angle), np.sin(angle)]), -1, 1) * reach
        turn_deg = random.uniform(-1, 1, 3) * (tilt_deg, tilt_deg, 30)
        poses.append(held(np.append(place, 1) * random.uniform(*distance_m), turn_deg))
    return poses


def _pose(position_m, turn_deg):
    return Pose(np.array(position_m), Rotation.from_rotvec(turn_deg, degrees=True).as_quat())


CAMERAS = {
    "wrist": _pose([0.05, -0.02, -0.06], [8, -12, 88]),
    "fixed": _pose([0.95, 0.1, 0.5], [-100, -95, 55]),
}
_BOARDS = {
    "wrist": _pose([0.4, 0.1, 0.0], [178, 10, 0]),
    "fixed": _pose([-0.12, 0.03, 0.02], [70, 5, 10]),
}


def tool_pose(mount, camera_from_board):
    """The `base_from_tool` at which the camera of that mount sees the board so."""
    holder_from_parent = _BOARDS[mount] @ (CAMERAS[mount] @ camera_from_board).inverse()
    return holder_from_parent if mount == "wrist" else holder_from_parent.inverse()


def write_images(folder, frames):
    folder.mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{index:02d}.bmp"), frame[..., 0])
    return folder


def write_poses(folder, tools):
    views = [
        {
            "image": f"{index:02d}.bmp",
            "position_m": tool.position.tolist(),
            "quaternion_xyzw": tool.quaternion.tolist(),
        }
        for index, tool in enumerate(tools)
    ]
    (folder / "poses.yaml").write_text(yaml.safe_dump({"views": views}, default_flow_style=None))


def shaken(tools, seed=0, noise_m=0.0002, noise_deg=0.03):
    """As an arm with imperfect kinematics reports them."""
    random = np.random.default_rng(seed)
    return [
        tool.moved(random.normal(0, noise_m, 3), np.radians(random.normal(0, noise_deg, 3)))
        for tool in tools
    ]


@functools.cache
def shoot(pattern="charuco", lens=LENS, count=14, seed=0):
    """Good views: the board's poses and their frames."""
    near = {"reach": (0.5, 0.35), "distance_m": (0.2, 0.27)} if lens.model == "equidistant" else {}
    sights = waved(count, seed, **near)
    texture = printed(pattern)
    return sights, [photograph(lens, one, texture, seed + n) for n, one in enumerate(sights)]
