from tickets.models.attachment import Attachment
from tickets.models.filing import Filing, Schedule
from tickets.models.local import LocalComment, LocalIssue, LocalPull
from tickets.models.note import Note
from tickets.models.notify import Notification, Preferences, PushKey, PushSubscription
from tickets.models.picture import Picture
from tickets.models.preview import BaseShot, PagePair
from tickets.models.project import Project
from tickets.models.pull import ChangedFile, CitedFile, Criterion, PullRequest, Review, ReworkedFile
from tickets.models.recipe import RecipeTrial
from tickets.models.records import AgentRun, Brief, Event, HostWrite, TranscriptStep
from tickets.models.refused_host import RefusedHost
from tickets.models.scheduling import Installation, Job, Pause, Preflight, StepRequest, Worker, locked
from tickets.models.sprint import Draft, Lesson, Plan, Sprint
from tickets.models.ticket import Ticket
from tickets.models.train import Seat

Chore = StepRequest  # its name in the first release

__all__ = [
    "AgentRun",
    "Attachment",
    "BaseShot",
    "Brief",
    "ChangedFile",
    "Chore",
    "CitedFile",
    "Criterion",
    "Draft",
    "Event",
    "Filing",
    "HostWrite",
    "Installation",
    "Job",
    "Lesson",
    "LocalComment",
    "LocalIssue",
    "LocalPull",
    "Note",
    "Notification",
    "PagePair",
    "Pause",
    "Picture",
    "Plan",
    "Preferences",
    "Preflight",
    "Project",
    "PullRequest",
    "PushKey",
    "PushSubscription",
    "RecipeTrial",
    "RefusedHost",
    "Review",
    "ReworkedFile",
    "Schedule",
    "Seat",
    "Sprint",
    "StepRequest",
    "Ticket",
    "TranscriptStep",
    "Worker",
    "locked",
]
