"""The typed replies of each role. Descriptions are part of the schema that the model sees."""

from typing import Literal

from pydantic import BaseModel, Field


class Question(BaseModel):
    question: str = Field(min_length=1)
    options: list[str] = Field([], description="Short answers that the owner can pick with one tap")


class DevelopReply(BaseModel):
    commit: str = Field(description="The commit message for the whole change")
    pr_body: str = Field(description="What changed and why, in Markdown")
    needs_human: Question | None = Field(None, description="Null, unless only the owner can unblock the work")
    answer: str | None = Field(None, description="Words for a person, in Markdown: an answer, or a plan. Else null")
    preview_paths: list[str] = Field([], description="Pages of the app that show the change, if the prompt asks")


class Criterion(BaseModel):
    text: str
    met: bool
    evidence: str = Field("", description="The file and line, or the test, that shows it")


class Finding(BaseModel):
    defect: str
    file: str = ""
    line: int | None = None
    consequence: str = ""
    expected: str = ""


class ReviewReply(BaseModel):
    verdict: Literal["approve", "request-changes"]
    criteria: list[Criterion] = Field(description="Each acceptance criterion of the ticket")
    findings: list[Finding] = Field(description="At most three blocking defects, worst first")


class TriageReply(BaseModel):
    decision: Literal["develop", "review", "duplicate", "wait", "human"]
    ticket: int | None = Field(None, description="The other ticket's number, for duplicate and wait")
    reason: str


class PlannedTicket(BaseModel):
    number: int = Field(description="Its place in this plan, from 1")
    title: str
    goal: str = Field(description="What should change and why, in Markdown")
    criteria: list[str] = Field(description="Acceptance criteria that can each be checked")
    done: str = Field(description="The definition of done")
    depends_on: list[int] = Field([], description="The numbers of this plan's tickets that must merge first")


class PlanReply(BaseModel):
    title: str = Field("", description="A name for the whole, in a few words")
    tickets: list[PlannedTicket]


class RetrospectReply(BaseModel):
    suggestions: list[str] = Field(description="Instructions for later agents, most useful first")


class RecipeReply(BaseModel):
    setup: str = Field(description="A script for /bin/sh that installs what the gates need, or empty")
    gates: list[str] = Field(description="One-line commands that pass on this checkout. Empty if you find none")
    test_command: str = Field(description="The one of the gates that runs the tests")
    reasoning: str = Field(description="What was wrong and what you changed, in two sentences")
