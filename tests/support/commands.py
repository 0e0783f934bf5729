"""stream-nb's commands, in this process."""

import json

from click.testing import CliRunner

from stream_nb.cli.main import main


def run(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def report(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def write_lines(path, texts, labels):
    lines = (json.dumps({"text": text, "label": label}) for text, label in zip(texts, labels, strict=True))
    path.write_text("\n".join(lines))
    return path
