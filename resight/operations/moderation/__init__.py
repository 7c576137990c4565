"""What moderators ask for. A method that changes something takes its caller's name, for the audit."""

from resight.operations.moderation.banks import Banks
from resight.operations.moderation.holds import Holds
from resight.operations.moderation.new_entries import Label
from resight.operations.moderation.verdicts import Verdicts
from resight.storage.catalog.moderation.changes import Change

__all__ = ["Banks", "Change", "Holds", "Label", "Verdicts"]
