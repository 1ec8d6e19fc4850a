"""Random commands, aimed at whatever is on disk, lose no file that they could not have written."""

import os
import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

import perception_stitching as pes
from pes_models.errors import InputError
from tests.support.file_trees import files_in, note
from tests.support.synthetic import make_dataset

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("PES_FORCE_SEEDS", "4")))
STEPS = 70
NAMES = ("a", "b", "c.png", "d.json")
USERS_NAMES = ("notes.md", ".hidden", "trials/log.txt", "meta/mine.json", "manifest.json")
USERS_NAMES += ("episode_000007.h5", "episode_best.h5", "pca.png")


class Disk:
    """A folder, and who wrote each file in it: a kind of command, or else the user."""

    def __init__(self, root, policy, seed):
        self.root, self.policy, self.random = root, policy, random.Random(seed)
        self.sources = [make_dataset(root / f"in{n}", episodes=2, steps=3, seed=n) for n in (0, 1)]
        self.authors = dict.fromkeys(files_in(root).values(), "dataset")
        self.outputs = dict.fromkeys(self.sources, "dataset")
        self.happened = Counter()

    def anywhere(self):
        existing = sorted(path for path in self.root.rglob("*") if ".partial" not in str(path))
        near = self.random.choice([self.root, *self.outputs]) / self.random.choice(NAMES)
        return self.random.choice([near, near, self.random.choice(existing)])

    def meddle(self, folder):
        """The user adds a note, a link, or an episode beside a note."""
        path, choice = folder / self.random.choice(USERS_NAMES), self.random.random()
        with suppress(OSError):
            if choice < 0.25:
                (folder / self.random.choice(NAMES + USERS_NAMES)).symlink_to(self.anywhere())
            elif choice < 0.4 and not os.path.lexists(stray := folder / "episode_000005.h5"):
                note(folder / "thesis.tex")
                shutil.copy(self.policy.parent / "dataset" / "episode_000000.h5", stray)
            elif not os.path.lexists(path):
                note(path)

    def remove_an_episode(self):
        if episodes := sorted(self.random.choice(list(self.outputs)).glob("episode_*.h5")):
            before = files_in(self.root)
            with suppress(InputError):
                (moved,) = pes.remove(self.random.choice(episodes))["removed"]
                self.authors[
                    files_in(self.root)[Path(moved).parent.resolve() / Path(moved).name]
                ] = "user"
            assert set(files_in(self.root).values()) == set(before.values())

    def command(self):
        """Its kind of output, its inputs, and the call."""
        datasets = [path for path, kind in self.outputs.items() if kind == "dataset"]
        one, other = (self.random.choice(datasets) for _ in "12")
        exports = [path for path, kind in self.outputs.items() if kind in ("robomimic", "mcap")]
        exported, format = (
            self.random.choice(exports or [one]),
            self.random.choice(["robomimic", "lerobot", "mcap"]),
        )
        policy = self.policy

        def stitch(out, force, progress):
            return pes.stitch(policy, policy, out, slot=1, force=force)

        return self.random.choice(
            [
                ("dataset", [one, other], lambda out, **how: pes.merge([one, other], out, **how)),
                (
                    "dataset",
                    [exported],
                    lambda out, **how: pes.import_dataset(exported, out, **how),
                ),
                ("anchors", [one], lambda out, **how: pes.anchors(one, out, count=2, **how)),
                ("picture", [one], lambda out, **how: pes.info(one, sheet=out, **how)),
                ("policy", [], stitch),
                *[(format, [one], lambda out, **how: pes.export(one, out, format=format, **how))]
                * 2,
            ]
        )

    def run_a_command(self):
        kind, inputs, call = self.command()
        same = [path for path, made in self.outputs.items() if made == kind]
        out = self.random.choice(
            self.random.choice([same, same, list(self.outputs), []]) or [self.anywhere()]
        )
        force, intrude = self.random.random() < 0.85, self.random.random() < 0.2
        before, target = files_in(self.root), Path(os.path.realpath(out))
        read = {
            os.path.realpath(file) for path in inputs for file in (path, *path.glob("episode_*"))
        }
        replaceable = {
            path
            for path, identity in before.items()
            if force
            and self.authors.get(identity) == kind
            and path.is_relative_to(target)
            and str(path) not in read
        }
        must_stay = {path: one for path, one in before.items() if path not in replaceable}

        def progress(stage, done, total):
            nonlocal intrude
            if intrude:
                intrude, earlier = False, files_in(self.root)
                if same and not os.path.lexists(out) and same[-1].is_dir():
                    with suppress(OSError):
                        shutil.copytree(
                            same[-1], out, symlinks=True, ignore=shutil.ignore_patterns(".*")
                        )
                self.meddle(out)
                must_stay.update(files_in(self.root).items() - earlier.items())
                self.happened["intruded"] += 1

        try:
            call(out, force=force, progress=progress)
        except (InputError, OSError):
            self.happened["refused"] += 1
            must_stay |= before
        else:
            self.outputs[out] = kind
        after = files_in(self.root)
        lost = [path for path, identity in must_stay.items() if after.get(path) != identity]
        assert not lost, f"{kind} from {inputs} to {out}, force={force}"
        self.happened["replaced"] += any(after.get(path) != before[path] for path in replaceable)
        for path, identity in after.items() - before.items():
            # What appeared meanwhile may be a copy of an output, which a later command may replace.
            copied = path in must_stay and path.name not in (
                "thesis.tex",
                *USERS_NAMES,
                "episode_000005.h5",
            )
            if path not in must_stay or (copied and not path.is_symlink()):
                self.authors[identity] = kind


@pytest.mark.parametrize("seed", SEEDS)
def test_no_command_loses_a_file_that_it_could_not_have_written(tiny_policy, tmp_path, seed):
    disk = Disk(tmp_path, tiny_policy, seed)
    for _ in range(STEPS):
        choice = disk.random.random()
        if choice < 0.15:
            disk.meddle(disk.random.choice([disk.anywhere(), *disk.outputs]))
        elif choice < 0.18:
            disk.remove_an_episode()
        else:
            disk.run_a_command()
    assert disk.happened["replaced"]
    assert disk.happened["refused"]
