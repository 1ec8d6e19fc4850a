"""Scripted experts, which demonstrate each task."""

from pes_sim.experts.by_task import expert_command

__all__ = ["expert_command"]
