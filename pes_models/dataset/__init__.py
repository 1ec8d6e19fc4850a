"""Step 1 of the method: datasets of demonstrations, as folders of episode files."""

from pes_models.dataset.folder import Dataset, open_dataset

__all__ = ["Dataset", "open_dataset"]
