"""Who is calling, and which projects and tickets they may reach."""

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from forgeweb import tokens
from forgeweb.models import ApiToken
from tickets.errors import Unknown
from tickets.models import Project, Ticket
from tickets.owner import lookup

IN_PROCESS = "forge.token"  # a key of the WSGI environment, which no client of a server can set


class Bearer(HttpBearer):
    def __init__(self, scope: ApiToken.Scope) -> None:
        super().__init__()
        self.scope = scope

    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        found: ApiToken | None = request.META.get(IN_PROCESS) or tokens.presented(token.strip())
        if found and self.scope not in found.scopes.split():
            raise HttpError(403, f"The token {found} may not {self.scope}. Make one with that scope.")
        return found


def token_of(request: HttpRequest) -> ApiToken:
    token: ApiToken = vars(request)["auth"]
    return token


def actor_of(request: HttpRequest) -> str:
    return token_of(request).actor


def projects_of(request: HttpRequest) -> QuerySet[Project]:
    only = token_of(request).project_id
    return Project.objects.filter(pk=only) if only else Project.objects.all()


def project_named(request: HttpRequest, name: str) -> Project:
    """A token for one project learns nothing of the others, not even their names."""
    token = token_of(request)
    if project := next((each for each in projects_of(request) if each.name.lower() == name.strip().lower()), None):
        return project
    if token.project:
        raise HttpError(403, f"The token {token} is for {token.project} alone.")
    names = ", ".join(projects_of(request).values_list("name", flat=True))
    raise Unknown(f"There is no such project. {f'Use one of: {names}.' if names else 'Add one in Settings.'}")


def ticket_named(request: HttpRequest, project: str, number: str, *, asks_host: bool = False) -> Ticket:
    return lookup.find_ticket(project_named(request, project), number.lower(), asks_host=asks_host)
