import pytest

from agents.git.signing import key_problem, signed_off
from tests.support.git import ssh_key

AUTHOR = "Zoë <zoe@example.invalid>"
LINE = f"Signed-off-by: {AUTHOR}"


@pytest.mark.parametrize(
    ("message", "gap"),
    [
        ("fix: a", "\n\n"),
        ("fix: a\n\nBecause.", "\n\n"),
        ("fix: a\n\nCo-authored-by: B <b@example.invalid>", "\n"),
        ("fix: a\n\nSigned-off-by: B <b@example.invalid>", "\n"),
    ],
)
def test_a_sign_off_joins_the_trailers_once(message, gap):
    assert signed_off(message, AUTHOR) == signed_off(f"{message}{gap}{LINE}", AUTHOR) == f"{message}{gap}{LINE}"


def test_a_key_that_cannot_sign_unattended_is_refused_with_the_cause(tmp_path):
    key = ssh_key(tmp_path / "key")
    assert key_problem(str(key)) == ""
    assert "no file" in key_problem(str(tmp_path / "missing"))
    assert "passphrase" in key_problem(str(ssh_key(tmp_path / "locked", passphrase="open sesame")))
    key.chmod(0o644)
    assert "chmod 600" in key_problem(str(key))
    key.chmod(0o600)
    key.write_text("words")
    assert "no private SSH key" in key_problem(str(key))
