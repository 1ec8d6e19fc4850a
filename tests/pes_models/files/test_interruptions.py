"""Commands that are killed, interrupted, or fail at their last step."""

import errno
import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from perception_stitching import export, merge
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from tests.support.file_trees import files_in, hidden_in, note
from tests.support.synthetic import make_dataset

_PAUSED_EXPORT = """
import sys
from perception_stitching import export
export(*sys.argv[1:], format="robomimic", progress=lambda *_: input("paused\\n"))
"""


def test_a_later_run_clears_what_a_killed_one_left_but_not_a_live_ones(data, tmp_path):
    out = tmp_path / "out"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", _PAUSED_EXPORT, data]
    with (
        subprocess.Popen([*command, out / "killed.hdf5"], **pipes) as killed,
        subprocess.Popen([*command, out / "live.hdf5"], **pipes) as live,
    ):
        assert killed.stdout.readline() == live.stdout.readline() == "paused\n"
        killed.kill()
        killed.wait()
        assert len(hidden_in(out)) == 2
        export(data, out / "later.hdf5", format="robomimic")
        assert [path.name.split(".")[1] for path in hidden_in(out)] == ["live"]
        live.communicate("\n\n")
    assert sorted(path.name for path in out.iterdir()) == ["later.hdf5", "live.hdf5"]


def test_old_partial_files_without_a_lock_are_cleared_and_nothing_else(data, tmp_path):
    out = tmp_path / "out"
    cleared = [".a.0123abcd.partial.h5", ".a.0123abcd.partial/episode_000000.h5"]
    kept = [".a.partial", ".b.0123abcd.partial.replaced/notes", ".c.0123abcd.partial/whole"]
    for name in cleared + kept:
        note(out / name)
    for path in out.iterdir():
        os.utime(path, (0, 0))
    kept.append(note(out / ".young.0123abcd.partial.h5").name)
    export(data, out / "new", format="robomimic")
    assert set(files_in(out)) == {out / name for name in [*kept, "new"]}


def fail_renames(monkeypatch, error, numbers):
    """Those with these numbers fail, counted from 0."""
    counter = itertools.count()

    def failing(real):
        def rename(source, destination):
            if next(counter) in numbers:
                raise error
            return real(source, destination)

        return rename

    monkeypatch.setattr(Path, "rename", failing(Path.rename))
    monkeypatch.setattr(Path, "replace", failing(Path.replace))


@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.parametrize("existed", [False, True])
def test_whichever_rename_fails_the_old_and_the_new_survive(
    data, more, tmp_path, monkeypatch, existed, lasting
):
    failures = 0
    for number in range(7):
        out = tmp_path / str(number) / "out"
        old = set(files_in(make_dataset(out, episodes=2, seed=2)).values()) if existed else set()
        busy = OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        with monkeypatch.context() as patch:
            fail_renames(patch, busy, range(number, 99 if lasting else number + 1))
            try:
                merge([data, more], out, force=True)
                message = None
            except InputError as error:
                message = str(error)
        if not message:
            assert len(open_dataset(out).episodes) == 3
            continue
        failures += 1
        export(data, out.with_name("later"), format="robomimic")
        if kept := re.search(r"kept as (\S+)\.$", message):
            assert len(open_dataset(Path(kept[1])).episodes) == 3
            assert old <= set(files_in(out).values())
        else:
            assert lasting
            assert str(*hidden_in(out.parent)) in message
            assert len(list(out.parent.rglob("episode_*.h5"))) == 2 + 3
    assert failures >= (5 if existed else 1)


def test_ctrl_c_amid_the_last_renames_puts_the_old_output_back(data, more, tmp_path, monkeypatch):
    before = files_in(out := make_dataset(tmp_path / "out", episodes=2, seed=2))
    fail_renames(monkeypatch, KeyboardInterrupt, [4])
    with pytest.raises(KeyboardInterrupt):
        merge([data, more], out, force=True)
    assert files_in(out) == before
    assert not hidden_in(tmp_path)
