"""OpenTofu with the real AWS provider, dummy keys, and no way out but a listener of our own."""

import functools
import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic.alias_generators import to_camel

from tests.live.processes import STAY_LOCAL
from tests.live.tools import terraform_provider_aws, tool

from .translation import terraform_type, translate

SOURCE = "registry.terraform.io/hashicorp/aws"
PROVIDER = {
    "region": "eu-west-1",
    "access_key": "dummy",
    "secret_key": "dummy",
    "max_retries": 1,
    "skip_credentials_validation": True,
    "skip_metadata_api_check": True,
    "skip_requesting_account_id": True,
}
EMPTY = {"string": "", "number": 0, "bool": False, "list": [], "set": [], "map": {}, "object": None}

# As Pulumi's bridge names these lists.
_PLURALS = {"access_config": "access_configs", "remote_access": "remote_accesses"}


class Tofu:
    """Each method takes `{label: (Pulumi type, inputs)}`. A run takes seconds, so give it many."""

    def __init__(self, folder, endpoint, calls):
        self.folder, self.calls = folder, calls
        binary = terraform_provider_aws()
        # An override needs no `init`, and no checksum of the very large binary on each run.
        settings = folder / "tofurc"
        settings.write_text(
            f'provider_installation {{\n dev_overrides {{\n "{SOURCE}" = "{binary.parent}"\n }}\n}}\n'
        )
        routes = dict.fromkeys(("AWS_ENDPOINT_URL", "HTTP_PROXY", "HTTPS_PROXY"), endpoint)
        self.environment = {"HOME": str(folder), "TF_CLI_CONFIG_FILE": str(settings), **routes, **STAY_LOCAL}

    @functools.cached_property
    def _provider_schema(self):
        self._configure({})
        return self._json("providers", "schema", "-json")["provider_schemas"][SOURCE]

    @property
    def schemas(self):
        return self._provider_schema["resource_schemas"]

    def look_up(self, kind, calls):
        """The answers of a data source that needs no AWS to `{label: arguments}`. None if it refuses one."""
        block = self._provider_schema["data_source_schemas"][kind]["block"]
        bodies = {f"d{number}": translate(block, each) for number, each in enumerate(calls.values())}
        self._configure({}, data={kind: bodies})
        (self.folder / "terraform.tfstate").unlink(missing_ok=True)
        if self._run("plan", "-input=false", "-out=plan").returncode:
            return None
        found = self._json("show", "-json", "plan")["prior_state"]["values"]["root_module"]["resources"]
        values = {each["name"]: each["values"] for each in found}
        return {label: values[name] for label, name in zip(calls, bodies, strict=True)}

    def invoke(self, kind, arguments):
        """A data source's answer as Pulumi's mocks return one: the outputs, or the error."""
        block = self._provider_schema["data_source_schemas"][kind]["block"]
        self._configure({}, data={kind: {"asked": translate(block, arguments)}})
        done = self._run("plan", "-json", "-input=false", "-out=plan")
        if done.returncode:
            notes = [json.loads(line).get("diagnostic", {}) for line in done.stdout.splitlines()]
            return {}, [("", note["summary"]) for note in notes if note.get("severity") == "error"]
        [found] = self._json("show", "-json", "plan")["prior_state"]["values"]["root_module"]["resources"]
        values = found["values"]
        if kind.startswith("aws_eks_"):
            values = {_PLURALS.get(key, key): each for key, each in values.items()}
        if kind == "aws_eks_cluster":  # Pulumi's bridge unwraps this block alone.
            [values["vpc_config"]] = values["vpc_config"]
        return _camel(values)

    def block(self, token):
        return self.schemas[terraform_type(token)]["block"]

    def validate(self, resources):
        """The errors and warnings, by label."""
        labels = self._configure(resources)
        found = {}
        for note in json.loads(self._run("validate", "-json").stdout)["diagnostics"]:
            if "development overrides" not in note["summary"]:
                label = labels.get(note.get("address") or _address_in(note))
                found.setdefault(label, []).append(f"{note['summary']}: {note.get('detail', '')}")
        return found

    def edit(self, before, after):
        """What the provider would do to get from one to the other: "replace", "update" or "no-op"."""
        created = self._plan(before, [])
        state = [self._recorded(created[label]) for label in before]
        changes = self._plan(after, state)
        actions = {label: change["change"]["actions"] for label, change in changes.items()}
        return {label: "replace" if "delete" in each else each[0] for label, each in actions.items()}

    def _plan(self, resources, state):
        labels = self._configure(resources)
        recorded = {"version": 4, "serial": 1, "lineage": "test", "resources": state}
        (self.folder / "terraform.tfstate").write_text(json.dumps(recorded))
        done = self._run("plan", "-json", "-refresh=false", "-input=false", "-out=plan")
        notes = [json.loads(line).get("diagnostic", {}) for line in done.stdout.splitlines()]
        errors = [
            f"{labels.get(note.get('address'))}: {note['summary']}: {note['detail']}"
            for note in notes
            if note.get("severity") == "error"
        ]
        assert done.returncode == 0, "\n".join([*errors, done.stderr])
        return {
            labels[change["address"]]: change
            for change in self._json("show", "-json", "plan")["resource_changes"]
        }

    def _recorded(self, change):
        """The state after a planned creation. What only AWS could tell is left empty."""
        schema = self.schemas[change["type"]]
        values = _known(schema["block"], change["change"]["after"], change["change"]["after_unknown"])
        values |= {"id": change["name"]} if "id" in values else {}
        return {
            "mode": "managed",
            "type": change["type"],
            "name": change["name"],
            "provider": f'provider["{SOURCE}"]',
            "instances": [{"schema_version": schema["version"], "attributes": values}],
        }

    def _configure(self, resources, **more):
        """Writes the configuration, and returns each address's label."""
        bodies, labels = {}, {}
        for number, (label, (token, inputs)) in enumerate(resources.items()):
            kind = terraform_type(token)
            bodies.setdefault(kind, {})[f"r{number}"] = translate(self.block(token), inputs)
            labels[f"{kind}.r{number}"] = label
        config = {
            "terraform": {"required_providers": {"aws": {"source": SOURCE}}},
            "provider": {"aws": PROVIDER},
            **({"resource": bodies} if bodies else {}),
            **more,
        }
        (self.folder / "main.tf.json").write_text(json.dumps(config, indent=1))
        return labels

    def _run(self, *arguments):
        command = [tool("tofu"), *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert self.calls == [], "The provider tried to call AWS."
        return done

    def _json(self, *arguments):
        done = self._run(*arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def _camel(value):
    if isinstance(value, dict):
        return {to_camel(key): _camel(item) for key, item in value.items() if item is not None}
    return [_camel(item) for item in value] if isinstance(value, list) else value


def _address_in(note):
    """OpenTofu's own refusals, such as of a missing argument, name the resource only in their context."""
    return ".".join(((note.get("snippet") or {}).get("context") or "").split(".")[1:3])


def _known(block, values, unknown):
    known = dict(values)
    for name, attribute in block.get("attributes", {}).items():
        if unknown.get(name) is True:
            kind = attribute.get("type", "object")
            known[name] = EMPTY[kind if isinstance(kind, str) else kind[0]]
    for name, nested in block.get("block_types", {}).items():
        if isinstance(unknown.get(name), list):
            pairs = zip(values[name], unknown[name], strict=True)
            known[name] = [_known(nested["block"], *pair) for pair in pairs]
    return known


@contextmanager
def tofu(folder):
    calls = []

    class Refusing(BaseHTTPRequestHandler):
        """It has no method, so it answers every request with an error."""

        def log_request(self, *_):
            calls.append(self.requestline)

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield Tofu(folder, f"http://127.0.0.1:{listener.server_port}", calls)
        finally:
            listener.shutdown()
