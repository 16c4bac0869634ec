from argparse import ArgumentParser
from typing import Any

from forgeweb.management.base import ForgeCommand, OneLineParser
from forgeweb.management.planning import number
from tickets.errors import Refused
from tickets.models import Lesson
from tickets.owner import projects, sprints


class Command(ForgeCommand):
    help = "Choose which of a model's suggestions from retrospectives go into later system prompts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True, parser_class=OneLineParser)
        verbs.add_parser("list", help="List the suggested and the accepted").add_argument("project")
        accept = verbs.add_parser("accept", help="Have every later agent of the project told")
        accept.add_argument("number", type=number)
        accept.add_argument("text", nargs="?", default="", help="Your own wording")
        verbs.add_parser("drop", help="Turn one down, or take it back").add_argument("number", type=number)

    def handle(self, verb: str, **options: Any) -> None:
        if verb == "list":
            kept = Lesson.objects.filter(sprint__project=projects.find(options["project"]))
            lines = [f"{each.pk:>4}  {each.state:<9}  {each}" for each in kept.exclude(state=Lesson.State.DROPPED)]
            self.stdout.write("\n".join(lines) or "There is none. They come from the retrospectives of sprints.")
            return
        if not (lesson := Lesson.objects.filter(pk=options["number"]).first()):
            raise Refused(f"There is no lesson {options['number']}. `forgeweb lesson list PROJECT` shows them.")
        if verb == "accept":
            sprints.accept_lesson(lesson, options["text"])
        else:
            sprints.drop_lesson(lesson)
        lesson.refresh_from_db()
        self.stdout.write(f"Lesson {lesson.pk} is {lesson.state}.")
