"""What every group of settings shares."""

from pydantic import BaseModel, ConfigDict


class Group(BaseModel):
    """Settings that belong together. They never change, and a misspelt name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")
