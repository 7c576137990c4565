"""One Apache Kafka node, with a plain listener and one that demands TLS and SASL."""

import base64
import uuid

import trustme

from tests.servers.programs import kafka_jars, program
from tests.servers.server import HOST, Server, free_ports

USERNAME, PASSWORD = "resight", "only-for-tests"

# Without its optimising compiler, a broker that lives for minutes takes half the CPU time.
JAVA_OPTIONS = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dlog4j2.level=INFO"]

PROPERTIES = """
node.id=1
process.roles=broker,controller
controller.quorum.bootstrap.servers={host}:{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{host}:{plain},CONTROLLER://{host}:{controller},SASL_SSL://{host}:{secure}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{username}="{password}";
ssl.keystore.type=PEM
ssl.keystore.location=server.pem
log.dirs=data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.cleaner.dedupe.buffer.size=2000000
log.index.size.max.bytes=65536
"""


class Kafka(Server):
    """`address` is for RESIGHT_KAFKA. Tests keep apart by `new_prefix`."""

    def __init__(self):
        self._java = [program("java", "openjdk"), *JAVA_OPTIONS, "-cp", f"{kafka_jars()}/*"]
        super().__init__()
        self._ports = dict(zip(("plain", "controller", "secure"), free_ports(3), strict=True))
        self.address, self.secure_address = (f"{HOST}:{self._ports[name]}" for name in ("plain", "secure"))
        self.ca_file = self.folder / "ca.pem"
        self._log_start = 0

    @staticmethod
    def new_prefix():
        return f"test-{uuid.uuid4().hex[:8]}"

    def prepare(self):
        from cryptography.hazmat.primitives import serialization

        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        issued = authority.issue_cert(HOST)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (self.folder / "server.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
        properties = PROPERTIES.format(host=HOST, username=USERNAME, password=PASSWORD, **self._ports)
        (self.folder / "server.properties").write_text(properties)
        cluster = base64.urlsafe_b64encode(bytes(1) + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        tool = ["kafka.tools.StorageTool", "format", "--standalone"]
        self.run(*self._java, *tool, "-t", cluster, "-c", "server.properties")

    def command(self):
        self._log_start = self.log.stat().st_size
        return [*self._java, "kafka.Kafka", "server.properties"]

    def is_ready(self):
        return b"Kafka Server started" in self.log.read_bytes()[self._log_start :]
