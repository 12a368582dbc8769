"""Structured logs: one JSON object a line."""

import logging

from pythonjsonlogger.json import JsonFormatter


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger", "timestamp": "time"}
    handler.setFormatter(JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # kopf reports every event that a handler has taken, and at debug level whole objects with their environment.
    logging.getLogger("kopf").setLevel(logging.WARNING)
