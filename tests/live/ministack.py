"""ministack, an emulator of AWS, on loopback and behind a front that a test supplies."""

import contextlib
import os
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import botocore.session

from tests.live.processes import STAY_LOCAL, Processes, free_port, is_listening, wait_until
from tests.live.tools import tool

ACCOUNT, REGION = "111122223333", "eu-west-1"
# `send` writes these itself.
_OF_THE_CONNECTION = ("connection", "content-length", "date", "server", "transfer-encoding")


class Server(ThreadingHTTPServer):
    """`client` goes straight to ministack. `environment` leads a command through the front."""

    request_queue_size = 256  # A refresh reads every resource at once.

    def __init__(self, port, front, account=ACCOUNT):
        super().__init__(("127.0.0.1", 0), front)
        self.behind, self.url = port, f"http://127.0.0.1:{self.server_port}"
        # ministack takes a key of twelve digits for the account.
        self._keys = {"aws_access_key_id": account, "aws_secret_access_key": "test"}
        self.environment = {
            **{name.upper(): value for name, value in self._keys.items()},
            "AWS_ENDPOINT_URL": self.url,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            **STAY_LOCAL,
        }

    def client(self, service):
        endpoint = f"http://127.0.0.1:{self.behind}"
        return botocore.session.Session().create_client(service, REGION, endpoint_url=endpoint, **self._keys)

    @property
    def direct(self):
        """Like `environment`, past the front."""
        return self.environment | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.behind}"}

    @contextlib.contextmanager
    def serving(self):
        with self:
            threading.Thread(target=self.serve_forever, daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()


class Front(BaseHTTPRequestHandler):
    """A subclass has `answer(body)`."""

    def do_GET(self):
        self.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def forward(self, path, body):
        """To ministack. Returns the status, the headers and the body."""
        with contextlib.closing(HTTPConnection("127.0.0.1", self.server.behind)) as connection:
            connection.request(self.command, path, body, dict(self.headers))
            response = connection.getresponse()
            return response.status, dict(response.getheaders()), response.read()

    def send(self, status, headers, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, value in headers.items():
            if name.lower() not in _OF_THE_CONNECTION:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def ministack(folder, *script):
    """Yields its port. `script` is a Python file that starts it in its own way, and that file's arguments."""
    port = free_port()
    settings = {
        # By default it listens on every address, opens two more ports, and clears up Docker's containers.
        "BIND_HOST": "127.0.0.1",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{folder}/none",
        "GATEWAY_PORT": port,
        "TMPDIR": folder,
        "PYTHONPATH": Path(__file__).parents[2],  # For ministack_patching.py.
    }
    program = tool("ministack")
    command = [program.with_name("python"), "-P", *script] if script else [program]
    with Processes(folder) as processes:
        processes.start("ministack", command, settings)
        wait_until(lambda: is_listening(port), "ministack")
        yield port
