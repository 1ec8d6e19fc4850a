"""Small Gymnasium environments, registered as a user might register their own."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box

SPOT = "gym:tests.support.spot_environments:Spot-v0"


class Spot(gymnasium.Env):
    """A spot is on the left or the right. The reward is 1 for the action 1 or 3 to match."""

    observation_space = Box(0, 255, (48, 64, 3), np.uint8)
    action_space = Box(0, 4, (1,), np.float32)

    def __init__(self, reward=None):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(), {}

    def step(self, action):
        reward = self.reward or 1 - abs(action[0] - 1 - 2 * self.right) / 2
        return self.show(), reward, False, False, {"is_success": reward > 0.9}

    def show(self):
        self.right = int(self.np_random.integers(2))
        frame = np.full(self.observation_space.shape, 60, np.uint8)
        frame[16:32, 14 + 24 * self.right :][:, :12] = (250, 200, 40)
        return frame


class Unseen(Spot):
    observation_space = Box(0, 1, (3,))


class Remote(Spot):
    def __init__(self, host):
        self.host = host


gymnasium.register("Remote-v0", Remote)
gymnasium.register("Spot-v0", Spot, max_episode_steps=10)
gymnasium.register("NanSpot-v0", Spot, kwargs={"reward": float("nan")})
gymnasium.register("Unseen-v0", Unseen)
