"""Raising an interrupt, and asking the handlers and then the host about it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any

from agency_runtime.values import AgencyError, Failure, deep_copy, to_plain, to_text
from agency_runtime.values.storage import decode, encode

from .branch import Branch, current_branch
from .callbacks import tell_host
from .journal import JournalEntry
from .meters import Handler
from .places import current_place
from .recording import replay_or_perform
from .signals import Rejection
from .turns import Question
from .verdicts import (
    Interrupt,
    InterruptInfo,
    Verdict,
    approve,
    is_verdict,
    pass_,
    propagate,
    reject,
)

MAX_HANDLER_NESTING = 10


@contextmanager
def handle(decide: Callable[..., Any]) -> Iterator[None]:
    """Let `decide` hear the interrupts raised beneath this block, in this branch and its own.

    It is a function of the interrupt, async or not, or `approve`, `reject`, `propagate` or `pass_`.
    """
    branch = current_branch()
    outer = branch.handlers
    branch.handlers = (*outer, Handler(_FIXED_VERDICTS.get(decide, decide), branch.guards))
    try:
        yield
    finally:
        branch.handlers = outer


_FIXED_VERDICTS: dict[Any, Any] = {
    verdict: lambda _, give=verdict: give() for verdict in (approve, reject, propagate, pass_)
}


async def interrupt(message: Any = "", data: Any = None, *, effect: str = "unknown") -> Any:
    """Ask before going on, and give the value of the approval.

    A rejection makes the innermost function, node or block return a failure. If no handler
    decides, the run pauses here.
    """
    branch = current_branch()
    info = InterruptInfo(
        effect=effect,
        message=to_text(message),
        data={} if data is None else data,
        origin=branch.frame.signature.origin,
    )
    verdicts = await ask_handlers(branch, info, branch.handlers)
    if verdicts.is_approved:
        return verdicts.approvals[-1][1]
    verdict = verdicts.rejection
    if verdict is None and is_inside_handler(branch):
        verdict = reject(
            f'Cannot ask the user about "{effect}" from inside a handler function. '
            "Approve or reject it with a handler of its own."
        )
    verdict = verdict or await ask_host(branch, info)
    if verdict["type"] == "approve":
        return verdict.get("value", True)
    reason = verdict.get("value")
    raise Rejection("interrupt rejected" if reason is None else to_text(reason))


@dataclass(slots=True)
class HandlerVerdicts:
    """What the handlers said."""

    approvals: list[tuple[object, Any]] = field(default_factory=list)
    """Each approving handler with its value, innermost first."""
    rejection: Verdict | None = None
    is_propagated: bool = False

    @property
    def is_approved(self) -> bool:
        return bool(self.approvals) and self.rejection is None and not self.is_propagated

    @property
    def verdict(self) -> Verdict | None:
        """All of it, as one handler would say it."""
        if self.is_approved:
            return approve(self.approvals[-1][1])
        return self.rejection or (propagate() if self.is_propagated else None)

    def add(self, handler: object, verdict: Any) -> None:
        if verdict is None:
            return
        if isinstance(verdict, Failure):
            raise AgencyError(f"A handler failed: {verdict.error}")
        if not is_verdict(verdict):
            raise AgencyError(
                "A handler must return approve(), reject(), propagate(), pass() or nothing, "
                f"but this one returned {to_text(verdict)[:200]}."
            )
        if verdict["type"] == "approve":
            self.approvals.append((handler, verdict.get("value")))
        elif verdict["type"] == "reject":
            self.rejection = verdict
        elif verdict["type"] == "propagate":
            self.is_propagated = True


def is_inside_handler(branch: Branch) -> bool:
    return any(isinstance(hook, Handler) for hook in branch.running)


async def ask_handlers(
    branch: Branch, info: InterruptInfo, handlers: tuple[Handler, ...]
) -> HandlerVerdicts:
    """Ask from the innermost handler out to the host's, until one rejects."""
    if sum(isinstance(hook, Handler) for hook in branch.running) > MAX_HANDLER_NESTING:
        raise AgencyError(f"Handlers are nested more than {MAX_HANDLER_NESTING} deep.")
    verdicts = HandlerVerdicts()
    for handler in reversed(handlers):
        if handler not in branch.running:
            with branch.inside(handler), branch.metered_by(handler.guards):
                # A copy each, so that no handler can change what the next one is asked to allow.
                verdict = handler.decide(deep_copy(info))
                verdicts.add(handler, await verdict if isawaitable(verdict) else verdict)
            if verdicts.rejection is not None:
                return verdicts
    verdicts.add(None, await _ask_host_handler(branch, info))
    return verdicts


async def _ask_host_handler(branch: Branch, info: InterruptInfo) -> Any:
    if branch.run.setup.parent is not None:
        return await branch.run.setup.parent.hear(info)
    # Journaled even when there is none, because the run may be resumed with one.
    decide = branch.run.setup.handler
    digest, subject = _digest(branch, info), _subject(branch, info)

    def difference(entry: JournalEntry) -> str | None:
        said: Any = decode(entry.outcome) if entry.status == "done" else None
        is_decided = is_verdict(said) and said["type"] in ("approve", "reject")
        if not is_decided and branch.run.journal.is_unanswered(branch.id, entry):
            return None
        return _change(entry.subject, subject)

    branch.count_time()
    entry = await replay_or_perform(
        branch,
        "interrupt",
        digest,
        lambda: decide(deep_copy(info)) if decide else None,
        keep_turn=decide is None,
        snapshot=encode,
        subject=subject,
        difference=difference,
    )
    if not entry.kept_turn:
        branch.forgive_time()
    branch.raise_if_cancelled()
    if entry.status == "error":
        raise AgencyError(f"The host's handler failed: {entry.outcome}")
    return decode(entry.outcome) if entry.digest == digest else propagate()


async def ask_host(branch: Branch, info: InterruptInfo) -> Verdict:
    """Wait for the host's answer, which may come in another process. The wait is free.

    If the program has changed the question meanwhile, it is asked again. The host's handler has
    not heard that one yet, and may reject it.
    """
    while (verdict := await _wait_for_answer(branch, info)) is None:
        verdicts = HandlerVerdicts()
        verdicts.add(None, await _ask_host_handler(branch, info))
        if verdicts.rejection is not None:
            return verdicts.rejection
    return verdict


async def _wait_for_answer(branch: Branch, info: InterruptInfo) -> Verdict | None:
    if branch.pause_ban is not None:
        raise AgencyError(f'Cannot pause for "{info["effect"]}" {branch.pause_ban}.')
    run, turns = branch.run, branch.run.turns
    if run.setup.parent is not None:
        _announce_pause(branch)
        return await run.setup.parent.ask(info)
    request = turns.request("interrupt", _digest(branch, info), info["effect"], None)
    waiting = Interrupt(
        f"i{next(run.interrupt_ids)}",
        info["effect"],
        info["message"],
        to_plain(info["data"]),
        info["origin"],
        current_place(),
    )
    turns.questions[branch.id] = Question(waiting, request, branch.order)
    branch.break_wait = lambda: turns.answer(branch.id, None)
    _announce_pause(branch)
    await tell_host("onInterrupt", waiting)
    branch.count_time()
    turns.release()
    verdict: Verdict | None = await request.turn
    branch.break_wait = None
    branch.forgive_time()
    branch.raise_if_cancelled()
    return verdict


def _announce_pause(branch: Branch | None) -> None:
    while branch is not None:
        if branch.on_pause is not None:
            branch.on_pause()
        branch = branch.parent


def _digest(branch: Branch, info: InterruptInfo) -> str:
    return branch.run.digest([info["effect"], info["message"], info["data"]])


def _subject(branch: Branch, info: InterruptInfo) -> str:
    return f"{info['effect']} {branch.run.digest(info['message'])[:8]}"


def _change(recorded: str, subject: str) -> str:
    (was, old_message), (now, message) = (each.rpartition(" ")[::2] for each in (recorded, subject))
    if was and was != now:
        return f"this interrupt raises {now}, where the one that was answered raised {was}"
    part = "message" if message != old_message else "data"
    part = part if was else "effect, message or data"
    return f"this interrupt differs in its {part} from the one that was answered"
