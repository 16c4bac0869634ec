from agents.interface import StepKind
from agents.output import LONGEST_STEP, MOST_STEPS, LineSplitter, Transcript
from agents.secrets.redaction import remember_secret


def test_lines_are_joined_across_chunks_and_an_overlong_one_is_dropped():
    seen = []
    lines = LineSplitter(seen.append, longest=5)
    for chunk in (b"on", b"e\nmuch too", b" long\ntw", b"o"):
        lines.feed(chunk)
    lines.close()
    assert seen == ["one", "two"]


def test_a_step_is_redacted_before_it_is_shortened():
    steps = []
    remember_secret("zq" * 50)
    Transcript(steps.append).add(StepKind.SAID, "a" * 950 + "zq" * 50 + "b" * 5000 + "\ud800")
    assert len(steps[0].text.encode().decode()) <= LONGEST_STEP
    assert "zq" not in steps[0].text


def test_a_transcript_says_where_it_was_cut():
    steps = []
    transcript = Transcript(steps.append)
    for _ in range(MOST_STEPS + 10):
        transcript.add(StepKind.SAID, "again")
    assert [step.kind for step in steps[MOST_STEPS:]] == [StepKind.NOTICE]
