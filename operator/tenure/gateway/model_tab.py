"""A model call that has been opened in the journal. Whatever becomes of it, it is charged and closed once."""

import logging
from dataclasses import dataclass, replace
from http import HTTPStatus

from tenure.dialects.call import Answer, Denials, Usage
from tenure.gateway import conduct
from tenure.gateway.attempts import Attempt
from tenure.gateway.conversations import Turn
from tenure.gateway.desk import Desk
from tenure.gateway.teller import Opened
from tenure.journal.calls import Closing, Conduct, Outcome
from tenure.rules.amounts import Amount
from tenure.rules.budget import caps_size
from tenure.rules.prices import Listing
from tenure.rules.stuck import Marks, Track, mark

_log = logging.getLogger(__name__)

# A proxy in front of the model gave up on it, and the model may have gone on. Other errors are not billed.
_MAYBE_BILLED = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT, 524)


@dataclass(slots=True)
class ModelTab:
    desk: Desk
    attempt: Attempt
    opened: Opened
    upstream: str
    listing: Listing
    tier: str | None
    turn: Turn
    request_marks: Marks
    sent: bool = False
    status: int = 0
    closed: bool = False

    async def settle(self, answer: Answer, content: bytes, *, over: bool = True) -> Denials:
        """Raises RefusedError if the answer has ended the run."""
        desk, settings = self.desk, self.attempt.settings
        outcome = self._outcome(answer) if over or answer.usage else Outcome.BROKEN
        objections = conduct.objections(self.attempt.tool_rules, answer.tool_calls)
        seen = Conduct(tuple(objections.values()), self._marks(outcome, answer), settings.stuck)
        kept = await desk.packed(content) if desk.stores_content and content else None
        closing = replace(self._closing(outcome, answer), conduct=seen, content=kept)
        if objections or settings.stuck:
            await desk.teller.close_before_answering(self.attempt, closing)
        else:
            desk.teller.close(self.attempt, closing)
        return {index: objection.why for index, objection in objections.items()}

    def abandon(self, outcome: Outcome, answer: Answer, *, over: bool) -> None:
        if self.closed:
            return
        outcome = Outcome.UNSENT if not self.sent else self._outcome(answer) if over else outcome
        marks = self._marks(outcome, answer) if outcome in (Outcome.TIMED_OUT, Outcome.BROKEN) else {}
        seen = Conduct(marks=marks, limits=self.attempt.settings.stuck)
        self.desk.teller.close(self.attempt, replace(self._closing(outcome, answer), conduct=seen))

    def _outcome(self, answer: Answer) -> Outcome:
        return Outcome.ERROR if answer.error or self.status >= HTTPStatus.MULTIPLE_CHOICES else Outcome.ANSWERED

    def _marks(self, outcome: Outcome, answer: Answer) -> Marks:
        """Sending a request again after an error is a retry, and waiting out a rate limit is no loop."""
        number = self.attempt.number
        if not self.attempt.settings.stuck or self.status == HTTPStatus.TOO_MANY_REQUESTS:
            return {}
        if outcome is not Outcome.ANSWERED:
            return {Track.MODEL_ERRORS: mark(number, f"{outcome} {self.status} {answer.error}")}
        asked_for = mark(number, conduct.substance(answer.tool_calls))
        return {**self.request_marks, Track.ANSWERS: asked_for, Track.MODEL_ERRORS: None}

    def _closing(self, outcome: Outcome, answer: Answer) -> Closing:
        usage = answer.usage
        if usage is None and self.status >= HTTPStatus.MULTIPLE_CHOICES and self.status not in _MAYBE_BILLED:
            usage = Usage()
        cost = self.listing.cost(usage, answer.tier or self.tier, self.desk.clock()) if answer.usage and usage else 0
        self.closed = True
        self.turn.blob, self.turn.input_tokens = self.opened.blob, (usage.input or None) if usage else None
        self.attempt.conversations.remember(self.turn)
        self._count(outcome, usage, cost)
        data: dict[str, str | int | bool] = {"status": self.status} if self.status else {}
        if answer.tool_calls:
            data["tools"] = conduct.names(answer.tool_calls)
        if not self.listing.priced:
            data["unpriced"] = True
        return Closing(self.opened.id, outcome, usage, cost, data)

    def _count(self, outcome: Outcome, usage: Usage | None, cost: int) -> None:
        metrics, run, held = self.desk.metrics, self.attempt.run, self.opened.hold.amount
        metrics.count_call(run.namespace, self.upstream, outcome)
        if outcome is Outcome.UNSENT:
            return
        charged = Amount(1, usage.tokens, cost) if usage else held
        metrics.count_charge(run.namespace, self.upstream, charged, usage)
        if caps_size(*self.attempt.caps) and (charged.tokens > held.tokens or charged.cost > held.cost):
            metrics.count_overrun(self.upstream)
            about = {"namespace": run.namespace, "run": run.name, "upstream": self.upstream}
            _log.warning("a call used more than its worst case; check the upstream's limitField", extra=about)
