"""Rig files as people type and save them, and as `pes teach` edits them."""

import json
import re

import pytest
import yaml
from pydantic import BaseModel

from pes_models.errors import InputError
from pes_ros.rig.editing import write_crop
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Rig
from pes_ros.rig.teaching import write_taught
from pes_ros.rig.values import Home, Workspace
from tests.support.paths import ROOT

CLEAN = """\
# Bench 2, by the café
cameras:
  - name: front
    serial: "012345670123"  # on the tripod
arm:
  controller: moveit_servo
actions: {position_scale_m: 0.01, reference: target}
deadman: false
"""
BOX = Workspace(min_m=(0.2, -0.3, 0.00001), max_m=(0.7, 0.3, 0.5))
HOME = Home(position_m=(0.4, 0, 0.3), quaternion_xyzw=(1, 0, 0, 0))


def saved(folder, content):
    path = folder / "rig.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


SPELLINGS = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "letter case": CLEAN.replace("moveit_servo", "MoveIt_Servo").replace("false", "FALSE"),
    "exponent": CLEAN.replace("0.01", "1e-2"),
    "unquoted serial": CLEAN.replace('"', ""),
    "underscored serial": CLEAN.replace('"012345670123"', "_012345670123"),
    "no last newline": CLEAN.rstrip(),
    "document markers": f"---\n{CLEAN}...\n",
    "indented": re.sub(r"(?m)^(?=.)", "  ", CLEAN),
    "JSON": json.dumps(yaml.safe_load(CLEAN)),
    "empty sections": CLEAN + "workspace:\nhome: null\nlimits:\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_is_read_as_the_clean_file_is(tmp_path, spelling):
    clean = load_rig(saved(tmp_path, CLEAN))
    assert clean.cameras[0].serial == "012345670123"
    assert clean.actions.position_scale_m == 0.01
    assert load_rig(saved(tmp_path, SPELLINGS[spelling])) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deadman", "dead_man", "line 8: unknown key 'dead_man'. Did you mean 'deadman'"),
        ("serial", "seriel", "line 4: unknown key 'seriel'. Did you mean 'serial'"),
        ("reference", "Reference", "line 7: unknown key 'Reference'. Did you mean 'reference'"),
        ("deadman: false", "replay: {max_led_m: 1}", "line 8: unknown key 'max_led_m'. Did you"),
        ("deadman: false", "arm: {}", "line 8: duplicate key 'arm', first set on line 5"),
        ("moveit_servo", "moveit", "line 6: arm.controller: .*'moveit_servo'"),
        ("0.01", ".nan", "line 7: actions.position_scale_m"),
        ("0.01", "1 cm", "line 7: actions.position_scale_m: .*found '1 cm'"),
        ("deadman: false", "format_version: 2\nnew_key: 1", "format_version 2.*Upgrade"),
        ("  controller", "\tcontroller", "line 6: not valid YAML.*no tabs"),
        ("deadman: ", "deadman:\N{NO-BREAK SPACE}", "line 8.*no-break spaces"),
        ("controller: moveit_servo", "target_topic: /arm/current_pose", "line 5: .*must differ"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_rig(saved(tmp_path, CLEAN.replace(old, new)))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_teaching_twice_changes_only_the_workspace_and_home(tmp_path, spelling):
    path = saved(tmp_path, SPELLINGS[spelling])
    path.chmod(0o640)
    before, source = load_rig(path), path.read_bytes()
    write_taught(path, BOX.changed(max_m=(1, 1, 1)), HOME)
    write_taught(path, BOX, HOME)

    assert load_rig(path) == before.changed(workspace=BOX, home=HOME)
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(tmp_path.iterdir()) == [path]
    if spelling not in ("JSON", "empty sections", "document markers"):
        assert path.read_bytes().startswith(source)
    if spelling == "CRLF":
        assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


def test_teaching_keeps_the_comments_in_and_after_a_section(tmp_path):
    taught = (
        "workspace:  # the table\n  min_m:\n  - 0\n  - 0\n  - 0  # its top\n  # the shelf\n"
        "  max_m: [1, 1, 1]\n\n# start here\nhome:\n  position_m: [1, 1, 1]  # high\n"
        "  quaternion_xyzw: [0, 0, 0, 1]\n"
    )
    path = saved(tmp_path, taught + CLEAN)
    write_taught(path, BOX, HOME)

    assert re.findall("#.*", path.read_text()) == re.findall("#.*", taught + CLEAN)
    assert (load_rig(path).workspace, load_rig(path).home) == (BOX, HOME)


def test_a_file_that_an_edit_would_break_is_left_alone_and_the_values_are_shown(tmp_path):
    text = CLEAN + (
        "workspace: {min_m: &corner [0, 0, 0], max_m: [1, 1, 1]}\n"
        "home: {position_m: *corner, quaternion_xyzw: [1, 0, 0, 0]}\n"
    )
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=r"by hand:\nworkspace: \{min_m: \[0.2, -0.3"):
        write_taught(path, BOX, HOME)
    assert path.read_text() == text


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_crop_is_added_changed_and_taken_out_and_nothing_else(tmp_path, spelling):
    path = saved(tmp_path, SPELLINGS[spelling])
    encoding = "utf-16" if spelling == "UTF-16" else "utf-8"
    source, replaced = path.read_bytes().decode(encoding), None
    for crop in ((1, 2, 300, 300), (10, 20, 40, 40), None):
        write_crop(path, "front", crop, replaced)
        assert load_rig(path).cameras[0].crop == crop
        replaced = crop
        entry = r"(, |\r?\n +)crop: (null|\[[\d, ]+\])"
        assert re.sub(entry, "", path.read_bytes().decode(encoding)) == source
    if spelling == "CRLF":
        assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


@pytest.mark.parametrize(
    "camera",
    [
        "- {name: side, fps: 30,}  # flow",
        "- name: side\n  crop:  # pixels\n  - 0  # x\n  - 0  # y\n  - 9\n  - 9\n  # end",
        "- name: side\n  crop:  # none yet",
        "- name: side\n  shifts:\n    - zoom  # last",
        "- name: side\n  fps: *rate  # the same",
        "-\n    name: side  # deep",
    ],
)
def test_a_crop_goes_to_its_own_camera_however_that_is_written(tmp_path, camera):
    text = f"cameras:\n- {{name: front, fps: &rate 15}}\n{camera}\n- name: top\n"
    path = saved(tmp_path, text)
    side = load_rig(path).cameras[1]
    write_crop(path, side.name, (1, 2, 30, 30), side.crop)
    assert [one.crop for one in load_rig(path).cameras] == [None, (1, 2, 30, 30), None]
    assert re.findall("#.*", path.read_text()) == re.findall("#.*", text)


@pytest.mark.parametrize(
    ("name", "crop", "replaced", "message"),
    [
        ("front", (1, 1, 5, 5), None, "changed in the meantime"),
        ("front", (-1, 1, 5, 5), (0, 0, 9, 9), "no crop"),
        ("frnot", (1, 1, 5, 5), None, "Did you mean 'front'"),
        ("front", (1, 1, 5, 5), (0, 0, 9, 9), r"by hand:\ncrop: \[1, 1, 5, 5\]"),
        ("side", (1, 1, 5, 5), (0, 0, 9, 9), "by hand"),
    ],
)
def test_a_crop_that_cannot_be_saved_leaves_the_file_alone(tmp_path, name, crop, replaced, message):
    text = "cameras:\n- {name: front, crop: &both [0, 0, 9, 9]}\n- {name: side, crop: *both}\n"
    path = saved(tmp_path, text)
    with pytest.raises(InputError, match=message):
        write_crop(path, name, crop, replaced)
    assert (path.read_text(), list(tmp_path.iterdir())) == (text, [path])


def keys_of(section):
    for name, field in section.model_fields.items():
        yield name
        for kind in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from keys_of(kind)
            else:
                yield from getattr(kind, "__dataclass_fields__", ())


def test_every_rig_key_is_in_the_manual():
    manual = (ROOT / "docs" / "rig.md").read_text()
    assert {key for key in keys_of(Rig) if f"`{key}`" not in manual} == set()
