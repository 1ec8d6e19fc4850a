"""Experience, with each frame stored once as uint8. Stacks and returns are made when sampled."""

from dataclasses import dataclass

import numpy as np

from pes_models.rl.settings import FRAMES


@dataclass(frozen=True, eq=False)
class Transitions:
    """B steps, each with the step up to n later from which its value is bootstrapped.

    Attributes:
        stacks, next_stacks: (B, FRAMES) row numbers, the oldest first.
        returns: (B,) the discounted rewards between the two.
        discounts: (B,) the weight of the later step's value: 0 if the task had ended.
    """

    stacks: np.ndarray
    actions: np.ndarray
    returns: np.ndarray
    discounts: np.ndarray
    next_stacks: np.ndarray


class ReplayBuffer:
    """A ring of rows, numbered from the first that was ever added.

    A row holds a frame, the action and reward that led to it, its `age` in steps since the
    episode's start, and whether the task `ended` there. A time limit is no such end.
    """

    def __init__(self, capacity: int, image_size: int, actions: int) -> None:
        self.capacity = capacity
        self.added = 0
        self.columns: dict[str, np.ndarray] = {
            "frame": np.empty((capacity, image_size, image_size, 3), np.uint8),
            "action": np.zeros((capacity, actions), np.float32),
            "reward": np.zeros(capacity, np.float32),
            "age": np.zeros(capacity, np.int64),
            "ended": np.zeros(capacity, np.bool_),
        }

    @property
    def oldest(self) -> int:
        return max(self.added - self.capacity, 0)

    def start(self, frame: np.ndarray) -> None:
        self._add(frame=frame, action=0, reward=0, age=0, ended=False)

    def step(self, action: np.ndarray, reward: float, frame: np.ndarray, ended: bool) -> None:
        age = self.read("age", np.array(self.added - 1)) + 1
        self._add(frame=frame, action=action, reward=reward, age=age, ended=ended)

    def read(self, column: str, rows: np.ndarray) -> np.ndarray:
        return self.columns[column][rows % self.capacity]

    def extend(self, start: int, columns: dict[str, np.ndarray]) -> None:
        """Put back rows that were read from `start` on."""
        self.added = start + len(columns["age"])
        rows = np.arange(max(start, self.oldest), self.added)
        for name, column in self.columns.items():
            column[rows % self.capacity] = columns[name][rows - start]

    def usable(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose stack is still stored, and from which a step was taken."""
        rows = rows[(rows >= self.oldest) & (rows < self.added - 1)]
        return rows[(self._stacks(rows)[:, 0] >= self.oldest) & (self.read("age", rows + 1) > 0)]

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Usable rows, all equally likely. There must be one."""
        rows = np.empty(0, np.int64)
        while len(rows) < count:
            rows = np.append(rows, self.usable(random.integers(self.oldest, self.added, count)))
        return rows[:count]

    def transitions(self, rows: np.ndarray, n_steps: int, discount: float) -> Transitions:
        """The n-step transitions from `rows`, shorter near an episode's end or the newest row."""
        ahead = np.arange(1, n_steps + 1)
        later = rows[:, None] + ahead
        taken = (later < self.added) & (self.read("age", later) >= ahead)
        rewards = np.where(taken, self.read("reward", later), 0)
        steps = taken.sum(axis=1)
        return Transitions(
            stacks=self._stacks(rows),
            actions=self.read("action", rows + 1),
            returns=(rewards @ discount ** (ahead - 1)).astype(np.float32),
            discounts=(discount**steps * ~self.read("ended", rows + steps)).astype(np.float32),
            next_stacks=self._stacks(rows + steps),
        )

    def _stacks(self, rows: np.ndarray) -> np.ndarray:
        """An episode's first frame stands for those before it."""
        back = np.minimum(np.arange(FRAMES)[::-1], self.read("age", rows)[:, None])
        return rows[:, None] - back

    def _add(self, **row: object) -> None:
        for name, column in self.columns.items():
            column[self.added % self.capacity] = row[name]
        self.added += 1
