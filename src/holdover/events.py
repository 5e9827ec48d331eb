"""What the hooks tell the engine. Another framework would send the same events.

Events hold the program's objects and users' text, so the engine never keeps one.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from holdover.owners import Site
from holdover.prompts import Piece, Prompt, Reply
from holdover.records import Graph, Stored

RunForm = Literal["workflow", "functional", "agent"]


class Caller(Struct, frozen=True, gc=False):
    """Who a run is for, in the program's own words."""

    tenant: str | None = None
    user: str | None = None
    conversation: str | None = None
    unverified: tuple[str, ...] = ()  # which of these a client may have made up, as it can with baggage
    tenant_assumed: bool = False  # it is only the id that a provider was built with
    host: str | None = None  # the kind of server or worker that is serving the caller
    principal: str | None = None  # whom that host takes the caller for
    single_user: bool = False  # that host serves nobody else


class Call(Struct):
    """What was passed to start a run."""

    caller: Caller
    site: Site | None = None
    texts: list[str] = []  # its input, or its answers to requests
    options: list[str] = []  # the texts in its options and keyword arguments, which may be the program's own
    numbers: list[float] = []  # in either
    cut: bool = False  # there was more than could be read
    session: str | None = None
    service_id: str | None = None  # the service-side conversation that the session names
    resumes: bool = False
    answers: tuple[str, ...] = ()  # the ids of the requests that it answers
    checkpoint: str | None = None
    wipes: str | None = None  # the path of state that the framework replaces as this input arrives
    bare: bool = False  # it is a call of a model, with no agent around it


class Root(Struct, frozen=True):
    """An object from which a run's state is reached: an executor, the runner, an agent or a session."""

    obj: object
    path: str
    unattended: bool = False  # only the framework writes to it, and it may do so after the run has ended


class RunStarted(Struct):
    subject: object  # the workflow or agent
    form: RunForm
    name: Callable[[], str]
    call: Call
    roots: list[Root]  # none for an agent that only fronts a workflow, whose own run is the one that is checked
    participants: frozenset[str] | None = None  # the executors that are reset when the workflow replans
    draw: Callable[[], Graph | None] | None = None
    fronts: object = None  # the workflow behind it, if it is such an agent


class StepEntered(Struct):
    """A handler is about to be called."""

    executor: str
    roots: Sequence[object]
    fingerprinted: bool = False


class StepLeft(Struct):
    also_wrote: Root | None = None
    lingers: bool = False  # it started a task or a thread that is still going
    was_reset: bool = False  # the handler was the executor's chance to reset for a new plan


class Supplier(NamedTuple):
    """The provider, tool or middleware that put a text into a prompt."""

    label: str | None  # its name in paths, if only its state can be where the text came from
    site: Site | None
    name: str = ""  # what to call it in a cause, if its source id does not say


class PromptSent(Struct):
    executor: str
    prompt: Prompt
    supplier: Callable[[Piece], Supplier]
    shown: Callable[[str], str]  # a provider's id, in the form that may be exported
    credentials: Callable[[], Iterable[tuple[str, str]]]  # the path and the value of each that the call uses
    service: Callable[[], str | None]  # the base URL of the model service
    agent: str = ""
    session: str | None = None
    form: str | None = None  # "declarative" if the framework's engine made it, "remote" if it is an agent's input
    stored: Stored | None = None  # what the service's ids stand for, where their form does not say


class ReplyReceived(Struct):
    reply: Reply
    prompt: Prompt
    arguments: list[object] = []  # the values in its tool calls


class OutputSent(Struct):
    """The run is about to hand something to its caller."""

    executor: str | None
    texts: list[str]
    partial: bool = False  # one small piece of a stream
    relayed: bool = False  # it may be the words of a model that is out of sight


class Replanned(Struct):
    unhandled: Sequence[object]  # the participants that will not be asked to reset


class Restored(Struct):
    untouched: tuple[str, ...] = ()  # the fields of the unattended root that a restore does not replace
