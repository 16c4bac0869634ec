"""The typed replies of each role. Descriptions are part of the schema that the model sees."""

from typing import Literal

from pydantic import BaseModel, Field


class Question(BaseModel):
    question: str = Field(min_length=1)
    options: list[str] = Field([], description="Short answers that the owner can pick with one tap")


class DevelopReply(BaseModel):
    commit: str = Field(description="A Conventional Commits message")
    pr_body: str = Field(description="What changed and why, in Markdown")
    needs_human: Question | None = Field(None, description="Null, unless only the owner can unblock the work")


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
