import re
import tomllib
from dataclasses import fields

import pytest
from click.testing import CliRunner

from stream_nb.cli import main as cli
from stream_nb.service.settings import Settings
from tests.support.needs import ROOT

EXAMPLE = ROOT / "config" / "stream-nb.toml"


@pytest.fixture
def settings_of(monkeypatch, tmp_path):
    """The settings that a service would run with, or else the command's output."""
    seen = []
    monkeypatch.setattr(cli, "_run", lambda settings, *_: seen.append(settings))

    def settings_of(*arguments, toml=None, **env):
        if toml is not None:
            (tmp_path / "config.toml").write_text(toml)
            arguments = [*arguments, "--config", str(tmp_path / "config.toml")]
        result = CliRunner().invoke(cli.main, arguments, env=env, catch_exceptions=False)
        return seen.pop() if result.exit_code == 0 else result.output

    return settings_of


def test_the_example_holds_the_defaults(settings_of):
    assert settings_of("serve", "--config", str(EXAMPLE)) == Settings()


def test_the_example_shows_every_setting(settings_of):
    uncommented = re.sub(r"(?m)^# (\w+ = )", r"\1", EXAMPLE.read_text())
    assert len(tomllib.loads(uncommented)) == len(fields(Settings))
    settings = settings_of("scorer", toml=uncommented)
    assert (settings.topic("messages"), settings.keep) == ("mail.inbound", ("tenant", "mail.sender"))


def test_flags_come_before_variables_and_variables_before_the_file(settings_of):
    toml = 'name = "file"\nport = 1\nmin-labels = 1\ntext_path = "body"\nfrom = 2027-01-01T01:00:00+01:00'
    settings = settings_of("serve", "--name", "flag", toml=toml, STREAM_NB_NAME="env", STREAM_NB_PORT="2")
    assert (settings.name, settings.port, settings.min_labels, settings.text_path) == (
        "flag",
        2,
        1,
        ("body",),
    )
    assert settings.start_time_ms() == Settings(start="2027-01-01").start_time_ms() == 1_798_761_600_000


@pytest.mark.parametrize(
    ("arguments", "toml", "cause"),
    [
        (["learner"], None, "needs --kafka"),
        (["serve", "--from", "yesterday"], None, "--from takes"),
        (["serve", "--name", "a b"], None, "cannot name a topic"),
        (["serve", "--predictions-topic", "stream-nb.messages"], None, "must each differ"),
        (["serve"], "min_lables = 3", "Did you mean 'min_labels'"),
        (["serve"], "min_labels = 2.5", "--min-labels"),
        (["serve"], "[kafka]\nservers = 'x'", "must be a string or a number"),
        (["serve"], "name = bare", "not TOML"),
    ],
)
def test_bad_settings_name_their_cause(settings_of, arguments, toml, cause):
    assert cause in settings_of(*arguments, toml=toml)
