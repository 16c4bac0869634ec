import pytest

from agents.cli.command_protocol import ROLES
from agents.replies import PlanReply, RetrospectReply
from tests.support.world import asks
from tickets.errors import Refused
from tickets.models.settings.fields import PromptSetting

RULES = {"develop": "dev_rules", "review": "review_rules", "triage": "triage_rules"}


@pytest.mark.hosts("local")
def test_each_role_gets_the_context_and_its_own_rules_alone(world):
    context = "A shop for tea, {{ not a template }}.\nPrices are in cents."
    world.start(context=context, **{setting: f"A rule for {role}." for role, setting in RULES.items()})
    with pytest.raises(Refused, match="longer than 10,000"):
        world.set(context="x" * (PromptSetting.LONGEST + 1))
    merged, blocked = world.issue(), world.issue(develop=[asks("Which?")])
    world.reaches(blocked, "blocked")
    world.site.comment(blocked, "The first.")
    world.until(lambda: world.prompts("review", merged) and world.prompts("triage", blocked))
    for role in RULES:
        prompt = world.prompts(role, blocked if role == "triage" else merged)[0]
        assert context in prompt
        assert [other for other in RULES if f"A rule for {other}." in prompt] == [role]


def test_a_command_agents_plan_may_have_long_goals_any_letter_case_and_chatter():
    said = "Thinking.\r\nTicket: A\r\nGOAL: One\r\nTwo\r\nCRITERION: x\r\nCRITERION: y\r\nDONE: z\r\nDEPENDS: none\r\n"
    said += "TICKET: B\nGOAL: g\nCRITERION: x\nDONE: z\nDEPENDS: #1\nThat makes 2."
    first, second = PlanReply.model_validate(ROLES[PlanReply].parse(said)).tickets
    assert (first.title, first.goal.split(), first.criteria, first.depends_on) == ("A", ["One", "Two"], ["x", "y"], [])
    assert (second.number, second.depends_on) == (2, [1])


def test_no_lesson_is_a_reply_and_silence_is_not():
    assert ROLES[RetrospectReply].parse("LESSON: None.") == {"suggestions": []}
    assert ROLES[RetrospectReply].parse(ROLES[RetrospectReply].instructions) is None
