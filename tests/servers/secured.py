"""A broker with an authorizer and a listener for each kind of security."""

import re

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives import serialization

from tests.servers.kafka import KafkaNode, Listener
from tests.servers.ports import HOST, free_port
from tests.servers.processes import require, run

PASSWORD = "correct-horse-battery"
SESSION_SECONDS = 2
LAX = {
    "OPENSSL": ([], []),
    "STRIMZI": (["keyUsage=critical,keyCertSign,cRLSign"], ["authorityKeyIdentifier=none"]),
}
"""The extensions of a CA and its certificate that Java accepts, though RFC 5280 would not."""
_PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
_SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"


class SecuredKafka(KafkaNode):
    """Its certificate names 127.0.0.1 alone. All users may do anything, but for `limited`.

    A session on the EXPIRING listener ends after `SESSION_SECONDS`. The listeners in `LAX` have
    certificates of their own, from the CAs in `lax_ca_files`.
    """

    def __init__(self, directory):
        self.authority = trustme.CA()
        self.ca_file = directory / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        certificate, key = issue(self.authority, directory / "broker", HOST)
        keystore = directory / "keystore.pem"
        keystore.write_bytes(key.read_bytes() + certificate.read_bytes())
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("sieve", "limited"))
        properties = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "ssl.principal.mapping.rules": "RULE:^.*$/sieve/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": f"{_PLAIN} required {users};",
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": f"{_SCRAM} required;",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": f"{_SCRAM} required;",
            "listener.name.expiring.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.expiring.plain.sasl.jaas.config": f"{_PLAIN} required {users};",
            "listener.name.expiring.plain.connections.max.reauth.ms": SESSION_SECONDS * 1000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:sieve",
        }
        listeners = [
            Listener("TLS", "SSL"),
            Listener("MUTUAL", "SSL"),
            Listener("SASL", "SASL_SSL"),
            Listener("EXPIRING", "SASL_PLAINTEXT"),
        ]
        port = free_port()
        listeners.append(Listener("MISNAMED", "SSL", f"localhost:{port}", port))
        self.lax_ca_files = {}
        for name, extensions in LAX.items():
            self.lax_ca_files[name], keystore = issue_with_openssl(directory / name, *extensions)
            properties[f"listener.name.{name.lower()}.ssl.keystore.location"] = keystore
            listeners.append(Listener(name, "SSL"))
        scram = [f"--add-scram=SCRAM-SHA-{n}=[name=sieve,password={PASSWORD}]" for n in (256, 512)]
        super().__init__(directory, properties, listeners, format_options=scram)

    def address(self, name):
        return next(listener.address for listener in self.listeners if listener.name == name)

    def allow(self, user, operation, kind, name):
        """A `name` that ends in `*` is a prefix."""
        pattern = ResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
        resource = ResourceType[kind.upper()], name.removesuffix("*"), pattern
        permission = (
            AclOperation[re.sub(r"\B(?=[A-Z])", "_", operation).upper()],
            AclPermissionType.ALLOW,
        )
        binding = AclBinding(*resource, f"User:{user}", "*", *permission)
        self.client.admin.create_acls([binding])[binding].result()


def issue_with_openssl(folder, ca_extensions=(), extensions=()):
    """Returns the file of a new CA, and one with a key and certificate for 127.0.0.1."""
    folder.mkdir()

    def openssl(words, *more):
        run([require("openssl"), *words.split(), *more], cwd=folder)

    added = [f"-addext={extension}" for extension in ca_extensions]
    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.pem", *added)
    openssl("req -newkey rsa:2048 -nodes -subj /CN=kafka -keyout keystore.pem -out request.pem")
    (folder / "extensions").write_text("\n".join([f"subjectAltName=IP:{HOST}", *extensions]))
    openssl("x509 -req -in request.pem -CA ca.pem -CAkey ca.key -extfile extensions -out leaf.pem")
    with (folder / "keystore.pem").open("a") as keystore:
        keystore.write((folder / "leaf.pem").read_text())
    return folder / "ca.pem", folder / "keystore.pem"


def issue(authority, stem, name, password=None, **validity):
    """Writes a certificate and its PKCS #8 key, and returns the two paths."""
    leaf = authority.issue_cert(name, **validity)
    certificate, key = stem.with_suffix(".pem"), stem.with_suffix(".key")
    leaf.cert_chain_pems[0].write_to_path(certificate)
    encryption = serialization.NoEncryption()
    if password:
        encryption = serialization.BestAvailableEncryption(password.encode())
    private = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    key.write_bytes(private.private_bytes(*encoding, encryption))
    return certificate, key
