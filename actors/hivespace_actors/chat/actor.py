"""`Chat`: a model, its instructions and its tools, in each role that a team has for it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar, overload

import attrs

from hivespace import BadInput, Conflict, Entry, Refused, Turn, TurnError
from hivespace_actors.chat import board, notes
from hivespace_actors.chat.board import Board, labelled, on_the_floor, quoted, text_of
from hivespace_actors.chat.calls import Caller, Choice, record
from hivespace_actors.chat.exchange import Exchange
from hivespace_actors.chat.hosted import Manner
from hivespace_actors.chat.model import (
    Model,
    ModelCall,
    ModelRejected,
    ModelUnavailable,
    Request,
    Said,
    at_least,
    is_program,
)
from hivespace_actors.chat.provider import ProviderModel
from hivespace_actors.chat.replies import without_unopened_thoughts
from hivespace_actors.chat.schema import Built, Misfit, Schema, schema_of, value_in
from hivespace_actors.chat.servers import McpServer
from hivespace_actors.chat.toolbox import Toolbox
from hivespace_actors.chat.tools import Ready, Tool, prepared
from hivespace_actors.delm import Job, Report
from hivespace_policies.approval import ApprovalPolicy
from hivespace_policies.context import Context, build_context, rows_to_digest, write_digest
from hivespace_policies.conversation import Agent, Conversation, Message, Place, Row
from hivespace_policies.deliberation import Briefing, briefing, parse_traces

T = TypeVar("T")
Prompt: TypeAlias = str | Context | Sequence[Said]
AnyTool: TypeAlias = str | Tool | McpServer | Callable[..., Any]
_BUDGET = 24_000
_LONGEST_DIGEST = 2_000


def _model(given: Model | str) -> Model:
    model = ProviderModel(given) if isinstance(given, str) and ":" in given else given
    if isinstance(model, str) or not callable(getattr(model, "complete", None)):
        raise BadInput(
            f'Chat takes a model, such as "openai:gpt-5.6" or OpenAIModel(name), not {model!r:.80}'
        )
    return model


def _optional_model(given: Model | str | None) -> Model | None:
    return None if given is None else _model(given)


@attrs.frozen(kw_only=True)
class Chat:
    """An actor that answers with a language model or a program.

    Add it to a team or a conversation, or call `ask` from a handler of your own. The guide is
    [Models and programs as actors](../models.md).

    Attributes:
        model: A `"provider:model"` string, or a model such as an `OpenAIModel` or a `Command`.
        instructions: The system prompt.
        output: The class or `Schema` of the answer. Without one, the answer is text, and is posted
            as a `Message`.
        tools: The functions, `Tool`s and `McpServer`s that the model may call, and the names of
            any [board tools](../models.md#tools).
        approval: The policy for its tool calls. By default, any person may approve a call.
        consults: The desks that it always asks before it answers. The model writes the question,
            and need not be able to call tools.
        conversation: The conversation that it is a member of, and is briefed on.
        to_desk: The desk that gets the answer, by default the entry's own. Text for `to_desk` is
            posted as a `str`, so that it becomes that desk's task.
        to_level: The level of the answer, by default the lowest.
        history: How many rows of [context](../context.md) the model is shown. With 0, it gets only
            the instructions and the entry, without a label.
        budget: The most characters of context. The entry that it answers is added whole, and does
            not count.
        max_steps: How many replies may call tools before the model has to answer.
        repairs: How many times an unusable reply is explained to the model and asked for again.
        fallback: A second model, which is asked at once when a call to `model` fails.
        patience: How many seconds a call waits for an outage to end. Then the run stops as
            `suspended`, and no task fails.

    Raises:
        BadInput: if a setting is invalid, a tool or `output` cannot be described to a model, two
            tools have the same name, or a program is given tools.
    """

    model: Model = attrs.field(kw_only=False, converter=_model)
    instructions: str = attrs.field(default="", kw_only=False)
    output: type | Schema | None = None
    tools: Sequence[AnyTool] = ()
    approval: ApprovalPolicy = attrs.Factory(ApprovalPolicy)
    consults: Sequence[str] = ()
    conversation: Conversation | None = None
    to_desk: str | None = None
    to_level: str | None = None
    history: int = attrs.field(default=30, validator=at_least(0))
    budget: int = attrs.field(default=_BUDGET, validator=at_least(1))
    max_steps: int = attrs.field(default=12, validator=at_least(0))
    repairs: int = attrs.field(default=2, validator=at_least(0))
    fallback: Model | None = attrs.field(default=None, converter=_optional_model)
    patience: float = 900

    _choices: list[Choice] = attrs.field(factory=list, init=False, repr=False, eq=False)
    _functions: list[Ready] = attrs.field(factory=list, init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        self._choices.extend(Choice(one) for one in (self.model, self.fallback) if one is not None)
        if type(self.patience) not in (int, float) or not 0 <= self.patience <= math.inf:
            raise BadInput(
                f"patience must be a number of seconds from 0, not {self.patience!r:.80}"
            )
        if isinstance(self.tools, str) or isinstance(self.consults, str):
            raise BadInput("tools and consults are lists, even of one name")
        if self.tools and any(is_program(choice.model) for choice in self._choices):
            raise BadInput("a command cannot call tools; give it `hivespace mcp`, or use consults")
        if len(self.instructions) > self.budget:
            raise BadInput(f"the instructions are longer than the budget of {self.budget:,}")
        _schema(self.output)
        for tool in self.tools:
            if isinstance(tool, str) and tool not in board.NAMES:
                raise BadInput(f"the board has no tool {tool!r}; it has: {', '.join(board.NAMES)}")
            if not isinstance(tool, str | McpServer):
                self._functions.append(prepared(tool if isinstance(tool, Tool) else Tool(tool)))
        _by_name([*self._board_tools(Board(None, None)), *self._functions])

    @overload
    async def ask(
        self,
        turn: Turn,
        prompt: str | Context,
        *,
        output: type[T],
        wait: bool = False,
        stream: bool = True,
        entry: Entry[Any] | None = None,
    ) -> T: ...
    @overload
    async def ask(
        self,
        turn: Turn,
        prompt: str | Context,
        *,
        output: Schema | None = None,
        wait: bool = False,
        stream: bool = True,
        entry: Entry[Any] | None = None,
    ) -> Any: ...
    async def ask(
        self,
        turn: Turn,
        prompt: str | Context,
        *,
        output: type | Schema | None = None,
        wait: bool = False,
        stream: bool = True,
        entry: Entry[Any] | None = None,
    ) -> Any:
        """Asks the model from a handler of your own, and returns its answer.

        Each model call and tool call is recorded as work of `turn`. The answer is text, unless this
        call or the `Chat` has an `output`.

        Args:
            prompt: Text, or a `Context` from `build_context`.
            output: The class or `Schema` of this answer, in place of the `Chat`'s own.
            wait: Whether to wait out an outage, and to stop the run on a wrong key, as an actor
                does. See [when a call goes wrong](../providers.md#when-a-call-goes-wrong).
            stream: Whether text is shown as it arrives. Turn it off for a draft that your handler
                will check first.
            entry: The entry that tools find in their `ToolContext`.

        Raises:
            NoAnswer: if the model gives no usable answer, or the server rejects the request.
            WorkFailed: if a call fails in a way that a fresh attempt may mend. Without `wait`,
                that includes an outage.
            BadInput: if `output` cannot be described to a model, or an MCP server's tool has the
                same name as another tool.
            TurnError: if `consults` names a desk that does not exist.
        """
        exchange = await self._open(turn, prompt, about=entry, wait=wait)
        return await exchange.answer(_schema(output or self.output), shown=stream)

    async def act(self, turn: Turn, item: Entry[Any] | Row | list[Entry[Any]] | None) -> Any:
        """Wiring: speaks in a conversation, moves in a deliberation, or replies to the entry."""
        if isinstance(item, Row):
            return await self._converse(turn, item)
        entries = item if isinstance(item, list) else [item] if item else []
        if (brief := briefing(turn)) is not None:
            return await self._deliberate(turn, entries, brief)
        return await self._reply(turn, entries)

    async def solve(self, turn: Turn, job: Job) -> Report:
        """Works on a DeLM job, and returns the model's report.

        Pass it to `Delm` as `solve`, as `conclude`, or as both.

        Raises:
            NoAnswer: if the model gives no usable answer.
            WorkFailed: if a call fails in a way that a fresh attempt may mend.
            BadInput: if an MCP server's tool has the same name as another tool.
            TurnError: if `consults` names a desk that does not exist.
        """
        exchange = await self._open(turn, notes.work_prompt(job, self.budget), job=job)
        report: Report = await exchange.answer(schema_of(Report))
        return report

    async def verify(self, turn: Turn, job: Job, report: Report) -> str | None:
        """Returns the model's reason to reject a DeLM report, or `None` to admit it.

        Pass it to `Delm` as `verify`.

        Raises:
            NoAnswer: if the model gives no usable answer.
            WorkFailed: if a call fails in a way that a fresh attempt may mend.
            BadInput: if an MCP server's tool has the same name as another tool.
            TurnError: if `consults` names a desk that does not exist.
        """
        exchange = await self._open(turn, notes.verify_prompt(job, report), job=job)
        verdict: notes.Verdict = await exchange.answer(schema_of(notes.Verdict))
        return None if verdict.admit else verdict.reason.strip() or "the verifier rejected it"

    async def summarize(self, turn: Turn, entries: list[Entry[Any]]) -> None:
        """Writes digests of the older rows at the desks of `entries`.

        Seat it with `team.add(chat.summarize, observes=[str, Message], batch=True)`.

        Raises:
            NoAnswer: if the model gives no usable answer.
            WorkFailed: if a call fails in a way that a fresh attempt may mend.
            BadInput: if an MCP server's tool has the same name as another tool.
            TurnError: if `consults` names a desk that does not exist.
        """
        ask = f"Summarize that in under {_LONGEST_DIGEST:,} characters. Keep who decided what."
        for place in dict.fromkeys(Place(entry.desk) for entry in entries):
            while rows := rows_to_digest(turn, place):
                share = max(self.budget // len(rows), 1)
                lines = [labelled(row.seq, row.author, row.text[:share]) for row in rows]
                exchange = await self._open(turn, "\n".join([*lines, "", ask]))
                text = await exchange.answer(check=_short, with_tools=False, shown=False)
                try:
                    write_digest(turn, rows, text, place=place)
                except Conflict:  # another summarizer was quicker
                    break
                await turn.sleep(0)  # what is due is a fold, which sees only what is committed

    async def select(
        self, text: str, desk: str, candidates: tuple[Agent, ...]
    ) -> tuple[str, int, ModelCall]:
        """Picks who should answer a message, with one call and no repair.

        Pass it to `Conversation` as `selector`. It returns the chosen name, the tokens spent and
        the call. A reply that is cut off chooses nobody.

        Raises:
            ModelUnavailable: if the call fails for now, and no fallback answers.
            ModelRejected: if the server rejects the call, and no fallback answers.
        """
        listed = "\n".join(f"- {one.id}: {one.about}".removesuffix(": ") for one in candidates)
        choice = {"type": "object", "properties": {"name": {"enum": [c.id for c in candidates]}}}
        schema = Built("Choice", choice | {"required": ["name"]}, lambda data: data["name"])
        ask = (
            f"A message at the {desk} desk: {text[: self.budget]!r}\n\n{listed}\n\n"
            'Who should answer it? Reply with JSON alone: {"name": ...}'
        )
        request, manner = Request(tuple(self._said(ask)), schema=schema.json), Manner(shown=False)
        try:
            call = await record(self.model, request, 0, manner)
        except (ModelUnavailable, ModelRejected):
            if self.fallback is None:
                raise
            call = await record(self.fallback, request, 0, manner)
        if call.finish != "stop":  # the start of one name may be the whole of another
            return "", call.tokens, call
        try:
            return value_in(without_unopened_thoughts(call.reply), schema), call.tokens, call
        except Misfit:
            return call.reply, call.tokens, call

    async def _reply(self, turn: Turn, entries: list[Entry[Any]]) -> None:
        desk = entries[-1].desk if entries else turn.desk
        readers = [{e.author, *e.audience} for e in entries if e.audience is not None]
        audience = tuple(sorted(set.intersection(*readers))) if readers else None
        prompt, last = self._about(turn, entries, desk), entries[-1] if entries else None
        exchange = await self._open(turn, prompt, audience, about=last)
        value = self._value(await exchange.answer(_schema(self.output)))
        where: Any = {"level": self.to_level, "audience": audience}
        where |= {"desk": self.to_desk} if self.to_desk else {}
        if entries:
            turn.reply(entries[-1], value, **where)
        else:
            turn.post(value, **where)

    async def _converse(self, turn: Turn, row: Row) -> Any:
        room = self.conversation
        prompt: Prompt = row.text
        if self.history:
            brief = f"{self.instructions}\n\n{room.briefing(turn) if room else ''}".strip()
            prompt = build_context(turn, brief, budget=self.budget, window=self.history)
        audience = None if row.participants is None else tuple(sorted(row.participants))
        exchange = await self._open(turn, prompt, audience, about=row)
        answer = await exchange.answer(_schema(self.output))
        if room is None or isinstance(answer, str):
            return text_of(answer)
        room.say(turn, text_of(answer), value=answer)
        return None

    async def _deliberate(self, turn: Turn, task: list[Entry[Any]], brief: Briefing) -> None:
        prompt = [*self._about(turn, task, turn.desk), Said("user", f"You are {turn.actor}.")]
        prompt.append(Said("user", str(brief)))
        exchange = await self._open(turn, prompt, about=task[-1] if task else None)
        if brief.decision is not None:  # the clerk, who words the result
            value = self._value(await exchange.answer(_schema(self.output)))
            turn.post(value, desk=self.to_desk, level=self.to_level)
            return
        text = await exchange.answer()
        if self.repairs and not parse_traces(text):  # silence is allowed, so it is asked only once
            exchange.tell([Said("user", "That has no move. Answer again, with a line of `!`.")])
            text = await exchange.answer()
        turn.post(Message(text))

    def _value(self, answer: Any) -> Any:
        """A plain string asks for work, so an answer is one only when it is handed on."""
        return Message(answer) if isinstance(answer, str) and not self.to_desk else answer

    def _about(self, turn: Turn, entries: list[Entry[Any]], desk: str) -> list[Said]:
        """The desk's context, and last, where a model attends best, the whole of each entry."""
        if not self.history:
            return self._said("\n".join(text_of(entry.value) for entry in entries) or "Begin.")
        seen = build_context(
            turn, self.instructions, budget=self.budget, window=self.history, place=Place(desk)
        )
        seqs = {entry.seq for entry in entries}
        parts = tuple(p for p in seen.parts if p.kind != "row" or p.seq not in seqs)
        asked = "\n".join(map(quoted, entries)) or "Begin."
        return [*self._said(Context(parts)), Said("user", asked)]

    def _said(self, prompt: Prompt) -> list[Said]:
        if isinstance(prompt, str):
            messages = [Said("user", prompt)]
        elif isinstance(prompt, Context):
            messages = [Said(one["role"], one["content"]) for one in prompt.messages()]
        else:
            return list(prompt)
        if not self.instructions or (messages and messages[0].role == "system"):
            return messages
        return [Said("system", self.instructions), *messages]

    async def _open(
        self,
        turn: Turn,
        prompt: Prompt,
        audience: tuple[str, ...] | None = None,
        *,
        job: Job | None = None,
        about: Entry[Any] | Row | None = None,
        wait: bool = True,
    ) -> Exchange:
        """An exchange that has been told the prompt, and what the consulted desks said."""
        for other in self.consults:
            room = self.conversation
            if other not in turn.desks and not (room and room.roster(turn).members(other)):
                real = ", ".join(turn.desks)
                raise TurnError(f"it consults {other!r}, which is no desk; the desks are: {real}")
        messages, desk = self._said(prompt), Board(self.conversation, audience)
        tools = [*self._board_tools(desk), *self._functions]
        patience = self.patience if wait else None
        for server in self.tools:
            if isinstance(server, McpServer):
                tools += await server._offered(turn, patience, {tool.name for tool in tools})
        named = _by_name(tools)
        if job is not None and not is_program(self.model):
            library = notes.Library(job)
            named |= _by_name([on_the_floor(library.unfold), on_the_floor(library.source)])
        if "refer" in named:
            others = ", ".join(d for d in turn.desks if d not in (turn.desk, "general"))
            told = f"{named['refer'].description} The desks: {others or 'none'}."
            named["refer"] = attrs.evolve(named["refer"], description=told)
        toolbox = Toolbox(turn, named, self.approval, about)
        caller = Caller(turn, self._choices, patience)
        exchange = Exchange(turn, caller, toolbox, self.max_steps, self.repairs)
        exchange.tell(messages)
        for other in self.consults:
            ask = f"Do not answer yet. Write one short question about this for the {other} desk."
            exchange.tell([Said("user", ask)])
            question = await exchange.answer(with_tools=False, shown=False)
            try:
                heard = f"The {other} desk answered: {await desk.refer(turn, other, question)}"
            except (Refused, BadInput) as refusal:
                heard = f"The {other} desk gave no answer: {refusal}"
            exchange.tell([Said("user", f"{heard}\nNow answer what you were first asked.")])
        return exchange

    def _board_tools(self, desk: Board) -> list[Ready]:
        return [on_the_floor(getattr(desk, name)) for name in self.tools if isinstance(name, str)]


class Summarizer:
    """`Chat.summarize`, as a team file names it."""

    seating: ClassVar[dict[str, Any]] = {"observes": [str, Message], "batch": True}

    def __init__(self, model: Model, instructions: str = "", budget: int = _BUDGET) -> None:
        self.act = Chat(model, instructions, budget=budget).summarize


def _short(digest: str) -> None:
    if len(digest) > _LONGEST_DIGEST:
        raise Misfit(f"it has {len(digest):,} characters")


def _schema(output: type | Schema | None) -> Schema | None:
    if output is None or output is str:
        return None
    return output if isinstance(output, Schema) else schema_of(output)


def _by_name(tools: Iterable[Ready]) -> dict[str, Ready]:
    named: dict[str, Ready] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise BadInput(f"two tools are named {tool.name!r}; give one another name")
    return named
