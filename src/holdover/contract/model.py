"""The shape of holdover.toml."""

from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, force_setattr

from holdover.privacy import without_passwords, without_uuids

Text = Annotated[str, Meta(min_length=1)]


def is_agent(workflow: str) -> bool:
    """Whether this is the name of an agent that runs outside any workflow."""
    return workflow.startswith("agent:")


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Retention(_Table, frozen=True):
    """How long service-side conversations and responses may be kept, and who deletes them."""

    days: Annotated[int, Meta(ge=0)] | None = None
    owner: str = ""


class Review(_Table, frozen=True):
    """When the exceptions are looked at again, and by whom."""

    by: date | None = None
    owner: str = ""


class Allow(_Table, frozen=True):
    """State that may be carried from one task to another."""

    path: Text
    reason: Text
    review: date | None = None  # without it, the workflow's review date applies


class Contract(_Table, frozen=True):
    """The seven answers for one workflow. An answer left out is not checked."""

    creation: Literal["per-task", "per-conversation", "shared"] | None = None
    shared_executors: tuple[str, ...] | None = None
    carries_forward: Literal["nothing", "conversation", "user", "tenant"] | None = None
    reset: Literal["new-instance", "before-task", "new-session"] | None = None
    retention: Retention | None = None
    review: Review | None = None
    evidence: Text | None = None
    on_leak: Literal["report", "block"] = "report"
    allow: tuple[Allow, ...] = ()


class Settings(_Table, frozen=True):
    """holdover's settings, and the reset contract of each workflow by name."""

    disabled: bool = False
    journal: Text | None = None
    journal_max_bytes: Annotated[int, Meta(ge=4096)] = 64 * 1024 * 1024
    tenant_key: Text = "tenant.id"
    conversation_key: Text = "gen_ai.conversation.id"
    user_key: Text = "user.id"
    trust_baggage: bool = False
    plain_scope: bool = False
    private_sources: tuple[Text, ...] = ()
    public_sources: tuple[Text, ...] = ()
    store: Text | None = None
    store_prefix: Text = "holdover"
    store_expiry_seconds: Annotated[int, Meta(ge=1)] = 86_400
    store_wait_ms: Annotated[int, Meta(ge=1)] = 50
    allow: tuple[Allow, ...] = ()
    workflow: dict[str, Contract] = {}

    def __rich_repr__(self) -> list[tuple[str, object]]:
        shown = asdict(self) | {"store": self.store and without_passwords(self.store)}
        return list(shown.items())

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self.__rich_repr__())})"

    def __post_init__(self) -> None:
        """Names the tables as records name workflows: with * in the place of a UUID."""
        typed: dict[str, str] = {}
        for name in self.workflow:
            if (other := typed.setdefault(without_uuids(name), name)) != name:
                raise ValueError(f"workflow: {other!r} and {name!r} are one name, since UUIDs are left out; keep one")
        force_setattr(self, "workflow", {name: self.workflow[as_typed] for name, as_typed in typed.items()})

    def contract(self, workflow: str) -> Contract | None:
        return self.workflow.get(without_uuids(workflow))

    def exceptions(self, workflow: str) -> tuple[Allow, ...]:
        """The workflow's own, and then those that apply to all."""
        contract = self.contract(workflow)
        return contract.allow + self.allow if contract else self.allow

    def allowance(self, workflow: str, path: str) -> Allow | None:
        """The exception that covers this path, or something that the path lies within."""
        for entry in self.exceptions(workflow):
            if path == entry.path or fnmatchcase(path, entry.path) or fnmatchcase(path, f"{entry.path}.*"):
                return entry
        return None
