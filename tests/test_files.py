import gzip
import json
import random

import pytest

from stream_nb.errors import InputError
from stream_nb.files.checked import checked_file
from stream_nb.files.formats import read_records
from stream_nb.files.options import FileOptions
from stream_nb.streaming.layout import Layout
from tests.support.needs import corpus, corpus_path
from tests.support.reference import labelled

EXPECTED = labelled(["win, win", "café", "see you"], ["spam", "ham", "ham"])
CLEAN = 'text,label\n"win, win",spam\ncafé,ham\nsee you,ham\n'
LINES = '{"text": "win, win", "label": "spam"}\n{"text": "café", "label": "ham"}\n{"text": "see you", "label": "ham"}'  # noqa: E501


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", needs_labels=True, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return documents_of(tmp_path / name, needs_labels, **options)

    return read


def documents_of(path, needs_labels=True, **options):
    layout = options.pop("layout", Layout())
    with checked_file(str(path), FileOptions(**options), needs_labels=needs_labels, target=layout) as file:
        documents = [record.document(layout) for record in file]
    assert len(documents) == file.size
    return documents


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "SMS\nExported today,\n\n" + CLEAN + ",\n  \n",
        " Label ;Message;Notes\nspam;win, win;x\n\nham ;café;\nham;see you;\n",
        'text, label,\n"win, win", spam,\ncafé, ham,\nsee you, ham,\n',
        "label,text\nspam,win, win\nham,café\nham,see you\n",
        "label\ttext\nspam\twin, win\nham\tcafé\nHam.\tsee you\n",
        'label,text\nspam,"win, win"\nlabel,text\nham,café\nham,see you\n',
        "\n" + LINES + "\n\n",
        LINES.replace('"text"', '"Body"').replace('"label"', '"class"'),
        gzip.compress(CLEAN.encode(), mtime=0),
        "[" + LINES.replace("\n", ",\n") + "]",
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == EXPECTED


def test_options(read):
    assert read(gzip.compress(CLEAN.encode("utf-16")), "file.csv.gz", encoding="utf-16") == EXPECTED
    columns = {"text_column": ("Subject", "body"), "label_column": "y", "id_column": "n"}
    assert read("n,subject,body,y\n7,Hi,there,1\n", **columns) == [
        {"id": "7", "text": "Hi\nthere", "label": "1"}
    ]
    assert read('text\tlabel\n"Hi" there\ta\n', literal_quotes=True) == labelled(['"Hi" there'], ["a"])
    assert read("text,label\nx,A\ny,a\n", exact_labels=True) == labelled("xy", "Aa")


def test_files_without_a_header_or_labels(read):
    assert read('"hi\tham\nyo"\tham\nwin\tspam\n') == labelled(['"hi', 'yo"', "win"], ["ham", "ham", "spam"])
    assert read("hi, you\n\nyo\n", "file.txt", needs_labels=False) == [{"text": "hi, you"}, {"text": "yo"}]
    assert read("text\nhi, you\n", needs_labels=False) == [{"text": "hi, you"}]


def test_a_file_without_a_header_keeps_every_row(read):
    expected = labelled(["hi", "text", "win"], ["ham", "ham", "spam"])
    assert read("ham\thi\t\nham\ttext\t\nspam\twin\t\n", needs_labels=False) == expected
    assert read('"ham"\t"hi"\n"ham"\t"text"\n"spam"\t"win"\n') == expected


def test_a_file_without_a_header_may_stray_a_little(read):
    rows = "Ham \thi\nspam\twin\tnow\n" + "".join(f"ham\ttext {at}\n" for at in range(5))
    assert read(rows)[:2] == labelled(["hi", "win\t now"], ["ham", "spam"])


def test_columns_by_number(read):
    columns = {"text_column": ("2", "3"), "label_column": "1"}
    assert read('2,Title,"a; b"\n3,More,c\n', **columns) == labelled(["Title\na; b", "More\nc"], "23")
    assert read('2\t"Title\ta, b, c\n', **columns) == labelled(['"Title\na, b, c'], "2")
    with pytest.raises(InputError, match="3 columns"):
        read("a,b\n", **columns)


def test_quoted_lines_between_tabs(read):
    assert read('text\tlabel\n"two\nlines"\ta\n') == labelled(["two\nlines"], "a")
    assert read('text\tlabel\n"two\tb\nlines"\ta\n', literal_quotes=False) == labelled(["two\tb\nlines"], "a")


def test_json_fields_by_flag_move_to_the_services_layout(read):
    content = '{"n": 7, "mail": {"subject": "Hi"}, "Body": "there", "y": 1, "source": "user"}'
    columns = {"text_column": ("mail.subject", "body"), "label_column": "y", "id_column": "n"}
    assert read(content, layout=Layout(label_path="verdict.is"), **columns) == [
        {"id": 7, "text": "Hi\nthere", "verdict": {"is": 1}, "mail": {"subject": "Hi"}, "source": "user"}
    ]


def test_a_folder_for_each_class(tmp_path, caplog):
    names = [f"{label}/{number}.txt" for label in ("ham", "spam") for number in range(20)] + ["ham/old/x"]
    for name in [*names, "README", "ham/.DS_Store", "ham/Thumbs.db", ".git/config"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"text of\n{name}")
    caplog.set_level("INFO", "stream_nb")
    documents = documents_of(tmp_path)
    expected = [
        {"id": name, "text": f"text of\n{name}", "label": name.split("/")[0]} for name in sorted(names)
    ]
    assert sorted(documents, key=lambda document: document["id"]) == expected
    assert {document["label"] for document in documents[:10]} == {"ham", "spam"}
    assert "'README'" in caplog.text
    assert [one["id"] for one in documents_of(tmp_path, needs_labels=False)] == sorted([*names, "README"])

    with pytest.raises(InputError, match="a folder for each class"):
        documents_of(tmp_path / "spam")
    (tmp_path / "spam" / "odd").write_bytes(b"caf\xe9")
    with pytest.raises(InputError, match=r"spam/odd.*--encoding"):
        documents_of(tmp_path)
    assert "café" in [document["text"] for document in documents_of(tmp_path, encoding="latin-1")]


def test_json_keeps_its_other_fields(read):
    document = {"id": 1, "text": "hi", "label": True, "source": "user"}
    assert read('{"id": 1, "text": "hi", "label": true, "source": "user"}') == [document]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no messages"),
        ("text,label\n", "no messages"),
        (CLEAN.encode("latin-1"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("foo,bar\nhi,ham\nyo,ham\n", "--text-column"),
        ("text,verdict\nhi,ham\n", "--label-column"),
        ("text,label,Label\nhi,a,b\n", "twice"),
        (CLEAN + "a, b,ham\n", "line 5 has 3 cells"),
        (CLEAN + "no label\n", "line 5: it has no label"),
        (CLEAN + '"open,ham\nmore,ham\n', "line 5: .*--literal-quotes"),
        (LINES + "\n{broken", "line 4: it is not JSON"),
        ('{"mail": "hi", "label": "a"}', "line 1: .*--text-column"),
        (LINES + '\n{"comment": "another field", "label": "a"}', "line 4: it has no text"),
        ('text\tlabel\n"open\tham\nwin\tspam\nshut"\tham\n', "line 2 .* 3 whole rows.*--literal-quotes"),
        ("\n" * 300 + CLEAN, "blank"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_cut_gzip_file_is_refused(read):
    with pytest.raises(InputError, match="damaged"):
        read(gzip.compress(CLEAN.encode())[:-5], "file.csv.gz")


def test_the_sms_collection_as_published():
    documents = documents_of(corpus_path("as-published/SMSSpamCollection"))
    assert [(row["text"].strip(), row["label"]) for row in documents] == [
        (text.strip(), label) for text, label in zip(*corpus("sms"), strict=True)
    ]
    assert len(documents_of(corpus_path("as-published/spam.csv"), encoding="latin-1")) == 5572


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_a_long_file_keeps_its_rows_and_their_lines(tmp_path, form, monkeypatch):
    """Regular stretches are read in blocks, and the rest row by row."""
    monkeypatch.setattr("stream_nb.files.opening._PART_CHARACTERS", 500)
    monkeypatch.setattr("stream_nb.files.tables._MOST_ROWS", 16)
    choose, expected, content = random.Random(0), [], "id,text,label\n" * (form == "csv")
    for number in range(1500):
        text, label = (
            choose.choices(["win", "a, b", "two\nlines", ""], [50, 50, 2, 1])[0],
            choose.choice("ab"),
        )
        content += "\n" * (choose.random() < 0.01)
        expected.append((content.count("\n") + 1, str(number), text, label))
        row = {"id": str(number), "text": text, "label": label}
        content += f'{number},"{text}",{label}\n' if form == "csv" else json.dumps(row) + "\n"
    (path := tmp_path / f"long.{form}").write_text(content)
    assert [record[:4] for record in read_records(str(path), FileOptions(), needs_labels=True)] == expected
    faults = ['1,"a"b,a', "1,hi,"] if form == "csv" else ['{"text": "hi"}', '{"text": 1, "label": "a"}', "{"]
    faults += ['{"text": "hi", "label": " "}', '{"text": "hi", "label": "a", "retract": true}'] * (
        form != "csv"
    )
    for fault in faults:
        path.write_text(content + fault)
        with pytest.raises(InputError, match=f"line {content.count(chr(10)) + 1}:"):
            list(read_records(str(path), FileOptions(), needs_labels=True))
