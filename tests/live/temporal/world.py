"""What Temporal finds around it: PostgreSQL, an identity provider and AWS's CA bundle, all on loopback."""

import asyncio
import base64
import http.server
import json
import os
import select
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs, unquote_plus

import jwt
import rattler
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.live.certificates import issue
from tests.live.processes import Processes, free_port, wait_until
from tests.live.tools import tool

LOOPBACK = {"ipAddresses": ["127.0.0.1"], "usages": ["server auth"]}
# Not Popen's `user`: that forks, and gRPC's fork handlers can then abort the child before it starts.
AS_POSTGRES = ["setpriv", "--reuid=nobody", "--clear-groups"] if os.geteuid() == 0 else []


class Postgres:
    """Takes only TLS connections with a password, as RDS does with rds.force_ssl."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.ca = issue({"commonName": "database CA", "isCA": True})

    def sql(self, statement, database="postgres"):
        command = [tool("psql"), "-h", self.folder, "-p", str(self.port), "-U", "postgres", "-d", database]
        done = subprocess.run([*command, "-XAtc", statement], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def set_password(self, user, password):
        self.sql(f"ALTER ROLE {user} PASSWORD $text${password}$text$")

    def add_user(self, user, password, attributes="CREATEDB"):
        self.sql(f"CREATE ROLE {user} LOGIN {attributes}")
        self.set_password(user, password)


def _install_again(prefix, destination):
    """A copy would not do: conda writes the prefix into the programs."""
    records = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    asyncio.run(rattler.install(records, destination, show_progress=False))
    return destination


@contextmanager
def postgres(logs):
    with tempfile.TemporaryDirectory() as temporary, Processes(logs) as processes:
        folder, prefix = Path(temporary), tool("postgres").parents[1]
        server = Postgres(folder)
        issue({"commonName": "database", **LOOPBACK}, server.ca).write(folder)
        (folder / "tls.key").chmod(0o600)
        (folder / "hba.conf").write_text("local all postgres trust\nhostssl all all all scram-sha-256\n")
        if os.geteuid() == 0:  # PostgreSQL does not run as root, and nobody else can read root's cache.
            prefix = _install_again(prefix, folder / "programs")
            for path in (folder, folder / "tls.key"):
                shutil.chown(path, "nobody")
        initdb = [prefix / "bin/initdb", "-D", folder / "data", "-U", "postgres", "-E", "UTF8", "--no-sync"]
        exit_code = processes.start("initdb", [*AS_POSTGRES, *initdb], cwd=folder).wait()
        assert exit_code == 0, processes.log("initdb")
        options = {
            "listen_addresses": "127.0.0.1",
            "port": server.port,
            "unix_socket_directories": folder,
            "hba_file": folder / "hba.conf",
            "ssl": "on",
            "ssl_cert_file": folder / "tls.crt",
            "ssl_key_file": folder / "tls.key",
            "max_connections": 400,
            "fsync": "off",
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        processes.start(
            "postgres", [*AS_POSTGRES, prefix / "bin/postgres", "-D", folder / "data", *flags], cwd=folder
        )
        wait_until(lambda: server.sql("SELECT 1"), "PostgreSQL")
        yield server


class Route:
    """A way to the database that can fail. Pods are given its port in place of the database's."""

    def __init__(self, database):
        self.port, self._target = free_port(), database.port
        self.delay = 0
        """The seconds that each answer takes."""
        self._listener, self._connections, self._hanging, self._hangs = None, [], set(), False
        self.restore()

    @property
    def connections(self):
        return len(self._connections)

    def refuse(self):
        """As when the database stops."""
        listener, self._listener = self._listener, None
        for each in filter(None, [listener, *self._connections]):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def hang(self):
        """As when its host is gone: what is sent on a connection from now on is lost."""
        self._hangs = True
        self._hanging.update(self._connections)

    def restore(self):
        """New connections work. Those that hang go on hanging, as after a failover."""
        self._hangs = False
        if self._listener is None:
            self._listener = socket.create_server(("127.0.0.1", self.port))
            threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def _accept(self, listener):
        with listener, suppress(OSError):
            while True:
                client, _ = listener.accept()
                self._connections.append(client)
                if self._hangs:
                    self._hanging.add(client)
                threading.Thread(target=self._relay, args=[client, listener], daemon=True).start()

    def _relay(self, client, listener):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._target)) as server:
            other = {client: server, server: client}
            while listener is self._listener:
                for source in select.select(other, [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    if source is server:
                        time.sleep(self.delay)
                    if client not in self._hanging:
                        other[source].sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.refuse()


def signing_key():
    return rsa.generate_private_key(65537, 2048)


class Internet(http.server.ThreadingHTTPServer):
    """One https server for every address that a pod fetches. Its CA stands for the public ones."""

    def __init__(self, folder, database_ca):
        super().__init__(("127.0.0.1", free_port()), _Handler)
        self.url, self.key = f"https://127.0.0.1:{self.server_port}", signing_key()
        files = issue({"commonName": "web", **LOOPBACK}, issue({"commonName": "public", "isCA": True}))
        self.ca_file = files.write(folder) / "ca.crt"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.codes, self.client_secrets = {}, []
        public_key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        discovery = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/keys",
        }
        self.pages = {
            "/keys": json.dumps({"keys": [{**public_key, "kid": "one", "alg": "RS256"}]}).encode(),
            "/.well-known/openid-configuration": json.dumps(discovery).encode(),
            "/eu-west-1/eu-west-1-bundle.pem": database_ca.files["ca.crt"],
        }

    def token(self, key=None, seconds=3600, **claims):
        claims = {"iss": self.url, "sub": "someone", "exp": int(time.time()) + seconds, **claims}
        return jwt.encode(claims, key or self.key, "RS256", {"kid": "one"})


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.pages.get(self.path))

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        credentials = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        self.server.client_secrets.append(unquote_plus(credentials.split(":")[1]))
        self._answer(json.dumps(self.server.codes.pop(form["code"][0])).encode())

    def _answer(self, body):
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@contextmanager
def internet(folder, database_ca):
    with Internet(folder, database_ca) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
