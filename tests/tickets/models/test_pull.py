from itertools import permutations

from tickets.core.waiting import ForHost, ForPerson, ForUpdate
from tickets.models import PullRequest

JUDGED = {"content": "a", "reviewed_content": "a", "approved_content": "a", "scan": "clean"}
SAID = {"refused_content": "z", "objection": "Wait.", "hold": "Held."}


def a_green_pull():
    return PullRequest(head="a", ci="green", merged_onto="b", waiting=ForHost("Not yet."), **JUDGED, **SAID)


def values(pull, names):
    return {name: getattr(pull, name) for name in names}


def test_a_pull_request_waits_for_one_thing_at_a_time():
    for first, second in permutations([ForUpdate("A bot."), ForPerson("A person."), ForHost("Not yet."), None], 2):
        pull = PullRequest(waiting=first)
        pull.waiting = second
        assert pull.waiting == second


def test_of_several_waits_in_an_old_row_the_one_that_holds_most_counts():
    assert PullRequest(refusal="Not yet.", held_reason="A person.").waiting == ForPerson("A person.")
    assert PullRequest(awaits="A bot.", held_reason="A person.").waiting == ForUpdate("A bot.")


def test_an_update_keeps_the_judgements_and_nothing_of_the_old_head():
    pull = a_green_pull()
    pull.move_head("c", same_content=True)
    assert (pull.head, pull.ci, pull.merged_onto, pull.waiting) == ("c", "pending", "", None)
    assert values(pull, JUDGED) == JUDGED


def test_new_content_loses_the_judgements_and_keeps_what_people_said():
    pull = a_green_pull()
    pull.move_head("c")
    assert values(pull, JUDGED) == dict.fromkeys(JUDGED, "") | {"content": "c"}
    assert values(pull, SAID) == SAID
