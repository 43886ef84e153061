"""Chooses where and with what a body is decided, so that requests wait least for each other."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from connectors.web.decider import Answer, Decider, Question

INLINE_BYTES = 32 * 1024
"""A larger body is decided on another thread, so that it does not hold up the small ones."""


@dataclass
class _Batch:
    decider: Decider
    questions: list[Question] = field(default_factory=list)

    @cached_property
    def answers(self) -> list[Answer]:
        return self.decider.answer_each(self.questions)


class Batcher:
    """Decides together the single events that have arrived together, and waits for no others.

    Most of a decision's time is for the call and not for the event, so a long queue clears quickly.
    """

    def __init__(self) -> None:
        self._open: dict[Decider, _Batch] = {}
        # One at a time: a parsed body can take 25 times its size, and more threads would be no quicker.
        self._large = ThreadPoolExecutor(1)

    async def answer(self, decider: Decider, body: bytes) -> Answer:
        if len(body) > INLINE_BYTES:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._large, lambda: decider.answer(decider.read(body)))
        if not (question := decider.read(body)).is_one_event:
            return decider.answer(question)
        batch = self._open.setdefault(decider, _Batch(decider))
        place = len(batch.questions)
        batch.questions.append(question)
        try:
            await asyncio.sleep(0)  # The other requests that the loop has read join meanwhile.
        finally:
            if self._open.get(decider) is batch:
                del self._open[decider]
        return batch.answers[place]
