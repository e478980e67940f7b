"""One model call as recorded work, with its fallback and its waits."""

import time
from typing import Any

import attrs

from hivespace import Turn, WorkFailed, scrub
from hivespace_actors.chat.hosted import MANNER, Manner, TooSoon
from hivespace_actors.chat.keys import masked, seal, secrets, unseal, without_keys
from hivespace_actors.chat.model import (
    Model,
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    ToolCall,
    Unfinished,
    is_program,
)
from hivespace_actors.chat.patience import Next, Patience

Failure = ModelUnavailable | ModelRejected


@attrs.frozen(kw_only=True)
class FailedModelCall(ModelCall):
    """A call that failed, as the journal keeps it, with what was to be done about it."""

    error: str
    then: Next
    pause: float = 0


async def record(model: Model, request: Request, earlier: int, manner: Manner) -> ModelCall:
    """Call the model, and give the call as it may be journaled."""
    if any(said.verbatim for said in request.messages):
        messages = (attrs.evolve(s, verbatim=unseal(s.verbatim)) for s in request.messages)
        request = attrs.evolve(request, messages=tuple(messages))
    token = MANNER.set(manner)
    try:
        call = await model.complete(request)
    finally:
        MANNER.reset(token)
    return attrs.evolve(call, **_journaled(call, request, earlier))


def _journaled(call: ModelCall, request: Request, earlier: int) -> dict[str, Any]:
    keys = secrets()
    return {
        "prompt": [{"role": s.role, "content": s.content} for s in request.messages[earlier:]],
        "earlier": earlier,
        "reply": masked(call.reply, keys),
        "verbatim": call.verbatim and seal(call.verbatim, keys),
        "tool_calls": tuple(
            ToolCall(*(masked(field, keys) for field in attrs.astuple(one)))
            for one in call.tool_calls
        ),
    }


@attrs.define
class Choice:
    """One of an actor's models. It lasts as long as the actor, in this process."""

    model: Model
    rests_until: float = 0
    """The end of its `Retry-After`. Until then, tasks go straight to the other model."""


@attrs.define
class Caller:
    """Makes one exchange's calls. With no `patience`, a call that fails raises `WorkFailed`."""

    turn: Turn
    choices: list[Choice]
    patience: float | None
    acted: bool = False
    """A tool has had an effect, so the activation cannot simply start afresh."""

    async def call(self, request: Request, earlier: int, shown: bool) -> ModelCall:
        turn, tries = self.turn, _Tries(self, request, earlier, shown)

        # The model is no argument: a replay checks those, and a server's address may change.
        async def call_model(request: Request) -> ModelCall | FailedModelCall | float:
            return await tries.make()

        # Changed code is matched by the names of its work. A call that carries an exchange on has
        # its own name, so that a recorded repair is never taken for the next question's answer.
        if turn.patched("chat: later calls") and earlier:
            call_model.__name__ = "call_model_again"
        while True:
            call: ModelCall | float = await turn.work(call_model, request)
            if not isinstance(call, ModelCall):
                await turn.back_off(call, reason="the model's limit for this minute is used up")
                continue
            if call.cost:
                turn.spend(tokens=call.tokens, cost=call.cost)
            elif call.tokens or not isinstance(call, FailedModelCall):
                turn.spend(tokens=call.tokens)
            if not isinstance(call, FailedModelCall):
                # Whichever model answered goes on, since the other would miss its own signatures.
                self.choices = [*self.choices[tries.index :], *self.choices[: tries.index]]
                return call
            if call.then in ("retry", "fail"):
                error = ModelUnavailable if call.then == "retry" else ModelRejected
                raise WorkFailed(error.__name__, call.error)
            tries.failed = True
            tries.index = tries.index + 1 if call.then == "fall back" else 0
            if call.then != "fall back":
                await tries.patience.follow(turn, call.then, call.pause, call.error)


class _Tries:
    """The tries at one request. Its methods run off the floor, and so never on a replay."""

    def __init__(self, caller: Caller, request: Request, earlier: int, shown: bool) -> None:
        self.index, self.failed = 0, False
        self.patience = Patience(caller.patience or 0)
        self._caller, self._request, self._earlier, self._shown = caller, request, earlier, shown
        self._failures: list[tuple[Next, Failure]] = []  # of the models before this one
        self._due = 0.0

    async def make(self) -> ModelCall | float:
        caller = self._caller
        choice = caller.choices[min(self.index, len(caller.choices) - 1)]
        alone, last = len(caller.choices) == 1, self.index + 1 >= len(caller.choices)
        # If it is back before it is due, the hive's clock is simulated and cannot do the waiting.
        waits = caller.patience is not None and time.monotonic() > self._due - 1
        try:
            if (rest := choice.rests_until - time.monotonic()) > 0:
                raise ModelUnavailable(f"{_name(choice.model)} asked for a pause", retry_after=rest)
            return await record(
                choice.model, self._request, self._earlier, Manner(self._shown, waits)
            )
        except TooSoon as soon:
            self._due = time.monotonic() + soon.wait
            return soon.wait
        except (ModelUnavailable, ModelRejected) as error:
            if not alone and (pause := getattr(error, "retry_after", None)):
                choice.rests_until = time.monotonic() + pause
            self._failures[self.index :] = [(self._remedy(choice.model, error), error)]
            if last:
                return self._failed(choice.model, error, *self._decide())
            return self._failed(choice.model, error, "fall back", 0, str(error))

    def _remedy(self, model: Model, error: Failure) -> Next:
        waits = self._caller.patience is not None
        if isinstance(error, ModelRejected):
            return "stop" if waits and error.every_call else "fail"
        outage = error.outage if isinstance(error, Unfinished) else not is_program(model)
        return "wait" if waits and (outage or self._caller.acted) else "retry"

    def _decide(self) -> tuple[Next, float, str]:
        """Every model has failed. The remedy that loses least is the one to take."""
        why = "; then ".join(str(error) for _, error in self._failures)
        order: list[Next] = ["wait", "stop", "retry", "fail"]
        then = min((then for then, _ in self._failures), key=order.index)
        if then != "wait":
            return then, 0, why
        asked = min(getattr(e, "retry_after", 0) or 0 for t, e in self._failures if t == "wait")
        then, pause = self.patience.decide(asked)
        if then == "stop":
            why += f"; it asks for a pause of {asked:,.0f} s" * (asked >= pause)
            why += f"; to wait on would pass the patience of {self.patience.seconds:,g} s"
        return then, pause, why

    def _failed(
        self, model: Model, error: Failure, then: Next, pause: float, why: str
    ) -> FailedModelCall:
        provider = getattr(model, "_sdk", "command" if is_program(model) else "")
        call = (
            error.call if isinstance(error, Unfinished) else ModelCall(provider, _name(model), "")
        )
        # The first failure holds the prompt. A long outage must not journal it over and over.
        earlier = len(self._request.messages) if self.failed else self._earlier
        fields = attrs.asdict(call, recurse=False) | _journaled(call, self._request, earlier)
        fields |= {"finish": "error", "verbatim": ""}
        why = scrub(without_keys(why)).encode(errors="replace").decode()
        return FailedModelCall(**fields, error=why, then=then, pause=pause)


def _name(model: Model) -> str:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else type(model).__name__
