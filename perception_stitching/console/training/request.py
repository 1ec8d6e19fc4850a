"""What the Train screen's form asks for."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints


class Request(BaseModel):
    """`scripted` demonstrations are added to a copy of the dataset. The rest is `pes train`'s.

    `corrections` are datasets of trials to learn from too.
    """

    dataset: str
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    scripted: int = Field(0, ge=0, le=10_000)
    corrections: list[str] = []
    cameras: list[str] | None = Field(None, min_length=1)
    decoder: str = "mlp"
    steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**31)
    keep_failed: bool = False
