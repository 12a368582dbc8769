"""What one install of tenure is configured with."""

from dataclasses import dataclass, field
from datetime import timedelta

from tenure.api.units import DAY
from tenure.sandbox.courier import Courier
from tenure.sandbox.watchdog import Programs


@dataclass(frozen=True)
class Install:
    namespace: str
    programs: Programs
    architecture: str = "amd64"
    courier: Courier = field(default_factory=Courier)
    log_tail_bytes: int = 64 * 1024
    retention: timedelta = 90 * DAY
