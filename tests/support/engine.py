"""Drive the real Pulumi CLI over the stand-in providers, on a throw-away project.

In tests/engine, the `project` fixture makes one, for a test or a fixture of any scope:

    def test_upgrade(project):
        stack = project()                                   # the checkout, with Pulumi.dev.yaml
        stack.up().succeeded()
        stack.config["cluster"]["version"] = "1.37"         # read afresh by every operation
        plan = stack.preview(pack=True)
        assert plan.one("eks/cluster:Cluster").op == "update"

    project(stack="prod")                                   # with Pulumi.prod.yaml
    project(config={"accountId": "111122223333", ...})      # with this config
    project("import pulumi\\n...")                           # this __main__.py, which may import `components`

EKS_PLATFORM_PULUMI_DIR chooses the folder of the CLI. `pulumi-language-python*` and
`pulumi-analyzer-policy-python` must be in it, or on PATH.
"""

import dataclasses
import functools
import json
import re
import subprocess
from importlib.util import cache_from_source
from pathlib import Path
from unittest.mock import patch

import yaml

from cli.offline.account import scenario_for
from cli.offline.engine import OfflineStack
from cli.offline.outcome import Outcome
from cli.offline.standins.eks import KUBERNETES_VERSION
from cli.project.project import PACK, Project
from cli.project.stack_file import StackFile
from cli.tools import pulumi_folder
from eks_platform_core.keys import NAMESPACE
from eks_platform_core.messages import POLICY_PACK, STATE_UNKNOWN

CHECKOUT = Path(__file__).parents[2]
MAY_BE_DEPLOYED = {STATE_UNKNOWN: "true"}
"""For `env`. As in the offline preview, a fault of the first run alone only warns."""

_pulumi_folder = functools.cache(pulumi_folder)


def stack_config(stack="dev", folder=CHECKOUT):
    """The config of a committed stack file, without the `eks-platform:` before its keys."""
    config = yaml.safe_load((folder / f"Pulumi.{stack}.yaml").read_text())["config"]
    return {key.removeprefix(NAMESPACE): value for key, value in config.items()}


class Run(Outcome):
    """An `Outcome`: exit_code, output, steps, resources, changes, violations, errors,
    warnings. A step or resource has urn, type, name, op, inputs, old_inputs, outputs, dependencies,
    parent and protect. A violation has policy, level, urn and message."""

    def succeeded(self):
        assert self.exit_code == 0, self.explanation
        return self

    def refused(self, *phrases):
        """Asserts a failure with no traceback, whose errors or violations hold every phrase."""
        assert self.exit_code != 0, "The run succeeded."
        assert not self.broken, self.explanation
        for phrase in phrases:
            assert phrase in self.explanation, f"{phrase!r} is not in:\n{self.explanation}"
        return self

    @property
    def mandatory(self):
        return [violation for violation in self.violations if violation.level == "mandatory"]

    @property
    def explanation(self):
        return "\n".join([*self.errors, *(f"{v.policy} {v.urn}: {v.message}" for v in self.mandatory)])

    def of(self, kind, name=""):
        """Resources whose type ends in `kind` and whose name holds `name`."""
        return [r for r in self.resources if f":{r.type}".endswith(f":{kind}") and name in r.name]

    def one(self, kind, name=""):
        found = self.of(kind, name)
        found = [r for r in found if r.name == name] or found
        assert len(found) == 1, f"{kind} {name}: found {[r.name for r in found]}"
        return found[0]


def acknowledgements(run):
    """Those that a refusal offers."""
    return [yaml.safe_load(line) for line in re.findall(r"acknowledge: - (\{.*\})", run.explanation)]


class Stack:
    """One stack of a copy of `source`, under `folder`. Change the copy with `write`.

    config       Keys with no colon get `eks-platform:`. If omitted: the stack's committed file, or only
                 a region when `program` is given. Text is taken as a whole stack file.
    secrets      Flat keys and their clear values, which the engine gets encrypted.
    fill_secrets Whether missing secrets get placeholders, as in `eks-platform preview`.
    kubernetes   The path of a real `pulumi-resource-kubernetes`, to run instead of the stand-in.
    env          More environment variables, such as KUBECONFIG.
    pulumi       The folder of the CLI.
    pack_folder  The pack, for a `source` that has no policies/.

    `config`, `secrets` and `fill_secrets` are attributes too, and may change between operations.

    Every operation takes:
    pack=True      Run policies/ (preview and up). Off by default, and then the program does not ask for it.
    unknown=True   Outputs of new resources are unknown in a preview, as with real providers.
    targets=[urn]  --target
    flags=[...]    Any other flags.
    checkpoints=True  Write the state after each step, as Pulumi does, and not only at the end. Slower.
    caller=arn     What getCallerIdentity answers. By default a session of the config's deployer or admin.
    fail=text      The create or update of each resource whose URN ends with this fails. So does an
                   invoke whose token does.
    drift={text: {...}}     A refresh finds these properties in each resource whose URN ends with `text`.
    invokes={token: {...}}  Laid over an invoke's answer.
    commands={words: ...}   What the AWS CLI prints for a command that starts so. Text is an error.
    """

    def __init__(
        self,
        folder,
        program=None,
        *,
        config=None,
        stack="dev",
        source=CHECKOUT,
        secrets=None,
        fill_secrets=True,
        kubernetes=None,
        env=None,
        pulumi=None,
        pack_folder=None,
    ):
        self.offline = OfflineStack(Path(folder), stack, Path(pulumi or _pulumi_folder()))
        self.offline.load(Project.at(source), pack_folder)
        self.offline.extra_environment.update(env or {})
        self.folder, self.name = self.offline.folder, stack
        if config is None:
            config = stack_config(stack, source) if program is None else {"aws:region": "eu-west-1"}
        self.config, self.secrets, self.fill_secrets = config, dict(secrets or {}), fill_secrets
        if program is not None:
            self.write("__main__.py", program)
        if kubernetes:
            self._use_real_kubernetes(kubernetes)

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        # Python would run the old bytecode after a rewrite of the same size within the same second.
        Path(cache_from_source(file)).unlink(missing_ok=True)

    def preview(self, **options):
        return self._run("preview", **options)

    def up(self, skip_preview=True, **options):
        """With `skip_preview=False` the result describes the preview if that failed, else the update."""
        return self._run("up", *["--skip-preview"] * skip_preview, **options)

    def refresh(self, **options):
        return self._run("refresh", "--skip-preview", **options)

    def destroy(self, skip_preview=True, **options):
        return self._run("destroy", *["--skip-preview"] * skip_preview, **options)

    def shell(self, *command, **options):
        """Run any program in the project's folder, with the stand-ins in the place of AWS."""
        with self.offline.serve_stand_ins(self._prepared(**options)) as environment:
            return subprocess.run(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )

    def state(self):
        """The recorded resources, as in `pulumi stack export`. Secrets are encrypted."""
        return self.offline.recorded()

    def outputs(self):
        """The stack's outputs, with secrets in clear."""
        return json.loads(self.pulumi("stack", "output", "--json", "--show-secrets"))

    def pulumi(self, *arguments):
        """The output of a command that needs no provider, such as `stack export`."""
        done = self.offline.command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _run(
        self,
        operation,
        *own_flags,
        pack=False,
        targets=(),
        flags=(),
        checkpoints=False,
        **options,
    ):
        scenario = self._prepared(**options)
        arguments = [*own_flags, *flags, *(f"--target={urn}" for urn in targets)]
        arguments += [f"--policy-pack={PACK}"] * pack
        variables = {POLICY_PACK: "" if pack else "optional"} | self.offline.extra_environment
        with patch.dict(self.offline.extra_environment, variables):
            outcome = self.offline.run(scenario, operation, *arguments, checkpoints=checkpoints)
        return Run(**{field.name: getattr(outcome, field.name) for field in dataclasses.fields(outcome)})

    def _prepared(self, unknown=False, caller=None, fail=None, drift=None, invokes=None, commands=None):
        text = self.config
        if not isinstance(text, str):
            # As JSON, which quotes every string. PyYAML leaves some bare that Pulumi reads as numbers.
            text = json.dumps({"config": _qualified(text)}, ensure_ascii=False, default=str)
        file = StackFile.parse(text)
        self.offline.configure(file, _qualified(self.secrets), self.fill_secrets)

        scenario = scenario_for(file.config)
        scenario.unknown, scenario.invokes, scenario.commands = unknown, invokes or {}, commands or {}
        scenario.caller_arn = caller or scenario.caller_arn
        scenario.failing = lambda urn: fail is not None and urn.endswith(fail)
        scenario.drift = lambda urn: next(
            (new for end, new in (drift or {}).items() if urn.endswith(end)), {}
        )
        return scenario

    def _use_real_kubernetes(self, binary):
        from importlib.metadata import version

        self.offline.real_providers.add("kubernetes")
        for each in (version("pulumi-kubernetes"), KUBERNETES_VERSION):
            plugin = self.offline.home / "plugins" / f"resource-kubernetes-v{each}"
            plugin.mkdir(parents=True)
            (plugin / "pulumi-resource-kubernetes").symlink_to(binary)


def _qualified(config):
    return {key if ":" in key else f"{NAMESPACE}{key}": value for key, value in config.items()}
