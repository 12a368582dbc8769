"""The way to the gateway. Every operation is safe to repeat, so whatever may pass is tried again."""

import http.client
import json
import os
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, Self, TypeAlias
from urllib.parse import urlsplit

from tenure.sdk.errors import Cancelled, Dormant, RefusedError, TenureError, UnavailableError

Json: TypeAlias = dict[str, Any]
Transport: TypeAlias = Callable[[str, str, bytes | None], Json]  # takes a method, a path and a body

_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1
_PATIENCE_SECONDS = 300
_PASSING = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)
# The gateway can hear of a stop before the signal arrives.
_STOPS = ("AttemptEnded", "ApprovalDenied", "BudgetExceeded", "PolicyViolation", "StuckLoop")


class Gateway:
    """Any thread may call it. Unlike urllib, http.client takes no proxy from the environment."""

    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.netloc:
            raise TenureError(f"the gateway's address must be an http or https URL, and is {url!r}")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._idle: list[http.client.HTTPConnection] = []

    @classmethod
    def from_environment(cls) -> Self:
        url, token = os.environ.get("TENURE_URL"), os.environ.get("TENURE_TOKEN")
        if not (url and token):
            raise TenureError("TENURE_URL and TENURE_TOKEN are set only for a run's agent; elsewhere, use sdk.Local")
        return cls(url, token)

    def __call__(self, method: str, path: str, body: bytes | None) -> Json:
        pause, paused = _FIRST_PAUSE_SECONDS, 0.0
        while True:
            try:
                response, content = self._exchange(method, path, body)
            except (OSError, http.client.HTTPException) as error:
                trouble, seconds = f"{type(error).__name__}: {error}", pause
            else:
                if response.status == HTTPStatus.OK:
                    answer: Json = json.loads(content)
                    return answer
                refusal = _refusal(response.status, content)
                if refusal.code == "CallTimeout":  # a wait that has outlasted timeouts.call
                    continue
                if response.status not in _PASSING:
                    raise Dormant if refusal.code == "Dormant" else Cancelled if refusal.code in _STOPS else refusal
                trouble, seconds = str(refusal), int(response.getheader("Retry-After-Ms", "0")) / 1000 or pause
            if paused >= _PATIENCE_SECONDS:
                raise UnavailableError(f"the gateway has not served {method} {path} for {paused:.0f}s ({trouble})")
            time.sleep(seconds)
            pause, paused = min(2 * pause, _LONGEST_PAUSE_SECONDS), paused + seconds

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _exchange(self, method: str, path: str, body: bytes | None) -> tuple[http.client.HTTPResponse, bytes]:
        try:
            connection = self._idle.pop()
        except IndexError:
            kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
            connection = kind(self._url.netloc, timeout=_CONNECT_SECONDS)
        try:
            connection.request(method, self._url.path.rstrip("/") + path, body, self._headers)
            connection.sock.settimeout(_ANSWER_SECONDS)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return response, content


def _refusal(status: int, content: bytes) -> RefusedError:
    try:
        said = json.loads(content)
        return RefusedError(status, said.get("code", ""), said["message"])
    except (ValueError, KeyError, AttributeError):
        return RefusedError(status, "", f"the gateway answered {status}: {content[:200].decode(errors='replace')}")
