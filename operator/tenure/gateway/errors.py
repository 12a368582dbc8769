"""Every answer that is not a success is `{"message": ...}`, in words fit to show to a user."""

import logging
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from tenure.journal.interface import FullError, SealedError, UnavailableError
from tenure.kube.client import ApiError

_log = logging.getLogger(__name__)


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


@web.middleware
async def in_words(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The cause of an outage goes to the log alone: it can name hosts and accounts, and anyone may be asking."""
    try:
        return await handler(request)
    except RefusedError as error:
        return _answer(error.status, str(error))
    except web.HTTPError as error:
        return _answer(error.status, f"the gateway cannot serve this request: {error.reason.lower()}")
    except SealedError:
        return _answer(HTTPStatus.CONFLICT, "the run's journal is sealed and takes nothing more")
    except FullError:
        return _answer(HTTPStatus.SERVICE_UNAVAILABLE, "the journal is full; raise the chart's journal.maxSize")
    except UnavailableError as error:
        _log.warning("the journal is unavailable", extra={"error": str(error)})
        return _answer(HTTPStatus.SERVICE_UNAVAILABLE, "the journal is unavailable; try again shortly")
    except ApiError as error:
        _log.warning("a request to the API server failed", extra={"status": error.status, "error": str(error)})
        message = "the gateway cannot check credentials with the API server; try again shortly"
        return _answer(HTTPStatus.SERVICE_UNAVAILABLE, message)
    except Exception:
        _log.exception("a request failed", extra={"method": request.method, "path": request.path})
        return _answer(HTTPStatus.INTERNAL_SERVER_ERROR, "the gateway failed; its log says why")


def _answer(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)
