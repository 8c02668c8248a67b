"""One stored trial, label by label."""

from sweep.replay.stored_trial import Replay, replay

__all__ = ["Replay", "replay"]
