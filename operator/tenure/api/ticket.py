"""The JournalTicket: how a user proves to the gateway that RBAC lets them read a namespace's runs.

The API server's proxy forwards no identity, and many users have no token that they could, or should, hand over. So
the user creates a ticket, named after the hash of a secret of their own. An admission policy lets that through only
if they may read the runs, and the gateway then honours the secret for a short while.
"""

from tenure.api.model import Model, ShortName
from tenure.api.units import MINUTE

TICKET_LIFETIME = 2 * MINUTE


class TicketSpec(Model):
    namespace: ShortName
    """The namespace whose journals it opens."""


class JournalTicket(Model):
    """A pass to read journals, made by the tenure CLI and good for two minutes."""

    spec: TicketSpec
    """What it is good for."""
