import pytest

from tickets.core.citations import citations
from tickets.core.previews import breakage, extra_paths


def test_a_developer_names_only_a_few_paths_of_the_same_app():
    others = ["//evil.test/", "https://evil.test/a", "/\\evil.test", "", "/a\nb", "http://localhost.evil.test/"]
    own = ["cart", "http://localhost:8000/é?x=1", "/cart", "@evil.test", "/#/a b", "/4", "/5"]
    assert extra_paths(others + own) == ["/cart", "/é?x=1", "/@evil.test", "/#/a%20b", "/4"]


@pytest.mark.parametrize(
    ("before", "after", "is_broken"),
    [(200, 500, True), (200, 404, True), (200, 0, True), (404, 500, True), (404, 200, False), (500, 0, False)],
)
def test_a_page_is_broken_if_it_answers_worse_than_on_the_base(before, after, is_broken):
    assert bool(breakage("/", before, after)) == is_broken


@pytest.mark.parametrize(
    ("evidence", "found"),
    [
        ("shop/cart.py:7, and ./tests/test_cart.py#L3-L9.", [("shop/cart.py", 7, 7), ("tests/test_cart.py", 3, 9)]),
        ("See `cart.py` (lines 2\u20134)", [("shop/cart.py", 2, 4)]),
        ("/data/checkouts/3/tree/shop/cart.py:5", [("shop/cart.py", 5, 5)]),
        ("tests/test_cart.py::test_free", [("tests/test_cart.py", 0, 0)]),
        ("Makefile:2, but not the Makefile", [("Makefile", 2, 2)]),
        ("__init__.py:1, other.py:2, at 10:30", []),
    ],
)
def test_citations_are_found_as_reviewers_write_them(evidence, found):
    paths = {"shop/cart.py", "tests/test_cart.py", "Makefile", "a/__init__.py", "b/__init__.py"}
    assert [cited[2:] for cited in citations(evidence, paths)] == found
