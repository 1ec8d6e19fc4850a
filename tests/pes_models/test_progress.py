"""The time left follows the recent pace."""

import pytest

from pes_models.progress import TimeLeft


def test_the_time_left_ignores_start_up_and_follows_a_change_of_pace():
    left = TimeLeft()
    assert [left("a", 0, 1000, 0.0), left("a", 1, 1000, 50.0)] == [None, None]
    steady = [left("a", done, 1000, 49.0 + done) for done in range(2, 101)]
    assert steady[-1] == pytest.approx(900)
    slower = [left("a", 100 + done, 1000, 149.0 + 4 * done) for done in range(1, 21)]
    assert slower[-1] == pytest.approx(4 * 880)
    assert left("b", 500, 1000, 300.0) is None
