"""Processes that work on one dataset lose none of each other's episodes."""

import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from perception_stitching import merge, remove
from pes_models.dataset.editing import set_aside
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.errors import InputError
from tests.support.file_trees import hidden_in
from tests.support.synthetic import make_episode, make_setup

pytestmark = pytest.mark.slow

EACH = 30


@pytest.mark.parametrize("removals", [0, 4])
def test_writers_remove_and_force_together_lose_no_episode(data, more, tmp_path, removals):
    out, saved = tmp_path / "out", []
    with ExitStack() as stack:
        command = [sys.executable, "-m", "tests.support.writer_process", out]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        writers = [
            stack.enter_context(subprocess.Popen([*command, name, str(EACH)], **pipes))
            for name in "abc"
        ]
        assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 3
        for writer in writers:
            print(file=writer.stdin, flush=True)
        for _ in range(removals):
            saved += [writer.stdout.readline().strip() for writer in writers]
            remove(episode_paths(out)[-1])
            with suppress(InputError):
                merge([data, more], out, force=True)
        saved += [name for writer in writers for name in writer.stdout.read().split()]
    files = episode_paths(out) + episode_paths(out / "removed")
    assert len(saved) == len({file.name for file in files}) == 3 * EACH
    assert sorted(read_episode(file).id for file in files) == sorted(saved)
    assert not hidden_in(tmp_path)


def test_force_waits_for_the_end_of_a_recording(data, more, tmp_path, pes):
    writer = DatasetWriter(tmp_path / "out", make_setup())
    writer.add(make_episode(seed=9))
    command = ("merge", data, more, "--out", writer.path, "--force")
    assert "adding episodes" in pes.refused(*command)
    writer.close()
    assert pes.json(*command)["episodes"] == 3


def test_two_writers_cannot_mix_setups_in_an_empty_folder(tmp_path):
    setups = (make_setup(), make_setup(("wrist",)))
    first, second = (DatasetWriter(tmp_path, setup) for setup in setups)
    first.add(make_episode(first.setup))
    with pytest.raises(InputError, match="one set-up"):
        second.add(make_episode(second.setup))
    assert read_episode(second.keep_aside(make_episode(second.setup))).setup == second.setup
    assert open_dataset(tmp_path).setup == first.setup


def test_what_is_kept_or_set_aside_can_be_moved_back(tmp_path):
    writer, episodes = (
        DatasetWriter(tmp_path, make_setup()),
        [make_episode(seed=n) for n in range(3)],
    )
    aside = [writer.keep_aside(episodes[0]), *set_aside(writer.add(episodes[1]))]
    writer.add(episodes[2])
    assert len(open_dataset(tmp_path).episodes) == 1
    for file in aside:
        file.rename(tmp_path / file.name)
    assert [one.id for one in open_dataset(tmp_path).episodes] == [one.id for one in episodes]
