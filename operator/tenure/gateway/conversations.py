"""What an attempt has sent before. A request mostly repeats the last one, and need not be guessed at or kept again.

This is memory alone. Without it, as after a restart, a call just reserves more and is stored whole.
"""

from collections import deque
from dataclasses import dataclass

from tenure.dialects.call import Call
from tenure.journal.content import request_delta

_REMEMBERED = 8  # an agent may hold several conversations at once
# With these the provider drops part of what it is sent, so its count is not of the whole request.
_TRIMMING = frozenset({"truncation", "context_management", "truncate_prompt_tokens"})


@dataclass(slots=True, eq=False)
class Turn:
    """One request, by its parts' hashes. Python's are keyed with a secret, so an agent cannot aim for a collision."""

    frame: int
    messages: list[int]
    input_tokens: int | None = None  # as the provider counted them
    blob: str | None = None

    @classmethod
    def of(cls, call: Call) -> "Turn":
        return cls(hash(call.frame.text), [hash(part.text) for part in call.messages])

    def shared_with(self, other: "Turn") -> int:
        if self.messages[: len(other.messages)] == other.messages:
            return len(other.messages)
        pairs = enumerate(zip(self.messages, other.messages, strict=False))
        return next((index for index, (ours, theirs) in pairs if ours != theirs), len(self.messages))

    def continues(self, other: "Turn") -> bool:
        return self.frame == other.frame and self.messages[: len(other.messages)] == other.messages


class Conversations:
    def __init__(self) -> None:
        self._turns = deque[Turn](maxlen=_REMEMBERED)

    def remember(self, turn: Turn) -> None:
        if turn.input_tokens is not None:
            for superseded in [each for each in self._turns if turn.continues(each)]:
                self._turns.remove(superseded)
        self._turns.append(turn)

    def most_input_tokens(self, call: Call, turn: Turn) -> int:
        """The frame is counted again, since a new message can bring in a tool that was declared but not loaded."""
        known = [(0, 0)]
        if _TRIMMING.isdisjoint(call.body):
            known += [(len(e.messages), e.input_tokens) for e in self._turns if e.input_tokens and turn.continues(e)]
        count, tokens = max(known)
        return call.frame.most_tokens + tokens + sum(part.most_tokens for part in call.messages[count:])

    def delta(self, call: Call, turn: Turn) -> bytes:
        stored = [each for each in self._turns if each.blob]
        base = max(stored, key=lambda each: (turn.shared_with(each), each.frame == turn.frame), default=None)
        kept, same_frame = (turn.shared_with(base), base.frame == turn.frame) if base else (0, False)
        added = [part.text for part in call.messages[kept:]]
        blob = base.blob if base and (kept or same_frame) else None
        return request_delta(blob, None if same_frame else call.frame.text, call.messages_key, kept, added)
