"""PostgreSQL's own tools on the tests' server: dumps, and a physical backup that starts as another host."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from components.temporal.schema_checks import REFUSED
from tests.live.certificates import issue
from tests.live.processes import Processes, wait_until
from tests.live.temporal.world import AS_POSTGRES, Postgres
from tests.live.tools import tool


def _client(postgres, program, *arguments):
    login = ["-h", postgres.folder, "-p", str(postgres.port), "-U", "postgres"]
    done = subprocess.run(
        [tool("psql").with_name(program), *login, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def _contents(postgres, names):
    existing = postgres.sql("SELECT datname FROM pg_database ORDER BY 1").split()
    dumps = [_client(postgres, "pg_dump", "--restrict-key=same", name) for name in names if name in existing]
    return existing, dumps


def refusal(node, plan, names):
    """Returns the schema Job's last line, having seen that it failed and left the databases `names` alone."""
    before = _contents(node.postgres, names)
    node.apply(plan)
    code, output = node.run_job("schema", check=False)
    assert (code, output.count(REFUSED)) == (1, 1), output
    assert _contents(node.postgres, names) == before
    return output.splitlines()[-1]


def wait_for_silence(postgres, name):
    """A server that starts sooner spends half a minute on joining those that have stopped."""
    age = "SELECT now() AT TIME ZONE 'UTC' - max(last_heartbeat) > '20 seconds' FROM cluster_membership"
    wait_until(lambda: postgres.sql(age, name) == "t", "the last heartbeat to age")


def base_backup(postgres):
    """Copies the files of the running server, and the log that makes them consistent."""
    with open(postgres.folder / "hba.conf", "a") as rules:
        rules.write("local replication postgres trust\n")
    postgres.sql("SELECT pg_reload_conf()")
    folder = postgres.folder / "backup"
    wait_until(
        lambda: _client(postgres, "pg_basebackup", "-D", folder / "data", "--checkpoint=fast", "-N") == "",
        "a backup",
    )
    return folder


@contextmanager
def restored(original, folder, host, logs):
    """Starts the backup in `folder` as the original was started, but with a certificate for `host`."""
    server = Postgres(folder)
    server.port, server.ca = original.port, original.ca
    issue({"commonName": "restored", "ipAddresses": [host], "usages": ["server auth"]}, server.ca).write(
        folder
    )
    (folder / "tls.key").chmod(0o600)
    shutil.copy(original.folder / "hba.conf", folder)
    program, _, options = (original.folder / "data/postmaster.opts").read_text().partition(" ")
    options = options.replace(str(original.folder), str(folder)).replace("=127.0.0.1", f"={host}")
    if os.geteuid() == 0:
        for path in (folder, *folder.rglob("*")):
            shutil.chown(path, "nobody")
    with Processes(logs) as processes:
        processes.start("restored", [*AS_POSTGRES, program, *re.findall('"(.*?)"', options)], cwd=folder)
        wait_until(lambda: server.sql("SELECT 1"), "the restored PostgreSQL")
        yield server
