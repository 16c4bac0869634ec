"""The JSON that the API takes and gives. The descriptions go into its OpenAPI file."""

from datetime import datetime
from typing import Annotated, Generic, TypeVar

from ninja import Field, Path, Schema
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from tickets.core.lifecycle import Status

Item = TypeVar("Item")

LONGEST_PAGE, LARGEST_ID = 100, 2**31 - 1
TypedStatus = Annotated[Status, BeforeValidator(lambda typed: "_".join(str(typed).lower().split()))]
TicketNumber = Annotated[str, Path(pattern=r"^([pP][rR])?[0-9]{1,9}$", description="Such as 12, or pr12")]


class Refusal(BaseModel):
    detail: str = Field(description="One sentence, with the cause and the remedy")


class Paging(Schema):
    limit: int = Field(50, ge=1, le=LONGEST_PAGE)
    offset: int = Field(0, ge=0, le=LARGEST_ID)


class TicketPaging(Paging):
    status: TypedStatus | None = None


class EventPaging(Schema):
    limit: int = Field(50, ge=1, le=LONGEST_PAGE)
    after: int = Field(0, ge=0, le=2**63 - 1, description="The id of the last event that you have")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="Of all the pages together")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `backlog` must not start a ticket

    @model_validator(mode="before")
    @classmethod
    def without_nulls(cls, given: object) -> object:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class NewTicket(Request):
    title: str
    body: str = ""
    labels: list[str] = []
    backlog: bool = Field(False, description="Do not start it")
    plan_first: bool = Field(False, description="Have a plan to approve before any work")


class Words(Request):
    text: str


class Answer(Words):
    changed_at: str = Field("", description="The ticket's, to be refused if it has moved on since you read it")


class Undo(Request):
    text: str = ""
    head: str = Field("", description="The ticket's `head` as you read it, to be refused if it has merged anew")


class Approval(Request):
    head: str = Field(description="The ticket's `head` as you read it")
    card: str = Field("", description="The ticket's `card`, to be refused if a comment or its text has changed too")


class PlanApproval(Request):
    changed_at: str = Field(description="The ticket's as you read it")


class Scope(Request):
    project: str = Field("", description="Without it, all that the token is for")


class Specification(Request):
    specification: str


class ProjectOut(BaseModel):
    name: str
    host: str
    source: str
    base: str
    merge: str
    paused: str | None = Field(description="Why, if it is")


class Receipt(BaseModel):
    """It holds nothing that takes the scope `read`."""

    project: str
    number: int
    status: str
    url: str


class Paused(BaseModel):
    paused: bool


class Message(BaseModel):
    at: str
    author: str
    by_person: bool
    kind: str
    source: str
    place: str | None
    text: str
    read: bool | None


class AboutPage(BaseModel):
    path: str
    text: str


class PreviewOut(BaseModel):
    summary: str
    changed: list[str]
    unchanged: list[str]
    errors: list[AboutPage]
    remarks: list[AboutPage]
    note: str | None


class TicketOut(Receipt):
    title: str
    kind: str
    awaits: str | None
    mode: str | None
    reason: str
    changed_at: str
    body: str
    issue: str | None
    pull_request: str | None
    branch: str | None
    head: str | None
    card: str | None
    spend_usd: float
    proof: str | None
    plan: str | None
    options: list[str]
    refused_hosts: list[str]
    preview: PreviewOut | None
    conversation: list[Message]


class FileOut(Schema):
    path: str
    old_path: str
    added: int
    removed: int
    patch: str = Field(description="Empty if it is too large or too old to keep")


class Diff(Page[FileOut]):
    head: str | None


class EventOut(BaseModel):
    id: int
    at: datetime
    project: str | None
    number: int | None
    actor: str
    kind: str
    status: str | None = Field(description="The one that it moved the ticket to")
    text: str


class DraftOut(BaseModel):
    number: int
    title: str
    goal: str
    criteria: list[str]


class PlanOut(BaseModel):
    id: int
    state: str
    url: str = Field(description="Where the owner accepts it")


class PlanWithDrafts(PlanOut):
    title: str
    problem: str
    drafts: list[DraftOut]
