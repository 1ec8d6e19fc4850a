"""The fast render quality: the same scene with few triangles and small textures.

Only what is drawn changes. Collision shapes and masses, and so the physics, stay as they are.
"""

import hashlib
import xml.etree.ElementTree as ET
from pathlib import Path

import cv2
import fast_simplification
import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.files.staging import replace_file
from pes_models.files.storage import cache_folder
from pes_sim.robosuite_loader import mujoco

TEXTURE_SIDE = 128
TRIANGLES_PER_M = 1200
"""A mesh keeps this many triangles for each metre of the square root of its area."""
GRIPPER_TRIANGLES_PER_M = 2500
MIN_TRIANGLES = 24
_VISUAL_GROUP = "1"
_CACHE_VERSION = 1


def simplify_assets(xml: str) -> str:
    """Point an MJCF model's textures and visual meshes at lighter copies in the cache."""
    root = ET.fromstring(xml)
    _simplify_pedestal(root)
    geoms = list(root.iter("geom"))
    solid = {geom.get("mesh") for geom in geoms if geom.get("group") != _VISUAL_GROUP}
    drawn = {geom.get("mesh") for geom in geoms if geom.get("group") == _VISUAL_GROUP}
    # Decimating would lose the can's label.
    drawn.discard("Can_can_mesh")
    assets = root.findall("asset")[0]
    for mesh in assets.findall("mesh"):
        name = mesh.attrib["name"]
        if name in drawn:
            light = ET.SubElement(assets, "mesh", name=f"{name}_light", inertia="shell")
            light.set("file", str(_simplified_mesh(mesh)))
        if name not in solid:
            assets.remove(mesh)
    for geom in geoms:
        if geom.get("group") == _VISUAL_GROUP and geom.get("mesh", "") in drawn:
            geom.attrib["mesh"] += "_light"
    for texture in assets.findall("texture[@file]"):
        texture.set("file", str(_small_texture(Path(texture.attrib["file"]))))
    return ET.tostring(root, encoding="unicode")


def _simplify_pedestal(root: ET.Element) -> None:
    """Draw its collision shapes. Its mesh has hundreds of loose parts, which do not decimate."""
    for body in root.iter("body"):
        if "mount" in body.get("name", ""):
            for geom in body.findall("geom"):
                if "mesh" in geom.attrib:
                    # robosuite looks the geom up by name, so it has to stay.
                    del geom.attrib["mesh"]
                    geom.attrib.update(type="sphere", size="0.01")
                elif geom.get("group") != _VISUAL_GROUP:
                    drawn = ET.SubElement(body, "geom", geom.attrib, contype="0", conaffinity="0")
                    del drawn.attrib["name"]
                    drawn.attrib.update(group=_VISUAL_GROUP, rgba="0.2 0.2 0.2 1")


def _cached(source: Path, suffix: str, *settings: object) -> Path:
    digest = hashlib.sha256(source.read_bytes() + repr(settings).encode()).hexdigest()
    return cache_folder("sim") / f"{digest[:24]}{suffix}"


def _small_texture(source: Path) -> Path:
    path = _cached(source, ".png", TEXTURE_SIDE)
    if not path.exists():
        image = np.asarray(cv2.imread(str(source)))
        small = cv2.resize(image, (TEXTURE_SIDE, TEXTURE_SIDE), interpolation=cv2.INTER_AREA)
        replace_file(path, cv2.imencode(".png", small)[1].tobytes())
    return path


def _simplified_mesh(mesh: ET.Element) -> Path:
    source = Path(mesh.attrib["file"])
    on_gripper = mesh.attrib["name"].startswith("gripper")
    detail = GRIPPER_TRIANGLES_PER_M if on_gripper else TRIANGLES_PER_M
    path = _cached(source, ".obj", mesh.get("scale"), detail, MIN_TRIANGLES, _CACHE_VERSION)
    if not path.exists():
        vertices, faces = _decimate(*_load(mesh), detail)
        lines = [f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in vertices]
        # One normal per face: smoothed across such large faces, a part looks crumpled.
        lines += [f"vn {x:.3e} {y:.3e} {z:.3e}" for x, y, z in _normals(vertices, faces)]
        lines += [f"f {a}//{n} {b}//{n} {c}//{n}" for n, (a, b, c) in enumerate(faces + 1, 1)]
        replace_file(path, "\n".join(lines).encode())
    return path


def _load(mesh: ET.Element) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) in the file's own frame, and faces (F, 3), as MuJoCo reads them."""
    asset = ET.tostring(ET.Element("mesh", mesh.attrib, inertia="shell"), encoding="unicode")
    model = mujoco.MjModel.from_xml_string(f"<mujoco><asset>{asset}</asset></mujoco>")
    rotation = Rotation.from_quat(np.roll(model.mesh_quat[0], -1))
    return rotation.apply(model.mesh_vert) + model.mesh_pos[0], model.mesh_face.copy()


def _normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(F, 3), each as long as its face's area."""
    first, second, third = vertices[faces.T]
    return np.cross(second - first, third - first) / 2


def _decimate(
    vertices: np.ndarray, faces: np.ndarray, detail: int
) -> tuple[np.ndarray, np.ndarray]:
    # Files repeat vertices along seams, which would tear open.
    vertices, merged = np.unique(vertices.round(5), axis=0, return_inverse=True)
    faces = merged.reshape(-1)[faces]
    area_m2 = np.linalg.norm(_normals(vertices, faces), axis=1).sum()
    count = max(MIN_TRIANGLES, round(detail * np.sqrt(area_m2)))
    if len(faces) <= count:
        return vertices, faces
    return fast_simplification.simplify(vertices, faces, target_count=count, agg=3)
