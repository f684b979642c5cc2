"""Real brokers on loopback."""

import getpass
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import trustme

from tests.rig import needs
from tutti.dispatch.broker import free_port, listening, private_broker
from tutti.dispatch.process import ManagedProcess

USER, PASSWORD = "ann", "s3cret/pa#ss"


@dataclass
class Broker:
    urls: dict
    process: ManagedProcess
    ca_file: str | None = None

    @property
    def url(self):
        return self.urls["mqtt"]

    def authority(self):
        return Path(self.ca_file).read_text() if Path(self.ca_file).exists() else None

    def server(self):
        return psutil.Process(self.process.pid).children()[0]


@contextmanager
def mosquitto(folder, *, password=False, schemes=("mqtt",), acl=None, certificate=False, settings=()):
    program = needs.program("mosquitto")
    lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"allow_anonymous {str(not password).lower()}"]
    lines += [each for each in settings if not each.startswith("max_qos")]
    if password:
        subprocess.run([needs.program("mosquitto_passwd"), "-c", "-b", folder / "passwd", USER, PASSWORD], check=True)
        lines.append(f"password_file {folder / 'passwd'}")
    if acl:
        (folder / "acl").write_text(acl)
        lines.append(f"acl_file {folder / 'acl'}")
    if {"mqtts", "wss"} & set(schemes):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        authority.issue_cert(USER).private_key_and_cert_chain_pem.write_to_path(folder / "client.pem")
    ports = {scheme: free_port() for scheme in schemes}
    for scheme, port in ports.items():
        lines += [f"listener {port} 127.0.0.1", "socket_domain ipv4"]
        lines += [each for each in settings if each.startswith("max_qos")]
        lines += ["protocol websockets"] * scheme.startswith("ws")
        if scheme in ("mqtts", "wss"):
            lines += [f"certfile {folder / 'server.pem'}", f"keyfile {folder / 'server.pem'}"]
            lines += [f"cafile {folder / 'ca.pem'}", "require_certificate true"] * certificate
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with ManagedProcess("mosquitto", [program, "-c", str(folder / "mosquitto.conf")], folder / "broker.txt") as process:
        needs.eventually(lambda: process.ending() or all(map(listening, ports.values())))
        assert process.ending() is None
        urls = {scheme: f"{scheme}://127.0.0.1:{port}" for scheme, port in ports.items()}
        yield Broker(urls, process, str(folder / "ca.pem"))


@contextmanager
def amqtt(folder):
    port = free_port()
    with private_broker(None, port, folder / "broker.txt", lambda: None) as process:
        yield Broker({"mqtt": f"mqtt://127.0.0.1:{port}"}, process)
