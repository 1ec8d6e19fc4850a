import numpy as np

from pes_models.augment.scenery import Scenery
from tests.support.synthetic import make_episode

RED, GREEN = (200, 20, 20), (20, 200, 20)
COUNT = 150


def table(*things):
    """A grey table with squares of 5 pixels, each given as (row, column, colour)."""
    frame = np.full((32, 32, 3), 180, np.uint8)
    for row, column, colour in things:
        frame[row : row + 5, column : column + 5] = colour
    return frame


def looks(samples, frame):
    frames = np.stack([frame] * COUNT)
    return Scenery(np.stack(samples)).restyled(frames, np.random.default_rng(0)).astype(int)


def reddest(pixels):
    return (pixels.argmax(axis=-1) == 0).mean()


def test_the_table_takes_any_colour_while_a_thing_that_moves_keeps_its_own():
    samples = [table((5, column, RED)) for column in range(0, 27, 2)]
    restyled = looks(samples, samples[3])
    assert reddest(restyled[:, 7, 8]) == 1
    assert 0.2 < reddest(restyled[:, 25, 25]) < 0.5
    assert restyled[:, 7, 8, 0].min() < 100 < 250 < restyled[:, 7, 8, 0].max()


def test_an_arm_that_is_usually_in_one_place_leaves_no_ghost_there():
    def ghost(samples):
        restyled = looks(samples, table())
        return np.median(np.abs(restyled[:, 7, 7] - restyled[:, 7, 12]))

    arm = [table((5, 5, grey)) for grey in range(0, 130, 10)]
    assert ghost(arm + [table()] * 7) < ghost([table((5, 5, 60))] * 20) / 5


def test_a_card_that_never_moves_keeps_its_colour_if_that_differs_between_episodes():
    samples = [table((5, 5, RED))] * 6 + [table((5, 5, GREEN))] * 4
    assert reddest(looks(samples, samples[0])[:, 7, 7]) == 1
    assert reddest(looks(samples, samples[-1])[:, 7, 7]) == 0


def test_more_episodes_keep_the_cached_frames_of_a_dataset_and_other_ones_do_not():
    episodes = [make_episode(seed=seed, steps=4) for seed in range(18)]
    assert Scenery.of(episodes, "front").key == Scenery.of(episodes[:16], "front").key
    assert Scenery.of(episodes, "front").key != Scenery.of(episodes[2:], "front").key
