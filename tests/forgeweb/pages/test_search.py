import pytest

from forgeweb.search import matching
from tests.forgeweb.pages.rows import a_ticket
from tickets.models import Ticket

TITLES = ["Café menu", "Die Straße", "Ошибка входа", "Fix a[0] * b?", "C++ or ^x\\y", "100% of a_b", "注文の履歴"]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("CAFE", [0]),
        ("menu cafe\u0301", [0]),
        ("straße", [1]),
        ("fîx", [3]),
        ("оШИБКА", [2]),
        ("a[0]", [3]),
        ("*", [3]),
        ("?", [3]),
        ("]", [3]),
        ("c++ ^x\\y", [4]),
        ("0% a_b", [5]),
        ("履歴", [6]),
        ("#2", [1]),
        (".", []),
        ("[a-z]", []),
    ],
)
def test_a_search_ignores_case_and_accents_and_takes_signs_as_they_are(search, found):
    for title in TITLES:
        a_ticket("backlog", title=title)
    matches = Ticket.objects.filter(matching(search, {}))
    assert [ticket.title for ticket in matches] == [TITLES[place] for place in found]
