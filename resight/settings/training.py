"""Settings of `resight train`."""

from pydantic import Field, PositiveFloat, PositiveInt

from resight.settings.base import Group


class TrainingSettings(Group):
    steps: PositiveInt = 400
    """For each head. The best step is kept, so more costs only time."""
    rank: PositiveInt = 32
    """Of a head's change to its input. Higher can learn more, and needs more identities."""
    learning_rate: PositiveFloat = 0.002
    margin: PositiveFloat = 0.25
    """Circle loss aims at similarities above one minus this for a match, and below this otherwise."""
    scale: PositiveFloat = 32
    """Circle loss's gamma. Higher attends more to the hardest pairs, and to wrong labels."""
    precision: float = Field(default=0.95, gt=0, le=1)
    """That the calibration gives `confident` matches."""
    seed: int = 0
