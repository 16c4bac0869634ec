import io

import pytest
from django.core.management import CommandError, call_command

from tests.support.git import sample_checkout


class Forge:
    def __call__(self, *words):
        output = io.StringIO()
        call_command(*map(str, words), stdout=output)
        return output.getvalue()

    def refuses(self, *words):
        with pytest.raises(CommandError) as refusal:
            self(*words)
        assert "\n" not in str(refusal.value)
        return str(refusal.value)


@pytest.fixture
def forge(db, settings, tmp_path, monkeypatch):
    settings.FORGE_HOME = tmp_path / "data"
    settings.FORGE_HOME.mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    return Forge()


@pytest.fixture
def folder(tmp_path):
    return sample_checkout(tmp_path / "mon été")


@pytest.fixture
def app(forge, folder):
    forge("project", "add", "app", folder, "--gate", "sh check.sh")
