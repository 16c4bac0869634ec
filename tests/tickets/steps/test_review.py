from agents.replies import ReviewReply
from tickets.steps.pulls.review import findings_of


def findings(verdict, met=True, defects=()):
    criteria = [{"text": "It prints 1", "met": met, "evidence": "src/f1.sh:1"}]
    listed = [{"defect": defect, "file": "a.py", "line": 3, "expected": "Handle it."} for defect in defects]
    return findings_of(ReviewReply(verdict=verdict, criteria=criteria, findings=listed))


def test_an_approval_has_nothing_to_fix():
    assert findings("approve") == ""


def test_an_approval_with_an_unmet_criterion_is_a_rejection():
    assert "Not met: It prints 1" in findings("approve", met=False)


def test_a_rejection_that_names_nothing_is_no_verdict():
    assert findings("request-changes") is None


def test_a_finding_says_where_and_what_is_expected():
    assert findings("request-changes", defects=["Zero fails."]) == "1. Zero fails. (a.py:3) Expected: Handle it."


def test_the_three_worst_findings_fit_in_2000_characters():
    text = findings("request-changes", defects=[letter * 5000 for letter in "wxyz"])
    assert len(text) < 2000 and "yyy" in text and "zzz" not in text
