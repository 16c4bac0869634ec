from tickets.models.local import LocalComment, LocalIssue, LocalPull
from tickets.models.notify import Notification, Preferences, PushKey, PushSubscription
from tickets.models.project import Project
from tickets.models.pull import ChangedFile, Criterion, PullRequest, Review
from tickets.models.records import AgentRun, Event, HostWrite, TranscriptStep
from tickets.models.scheduling import Chore, Installation, Job, Pause, Worker, locked
from tickets.models.ticket import Note, Ticket

__all__ = [
    "AgentRun",
    "ChangedFile",
    "Chore",
    "Criterion",
    "Event",
    "HostWrite",
    "Installation",
    "Job",
    "LocalComment",
    "LocalIssue",
    "LocalPull",
    "Note",
    "Notification",
    "Pause",
    "Preferences",
    "Project",
    "PullRequest",
    "PushKey",
    "PushSubscription",
    "Review",
    "Ticket",
    "TranscriptStep",
    "Worker",
    "locked",
]
