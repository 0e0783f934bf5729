import base64
import gzip
import mailbox
import random
import tarfile

import pytest

from stream_nb.errors import InputError
from stream_nb.model.features import mime
from stream_nb.model.features.mail import as_string, is_mail
from stream_nb.streaming.layout import Layout, Message
from tests.support.mail import MAIL
from tests.support.needs import corpus, corpus_path
from tests.test_files import documents_of
from tests.test_rich_features import features_of


def phrases_of(data):
    return {phrase for phrase, _ in features_of(as_string(data))}


def test_parts_charsets_html_and_headers_become_features():
    phrases = phrases_of(MAIL)
    assert {"café ouvert", "привет", "free prize", "subject:déjà vu", "from:host:example.org"} <= phrases
    assert {"link:host:pay.example.net", "mail:text_html", "mail:html_b", "mail:file_exe"} <= phrases
    assert not {"hidden", "prizeafter", "binary", "boundary"} & phrases
    assert (
        phrases_of(MAIL.replace(b"\n", b"\r\n"))
        == phrases_of(b"From a@example.org Mon Jan  4\n" + MAIL)
        == phrases
    )


def test_lines_may_end_in_a_bare_carriage_return():
    mail = b"X-Spam-Flag: yes\nFrom: a@example.org\nSubject: hello\n\nfree prize\n"
    assert phrases_of(mail.replace(b"\n", b"\r")) == phrases_of(mail)


def test_a_producer_may_have_recoded_it():
    assert {phrase for phrase, _ in features_of(MAIL.decode("latin-1"))} == phrases_of(MAIL)


@pytest.mark.parametrize(
    "header",
    [
        b"X-Spam-Flag: YES",
        b"x-spam-status: Yes,\n\tscore=9",
        b"X-Bogosity: Spam",
        b"X-Rspamd-Score: 9",
        b"X-Label: spam",
    ],
)
def test_what_an_earlier_filter_wrote_is_never_a_feature(header):
    marked = header + b"\n" + MAIL.replace(b"Subject: ", b"Subject: *****SPAM***** [SPAM 9.1] ")
    assert features_of(as_string(marked)) == features_of(as_string(MAIL))


def test_ordinary_text_is_not_mail():
    assert not any(
        map(is_mail, [*corpus("sms")[0], *corpus("enron1")[0], "From: me to you", "Note: a\nTo: b\n"])
    )
    with tarfile.open(corpus_path("spamassassin.tar.xz")) as archive:
        mails = [as_string(archive.extractfile(one).read()) for one in archive if one.name.endswith(".eml")]
    assert len(mails) == sum(1 for mail in mails if is_mail(mail)) == 6046


def test_a_form_that_looks_like_mail_loses_no_text():
    phrases = phrases_of(b"From: a visitor\nSubject: hello\nX-Spam-Flag: yes\nMessage: free prize\n\nbye")
    assert ({"free prize", "bye", "subject:hello"} <= phrases, "yes" in phrases) == (True, False)


def test_damaged_and_endlessly_nested_mail_is_still_read():
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (at, at) for at in range(1500)
    )
    odd = [b"charset=rot13", b"charset=utf-99", b"charset*=\0''a", b'name*0*="%ff"; name*=x', b"charset=\xe9"]
    choose, head = random.Random(0), b"X-Spam-Flag: yes\nFrom: a@example.org\n"
    mails = [nested, *(b"Content-Type: text/html; %s\n\n<div>caf\xe9" % one for one in odd)]
    mails += [
        b"Subject: =?x?b?%s?= =?utf-8?q?=ZZ\n\n" % one for one in (b"!", b"A", base64.b64encode(b"\xff"))
    ]
    for _ in range(300):
        at = choose.randrange(len(MAIL))
        mails.append(MAIL[:at] + choose.randbytes(choose.randrange(4)) + MAIL[at + choose.randrange(30) :])
    for mail in mails:
        phrases = phrases_of(head + mail)
        assert "from:host:example.org" in phrases
        assert "yes" not in phrases


def test_a_record_may_be_a_mail_in_any_charset():
    assert Layout().read_message(b"m1", MAIL) == Message("m1", as_string(MAIL))


def test_eml_mbox_and_maildir(tmp_path):
    mails = [MAIL, MAIL.replace(b"ouvert", b"\nFrom here on")]
    (tmp_path / "ham").mkdir()
    for number, mail in enumerate(mails):
        (tmp_path / "ham" / f"{number}.eml").write_bytes(b"From a@example.org Mon Jan  4\n" + mail)
    for box in mailbox.mbox(tmp_path / "junk.mbox"), mailbox.Maildir(tmp_path / "spam"):
        for mail in mails:
            box.add(mail)
        box.close()
    for stray in "dovecot-uidlist", "tmp/unfinished":
        (tmp_path / "spam" / stray).write_text("no message")

    documents = documents_of(tmp_path)
    assert sorted(document["label"] for document in documents) == ["ham"] * 2 + ["junk"] * 2 + ["spam"] * 2
    assert all("привет" in dict(features_of(document["text"])) for document in documents)
    (tmp_path / "box.gz").write_bytes(gzip.compress((tmp_path / "junk.mbox").read_bytes()))
    for name, size in ("junk.mbox", 2), ("box.gz", 2), ("spam", 2), ("ham", 2), ("ham/1.eml", 1):
        assert [document["label"] for document in documents_of(tmp_path / name, label="x")] == ["x"] * size
        assert len(documents_of(tmp_path / name, needs_labels=False)) == size
        with pytest.raises(InputError, match="--label"):
            documents_of(tmp_path / name)


def test_mail_over_http(processes):
    service, headers = processes.start("serve"), {"content-type": "message/rfc822"}
    other = b"From: team@example.com\nSubject: lunch\n\nat noon"
    for label, mail in ("spam", MAIL), ("ham", other):
        assert service.http.post("/learn", params={"label": label}, content=mail, headers=headers).is_success
    assert service.http.post("/learn", content=MAIL, headers=headers).status_code == 422
    raw = service.http.post("/score", params={"id": "m1"}, content=MAIL, headers=headers).json()
    assert (raw["id"], raw["label"]) == ("m1", "spam")
    in_json = service.http.post("/score", json={"text": MAIL.decode("latin-1")}).json()
    assert in_json["probabilities"] == pytest.approx(raw["probabilities"])


def test_a_single_part_is_parsed_as_the_library_does():
    with tarfile.open(corpus_path("spamassassin.tar.xz")) as archive:
        mails = [archive.extractfile(one).read()[:4000] for one in archive if one.name.endswith(".eml")][::4]
    choose, damage = (
        random.Random(0),
        [b"\r", b"\n", b"\r\n", b"\n ", b"\n:", b"\nFrom ", b"\xe9", b"\x0c", b":"],
    )
    for mail in mails[:] * 3:
        at = choose.choice(
            [0, mail.find(b"\n"), mail.find(b"\n\n") + choose.randrange(3), choose.randrange(900)]
        )
        mail = mail[:at] + choose.choice(damage) + mail[at:]
        mails.append(mail.replace(b"\n", b"\r\n") if choose.random() < 0.3 else mail)

    def stripped(parsed):  # Python's versions differ on the blanks before a value
        return {name: [one.lstrip() for one in values] for name, values in parsed[0].items()}, parsed[1]

    quick = [(mail, parsed) for mail in mails if (parsed := mime._parse_single_part(mail))]
    assert len(quick) > len(mails) / 3
    for mail, parsed in quick:
        assert stripped(parsed) == stripped(mime._parse_any(mail)), mail
