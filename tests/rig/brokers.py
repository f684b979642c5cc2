"""Real brokers on loopback."""

import getpass
import os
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
_RABBITMQ_CONFIG = """\
listeners.tcp = none
mqtt.listeners.tcp.1 = 127.0.0.1:{mqtt}
mqtt.listeners.ssl.1 = 127.0.0.1:{mqtts}
ssl_options.certfile = {folder}/server.pem
ssl_options.keyfile = {folder}/server.pem
ssl_options.verify = verify_none
web_mqtt.tcp.ip = 127.0.0.1
web_mqtt.tcp.port = {ws}
web_mqtt.ssl.ip = 127.0.0.1
web_mqtt.ssl.port = {wss}
web_mqtt.ssl.certfile = {folder}/server.pem
web_mqtt.ssl.keyfile = {folder}/server.pem
web_mqtt.ws_path = /mqtt
default_user = {user}
default_pass = '{password}'
anonymous_login_user = {user}
anonymous_login_pass = '{password}'
# Past this it drops messages of QoS 0, by default at 200.
mqtt.mailbox_soft_limit = 0
"""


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


def issue_certificates(folder, names=()):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    authority.issue_cert(USER).private_key_and_cert_chain_pem.write_to_path(folder / "client.pem")
    for name in names:
        issued = authority.issue_cert(name, common_name=name)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")


@contextmanager
def mosquitto(folder, *, password=False, schemes=("mqtt",), acl=None, certificate=False, settings=(), users=None):
    """`users` are passwords by name. With `certificate`, each has `NAME.crt` and `NAME.key` to log in with over TLS."""
    program = needs.program("mosquitto")
    lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"allow_anonymous {str(not password).lower()}"]
    lines += [each for each in settings if not each.startswith("max_qos")]
    if password:
        logins = {USER: PASSWORD, **(users or {})}
        (folder / "passwd").write_text("".join(f"{name}:{word}\n" for name, word in logins.items()))
        subprocess.run([needs.program("mosquitto_passwd"), "-U", folder / "passwd"], check=True)
        lines.append(f"password_file {folder / 'passwd'}")
    if acl:
        (folder / "acl").write_text(acl)
        lines.append(f"acl_file {folder / 'acl'}")
    if {"mqtts", "wss"} & set(schemes):
        issue_certificates(folder, users or () if certificate else ())
    ports = {scheme: free_port() for scheme in schemes}
    for scheme, port in ports.items():
        lines += [f"listener {port} 127.0.0.1", "socket_domain ipv4"]
        lines += [each for each in settings if each.startswith("max_qos")]
        lines += ["protocol websockets"] * scheme.startswith("ws")
        if scheme in ("mqtts", "wss"):
            lines += [f"certfile {folder / 'server.pem'}", f"keyfile {folder / 'server.pem'}"]
            lines += [f"cafile {folder / 'ca.pem'}", "require_certificate true"] * certificate
            lines += ["use_identity_as_username true"] * bool(certificate and users)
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


@contextmanager
def rabbitmq(folder):
    """By default it listens on every interface for AMQP, MQTT and other Erlang nodes, as does the epmd it starts.

    A node that already has its name makes no trial of its port on every interface. Unless it finds an epmd running, it
    starts one that outlives it.
    """
    program = Path(needs.program("rabbitmq-server"))
    ports = {scheme: free_port() for scheme in ("mqtt", "mqtts", "ws", "wss")}
    issue_certificates(folder)
    (folder / "rabbitmq.conf").write_text(_RABBITMQ_CONFIG.format(folder=folder, user=USER, password=PASSWORD, **ports))
    (folder / "plugins").write_text("[rabbitmq_mqtt, rabbitmq_web_mqtt].\n")
    epmd_port = free_port()
    node = f"-sname tutti@localhost -start_epmd false -erl_epmd_port {free_port()}"
    environment = {
        "PATH": os.pathsep.join([str(program.parent), *os.get_exec_path()]),
        "HOME": str(folder),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(epmd_port),
        "RABBITMQ_NODENAME": "tutti@localhost",
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{node} -kernel inet_dist_use_interface {{127,0,0,1}}",
        "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
        "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
        "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(folder / "data"),
        "RABBITMQ_LOG_BASE": str(folder),
        "RABBITMQ_LOGS": "-",
    }
    log = folder / "broker.txt"
    with ManagedProcess("epmd", ["epmd"], folder / "epmd.txt", folder, environment):
        needs.eventually(lambda: listening(epmd_port))
        with ManagedProcess("rabbitmq", [str(program)], log, folder, environment) as process:
            needs.eventually(lambda: process.ending() or (log.exists() and "startup complete" in log.read_text()))
            assert process.ending() is None, log.read_text()
            urls = {scheme: f"{scheme}://127.0.0.1:{port}" for scheme, port in ports.items()}
            yield Broker(urls, process, str(folder / "ca.pem"))
    assert not listening(epmd_port)
