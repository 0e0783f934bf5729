"""The broker's listeners with TLS and SASL, and its users."""

import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.servers import free_port

PASSWORD = "canary pass=word,1"
_LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


class Secured:
    def __init__(self, folder):
        self.folder, authority = folder, trustme.CA()
        self.ports = {name: free_port() for name in ("TLS", "MUTUAL", "SASL", "BARE")}
        authority.cert_pem.write_to_path(folder / "ca.pem")
        trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
        for name in "broker", "client":
            issued = authority.issue_cert("127.0.0.1", common_name=name)
            key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
            lock = (
                serialization.BestAvailableEncryption(PASSWORD.encode())
                if name == "client"
                else serialization.NoEncryption()
            )
            key_pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
            (folder / f"{name}.key").write_bytes(key_pem)
            (folder / f"{name}.pem").write_bytes(
                key_pem * (name == "broker") + issued.cert_chain_pems[0].bytes()
            )

    def address(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def properties(self, port, controller_port):
        ports = {"PLAINTEXT": port, "CONTROLLER": controller_port} | self.ports
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("trusted", "learner", "scorer"))
        plain = _LOGIN.format("plain.Plain", users)
        return {
            "listeners": ",".join(f"{name}://127.0.0.1:{at}" for name, at in ports.items()),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,"
            "SASL:SASL_SSL,BARE:SASL_PLAINTEXT",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "ca.pem",
            "ssl.principal.mapping.rules": "RULE:.*CN=client.*/trusted/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl.plain.sasl.jaas.config": plain,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": _LOGIN.format("scram.Scram", ""),
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": _LOGIN.format("scram.Scram", ""),
            "listener.name.sasl.oauthbearer.sasl.jaas.config": _LOGIN.format("oauthbearer.OAuthBearer", ""),
            "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 60_000,
            "listener.name.bare.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.bare.plain.sasl.jaas.config": plain,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:trusted",
        }
