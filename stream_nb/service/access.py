"""How to prove oneself to Kafka, and whom to trust. Each field is a flag, a variable and a TOML key."""

from dataclasses import dataclass
from typing import Any

import click

from stream_nb.errors import InputError
from stream_nb.options import option

_PROPERTY_OF = {
    "security_protocol": "security.protocol",
    "ssl_ca": "ssl.ca.location",
    "ssl_cert": "ssl.certificate.location",
    "ssl_key": "ssl.key.location",
    "ssl_key_password": "ssl.key.password",
    "sasl_mechanism": "sasl.mechanism",
    "sasl_username": "sasl.username",
    "sasl_password": "sasl.password",
}
_PROTOCOLS = "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"
_MECHANISMS = "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"
# The guarantees rest on these.
_KEPT = {"acks", "request.required.acks", "enable.idempotence", "transactional.id", "isolation.level"}
_KEPT |= {"enable.auto.commit", "auto.offset.reset", "enable.partition.eof", "delivery.report.only.error"}
_OWN_FLAGS = {"group.id": "--learner-group or --scorer-group", "bootstrap.servers": "--kafka"}


def _file(help: str) -> Any:
    return option(None, help, metavar="FILE")


@dataclass(frozen=True)
class KafkaAccess:
    security_protocol: str | None = option(
        None,
        "[default: with TLS, if any setting of TLS or SASL is given]",
        type=click.Choice(_PROTOCOLS, case_sensitive=False),
    )
    ssl_ca: str | None = _file(
        "The authorities that brokers' certificates must come from.  [default: the system's]"
    )
    ssl_cert: str | None = _file("This client's certificate in PEM, for mutual TLS.")
    ssl_key: str | None = _file("Its private key.")
    ssl_key_password: str | None = option(None, "That key's password.", is_secret=True)
    sasl_mechanism: str | None = option(
        None,
        "[default: PLAIN, or OAUTHBEARER with a token]",
        type=click.Choice(_MECHANISMS, case_sensitive=False),
    )
    sasl_username: str | None = option(None, "The SASL user, or the OAuth client's id.")
    sasl_password: str | None = option(None, "Its password or secret.", is_secret=True)
    oauth_token_file: str | None = _file("An OAuth token, which is read again as it is needed.")
    oauth_url: str | None = option(None, "Where client credentials get a token.", metavar="URL")
    oauth_scope: str | None = option(None, "The scope to ask for there.")
    kafka_option: tuple[str, ...] = option(
        (), "Any other client property. Repeatable.", metavar="NAME=VALUE", multiple=True, is_secret=True
    )

    def client_properties(self) -> dict[str, str]:
        """By librdkafka's names. No error quotes a value."""
        found = {}
        for number, given in enumerate(self.kafka_option, 1):
            name, has_value, value = given.partition("=")
            name = name.strip().lower().replace("_", ".").replace("sasl.mechanisms", "sasl.mechanism")
            if not has_value:
                raise InputError(f"--kafka-option takes NAME=VALUE, and number {number} has no '='")
            if name in _KEPT or name in _OWN_FLAGS:
                why = f"use {_OWN_FLAGS[name]}" if name in _OWN_FLAGS else "the guarantees rest on it"
                raise InputError(f"--kafka-option cannot set {name}: {why}")
            found[name] = value.strip()
        found |= {name: value for field, name in _PROPERTY_OF.items() if (value := getattr(self, field))}
        has_token = bool(self.oauth_token_file or self.oauth_url)
        has_sasl = has_token or any(name.startswith("sasl.") for name in found)
        has_tls = any(name.startswith("ssl.") for name in found)
        protocol = found.get(
            "security.protocol", "SASL_SSL" if has_sasl else "SSL" if has_tls else "PLAINTEXT"
        )
        found["security.protocol"] = protocol = protocol.upper()
        if protocol not in _PROTOCOLS:
            raise InputError(f"security.protocol must be one of {', '.join(_PROTOCOLS)}")
        if (has_sasl and "SASL" not in protocol) or (has_tls and "SSL" not in protocol):
            raise InputError(f"--security-protocol {protocol} would ignore the other settings of TLS or SASL")
        if "SASL" in protocol:
            mechanism = found.get("sasl.mechanism", "OAUTHBEARER" if has_token else "PLAIN").upper()
            found["sasl.mechanism"] = mechanism
            if has_token != (mechanism == "OAUTHBEARER"):
                raise InputError("OAUTHBEARER goes with --oauth-token-file or --oauth-url, and only it does")
            needs_password = mechanism in _MECHANISMS and not self.oauth_token_file
            if needs_password and not {"sasl.username", "sasl.password"} <= found.keys():
                raise InputError(f"{mechanism} needs --sasl-username and --sasl-password")
        return found
