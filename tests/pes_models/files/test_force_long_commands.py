"""The rules of `--force`, for the commands that are too slow for test_force_property.py."""

import shutil

import pytest

import perception_stitching as pes
from pes_models.errors import InputError
from tests.pes_models.rl.conftest import small  # noqa: F401
from tests.support.file_trees import files_in, hidden_in, note
from tests.support.spot_environments import SPOT
from tests.support.synthetic import make_replay

pytestmark = pytest.mark.slow


@pytest.fixture(params=["train", "adapt", "collect", "rl_train"])
def run(request, tiny_policy, tmp_path, small):  # noqa: F811
    """The command at a tiny size, as a function of its output and further options."""
    dataset, anchors = tiny_policy.with_name("dataset"), tiny_policy.with_name("anchors.json")
    replays = make_replay(tmp_path / "replays", dataset)
    inputs, options = {
        "train": ((dataset, anchors), {"steps": 2}),
        "adapt": ((tiny_policy, dataset, replays), {"slots": [2], "episodes": 1}),
        "collect": ((), {"episodes": 1, "cameras": ["agentview"], "workers": 1}),
        "rl_train": ((), {"task": SPOT, "steps": 12}),
    }[request.param]

    def run(out, **more):
        return getattr(pes, request.param)(*inputs, out, **options, **more)

    run.name = request.param
    return run


def assert_refused(run, folder, out, **options):
    before = files_in(folder)
    with pytest.raises(InputError):
        run(out, **options)
    assert files_in(folder) == before


def test_only_an_earlier_output_is_replaced(run, tmp_path):
    inputs = files_in(tmp_path)
    run(out := tmp_path / "out")
    assert_refused(run, tmp_path, out, seed=1)
    written = files_in(tmp_path).items() - inputs.items()
    for name in ("notes.md", "trials/log.txt", ".hidden", "../out.checkpoint/notes.md"):
        note(out / name)
    if run.name == "collect":
        # A dataset is replaced only if it holds nothing else.
        assert_refused(run, tmp_path, out, seed=1, force=True)
        (out / "notes.md").unlink()
        shutil.rmtree(out / "trials")
    others = files_in(tmp_path).items() - written
    run(out, seed=1, force=True)
    assert others <= files_in(tmp_path).items()
    assert dict(written).keys() <= files_in(tmp_path).keys()
    assert {path.name for path, _ in written & files_in(tmp_path).items()} <= {"lock"}


def test_what_the_command_could_not_have_written_is_refused(run, data, tiny_policy, tmp_path):
    other_kind = (
        shutil.copytree(tiny_policy, tmp_path / "policy")
        if run.name in ("collect", "rl_train")
        else data
    )
    folder = note(tmp_path / "thesis" / "manifest.json").parent
    (link := tmp_path / "link").symlink_to(folder)
    for out in (other_kind, folder, link, note(tmp_path / "notes.md"), tmp_path):
        assert_refused(run, tmp_path, out, force=True)


def test_a_folder_that_appears_during_the_work_stays_and_so_does_the_work(run, tmp_path):
    out, mine = tmp_path / "out", {}

    def intrude(stage, done, total):
        if not mine:
            note(out / "manifest.json")
            mine.update(files_in(out))

    with pytest.raises(InputError, match=f"kept as {out}.kept"):
        run(out, force=True, progress=intrude)
    assert mine.items() <= files_in(out).items()
    assert pes.info(tmp_path / "out.kept")["kind"] in ("policy", "dataset", "agent")
    assert not hidden_in(tmp_path)
