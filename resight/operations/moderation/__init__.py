"""What moderators ask for.

The audit puts a change down to the `actor` that its service was made with. A server, which has many
callers, makes its services with none, and names one in each call.
"""

from resight.operations.moderation.banks import Banks
from resight.operations.moderation.holds import Holds
from resight.operations.moderation.new_entries import Label
from resight.operations.moderation.verdicts import Verdicts
from resight.storage.catalog.moderation.changes import Change
from resight.storage.catalog.moderation.entries import Order

__all__ = ["Banks", "Change", "Holds", "Label", "Order", "Verdicts"]
