import pytest

from pes_models.errors import InputError
from pes_models.storage import atomic_output, cache_folder, require_apart


def write(path, text, **options):
    with atomic_output(path, **options) as temporary:
        temporary.write_text(text)


def write_folder(path, name, **options):
    with atomic_output(path, **options) as temporary:
        temporary.mkdir()
        (temporary / name).touch()


def test_an_output_is_replaced_only_with_force(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(InputError, match="--force"):
        write(tmp_path / "out", "new")
    assert (tmp_path / "out").read_text() == "old"
    write(tmp_path / "out", "new", force=True)
    assert (tmp_path / "out").read_text() == "new"


def test_a_failed_write_keeps_the_old_output_and_leaves_nothing_behind(tmp_path):
    def fill_the_disk():
        with atomic_output(tmp_path / "out", force=True) as temporary:
            temporary.write_text("half")
            raise OSError("No space left on device")

    write(tmp_path / "out", "old")
    with pytest.raises(OSError, match="No space"):
        fill_the_disk()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_an_output_that_appears_during_the_work_is_not_replaced(tmp_path):
    def lose_the_race():
        with atomic_output(tmp_path / "out") as temporary:
            temporary.write_text("mine")
            (tmp_path / "out").write_text("theirs")

    with pytest.raises(InputError, match="already exists"):
        lose_the_race()
    assert (tmp_path / "out").read_text() == "theirs"


def test_force_replaces_a_folder_only_of_the_same_kind(tmp_path):
    write_folder(tmp_path / "out", "a.h5")
    write_folder(tmp_path / "out", "b.h5", force=True, marker="*.h5")
    with pytest.raises(InputError, match="other contents"):
        write_folder(tmp_path / "out", "c.json", force=True, marker="*.json")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "b.h5"]


def test_an_output_may_not_hold_an_input(tmp_path):
    require_apart(tmp_path / "out", tmp_path / "output")
    with pytest.raises(InputError, match="destroy"):
        require_apart(tmp_path / "out", tmp_path / "other" / ".." / "out" / "dataset")


def test_pes_cache_moves_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PES_CACHE", str(tmp_path))
    assert cache_folder("frames") == tmp_path / "frames"
