"""A policy's success rate over its trials."""

from pes_models.evaluation.success_rate import SuccessRate


class TrialCounts:
    """The successes and failures of one policy's trials.

    Trials that a fault ended are told apart, with the rate that counting them would give. An
    assisted trial counts against the policy, however it ended.
    """

    def __init__(self) -> None:
        self._successes = self._trials = self._assisted = self._not_counted = 0

    def add(self, success: bool | None, assisted: bool = False) -> None:
        self._successes += bool(success) and not assisted
        self._assisted += assisted and success is not None
        self._trials += success is not None
        self._not_counted += success is None

    def __str__(self) -> str:
        rate = str(SuccessRate(self._successes, self._trials)) if self._trials else "none counts"
        if self._assisted:
            rate += f", {self._assisted} assisted"
        if not self._not_counted:
            return rate
        return (
            f"{rate}, and {self._not_counted} ended by a fault. "
            f"With those as failures, {self._successes} of {self._trials + self._not_counted}"
        )
