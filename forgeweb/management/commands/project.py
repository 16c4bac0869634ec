import getpass
import os
import shlex
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from itertools import groupby
from typing import Any

from django.db.models import Q

from forgeweb.management import checking
from forgeweb.management.base import OWNER, AnyOrderParser, ForgeCommand
from tickets.errors import Refused
from tickets.hosts.registry import HOSTS
from tickets.models import Project, RecipeTrial
from tickets.models.project import SETTINGS
from tickets.owner import projects, recipe_checks
from tickets.owner.doubts import doubts_about
from tickets.owner.project_form import parse_pairs


class Command(ForgeCommand):
    help = "Add, change, check and list projects."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=AnyOrderParser)
        add = verbs.add_parser("add", help="Add a folder or a hosted repository")
        add.add_argument("name")
        add.add_argument("source", help="A folder, or the repository's web address")
        add.add_argument("--host", type=str.lower, choices=sorted(HOSTS))
        add.add_argument("--set", dest="pairs", action="append", default=[], metavar="KEY=VALUE")
        change = verbs.add_parser("set", help="Change settings")
        change.add_argument("name")
        change.add_argument("pairs", nargs="*", metavar="KEY=VALUE")
        change.add_argument("--source", default="", help="The repository's new web address")
        for verb in (add, change):
            verb.epilog, verb.formatter_class = _settings_help(), RawDescriptionHelpFormatter
            verb.add_argument("--token-env", metavar="VAR", help="The variable that holds the host's token")
            verb.add_argument("--gate", action="append", metavar="CMD", help="A lint, test or build command")
        check = verbs.add_parser("check", help="Run setup and the gates on the base now")
        check.add_argument("name")
        kind = check.add_mutually_exclusive_group()
        kind.add_argument("--mend", action="store_true", help="If they fail, have an agent propose others")
        kind.add_argument("--learn", action="store_true", help="Record the hosts that they reach, and propose those")
        check.add_argument("--accept", action="store_true", help="Use what --mend or --learn has proposed")
        allow = verbs.add_parser("allow", help="Add to allowed_hosts")
        allow.add_argument("name")
        allow.add_argument("hosts", nargs="+", metavar="HOST")
        allow.add_argument("--remove", action="store_true", help="Take them out of it")
        verbs.add_parser("list", help="List the projects")
        verbs.add_parser("show", help="Show a project's settings").add_argument("name")

    def handle(self, verb: str, **options: Any) -> None:
        getattr(self, f"do_{verb}")(**options)

    def do_add(self, name: str, source: str, host: str | None, token_env: str | None, **options: Any) -> None:
        host, values, token = host or projects.infer_host(source), _values(**options), _token(token_env)
        if HOSTS[host].has_ci and not token and sys.stdin.isatty():
            token = getpass.getpass(f"{HOSTS[host].label} token: ")
        project, advice = projects.add(name, source, host, token, values)
        self.stdout.write(f"Added {project}: {project.source}, base {project.base}.")
        for entry in advice:
            self.stdout.write(entry.as_line(project))

    def do_set(self, name: str, source: str, token_env: str | None, **options: Any) -> None:
        project, values, token = projects.find(name), _values(**options), _token(token_env)
        if not (values or token or source):
            raise Refused("There is nothing to change. Give KEY=VALUE, --gate, --token-env or --source.")
        projects.change(project, values, OWNER, token=token, source=source)
        self.stdout.write("\n".join([f"Changed {project}.", *doubts_about(projects.find(name), values)]))

    def do_check(self, name: str, mend: bool, learn: bool, accept: bool, **options: Any) -> None:
        project = projects.find(name)
        last_proposal = project.trials.filter(Q(learns=True) | Q(by_agent=True)).first()
        if learn or (accept and last_proposal and last_proposal.learns and not mend):
            self._learn(project, runs=learn, accepts=accept)
            return
        if mend or not accept:
            trial = checking.run(recipe_checks.ask(project, OWNER), self.stdout)
            if trial.state == RecipeTrial.State.PASSED:
                self.stdout.write(trial.summary)
                return
            if refused := project.hosts_still_refused():
                hosts = shlex.join(entry for row in refused for entry in row.call.entries)
                remedy = f"Find all that it needs with --learn, or run: forgeweb project allow {project} {hosts}"
                raise Refused(f"{trial.summary} {remedy}")
            if not mend:
                raise Refused(f"{trial.summary} Change the settings, or have an agent propose gates: add --mend.")
            trial = checking.run(recipe_checks.ask(project, OWNER, by_agent=True), self.stdout)
            if trial.state == RecipeTrial.State.FAILED:
                raise Refused(f"{trial.summary} Set setup and the gates by hand, or try --mend again.")
        if accept:
            self.stdout.write(f"{project} now uses the agent's recipe. {recipe_checks.accept(project, OWNER).summary}")
        else:
            self.stdout.write(f"{trial.summary} To use this recipe: forgeweb project check {project} --accept")

    def _learn(self, project: Project, *, runs: bool, accepts: bool) -> None:
        if runs:
            trial = checking.run(recipe_checks.ask(project, OWNER, learns=True), self.stdout)
            own, has_passed = " (on this machine or your own network)", trial.state == RecipeTrial.State.PASSED
            if hosts := [f"  {entry}{own * is_private}" for entry, is_private in trial.proposed_hosts]:
                self.stdout.write("\n".join(["They reach:", *hosts]))
            elif has_passed:
                self.stdout.write("They reach no host that is not allowed.")
            if trial.has_proposal and not (accepts and has_passed):
                what = "allow these, and restrict" if hosts else "restrict"
                self.stdout.write(f"To {what} the network: forgeweb project check {project} --accept")
            if not has_passed:
                raise Refused(f"{trial.summary} Nothing was accepted, and what comes after it may need more hosts.")
            self.stdout.write(trial.summary)
            accepts = accepts and trial.has_proposal
        if accepts:
            recipe_checks.accept_hosts(project, OWNER)
            self._tell_allowed(project.name)

    def do_allow(self, name: str, hosts: list[str], remove: bool, **options: Any) -> None:
        (projects.disallow_hosts if remove else projects.allow_hosts)(projects.find(name), hosts, OWNER)
        self._tell_allowed(name)

    def _tell_allowed(self, name: str) -> None:
        project = projects.find(name)
        hosts = ", ".join(map(str, project.host_rules)) or "none"
        doubts = doubts_about(project, ["allowed_hosts"])
        self.stdout.write("\n".join([f"{project} has network={project.network}. Allowed hosts: {hosts}.", *doubts]))

    def do_list(self, **options: Any) -> None:
        rows = [
            f"{p.name}  {p.host}  {p.source}  base={p.base} merge={p.merge} ci={p.ci}" for p in Project.objects.all()
        ]
        self.stdout.write("\n".join(rows) or "No projects. Add one with `forgeweb project add NAME SOURCE`.")

    def do_show(self, name: str, **options: Any) -> None:
        project = projects.find(name)
        for key, setting in sorted(SETTINGS.items()):
            self.stdout.write(f"{key}={setting.display(getattr(project, key))}".replace("\n", "\n    "))


def _settings_help() -> str:
    """Every setting with its help text, under the titles that the settings page has."""
    width = max(map(len, SETTINGS)) + 2
    text = ["Each KEY is one of these settings. docs/settings.md has their defaults, and says more."]
    for section, settings in groupby(SETTINGS.values(), key=lambda setting: setting.section):
        text.append(f"\n{section}:")
        for setting in settings:
            choices = ", ".join(value for value, _ in setting.flatchoices)
            text.append(f"  {setting.name:{width}}{setting.cli_help}" + (f" ({choices})" if choices else ""))
    return "\n".join(text)


def _values(pairs: list[str], gate: list[str] | None, **options: Any) -> dict[str, str]:
    if any("\n" in command.strip() for command in gate or []):
        raise Refused("A gate is one line. Join its commands with &&, or put them in a script.")
    return parse_pairs(pairs) | ({"gates": "\n".join(gate)} if gate else {})


def _token(variable: str | None) -> str:
    if variable is None:
        return ""
    if token := os.environ.get(variable, "").strip():
        return token
    # People pass the token itself by mistake, so only what looks like a name is repeated.
    name = variable if variable.isidentifier() and variable.isupper() else "that --token-env names"
    raise Refused(f"The variable {name} is not set. Export the token in it, and pass the variable's name.")
