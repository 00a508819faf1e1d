"""An external scaler, and the identities that may call it."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from eks_platform_core.keys import Key
from eks_platform_core.namespaces import PLATFORM_NAMESPACES
from eks_platform_core.redact import is_credential

from .. import versions
from ..base.aws.documents import policy_document
from ..base.aws.limits import attached_policies
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DnsLabel, DottedName, Image, PolicyArn, Port, RoleArn, Text, matching
from ..base.settings.impact import (
    INHERITED,
    RESTARTS_PODS,
    Disruption,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.quantities import Cpu, Memory
from .credentials import text_values

KEDA_NAMESPACE = "keda"
OPERATOR = "keda-operator"
TLS_PORT = 9443
SIDECAR_REQUESTS = {"cpu": "10m", "memory": "32Mi"}
NATIVE_TLS_VARIABLES = (
    "SCALER_TLS_CERT_FILE",
    "SCALER_TLS_KEY_FILE",
    "SCALER_TLS_CLIENT_CA_FILE",
    "SCALER_CLIENTS",
)
ISOLATED_COMPONENTS = ("keda-job", "keda-scaler")
"""The component labels of the pods that `isolate` guards in teams' namespaces."""

_LONGEST_COMMON_NAME = 64


def _application_namespace(name: str) -> str:
    if name in PLATFORM_NAMESPACES or name.startswith("kube-"):
        raise ValueError("belongs to Kubernetes or to the platform. Name a namespace for applications.")
    return name


Namespace = Annotated[DnsLabel, AfterValidator(_application_namespace)]
ScalerName = Annotated[
    Text,
    matching(
        r"(?!default$)[a-z]([a-z0-9-]{0,38}[a-z0-9])?",
        "is not a scaler name. Use a letter, then up to 39 lower-case letters, digits and inner hyphens, "
        "and not `default`.",
    ),
]
VariableName = Annotated[
    Text, matching(r"[A-Za-z_][\w.-]*", "is not a variable name. Use letters, digits and underscores.")
]


def identity_problems(key: Key, identity: str) -> Iterator[Problem]:
    if len(identity) > _LONGEST_COMMON_NAME:
        limit = f"a certificate holds at most {_LONGEST_COMMON_NAME} characters"
        yield Problem(key, NOT_SHOWN, f"has the identity {identity}, and {limit}. Shorten one of its parts.")


RESTARTS_SCALER = Restart("restarts any external scaler whose list of allowed clients changes")


class Container(Settings):
    """One container under the `restricted` Pod Security Standard. Only /tmp is writable."""

    image: Annotated[Image, INHERITED]
    """The image, with a version tag or a digest."""
    command: Annotated[tuple[Text, ...], INHERITED] = ()
    """The container's command. If omitted, the image's entrypoint."""
    args: Annotated[tuple[Text, ...], INHERITED] = ()
    """The container's arguments. If omitted, the image's default arguments."""
    env: Annotated[dict[VariableName, Text], BeforeValidator(text_values), INHERITED] = Field(
        default_factory=dict
    )
    """Environment variables. Credentials are refused here: pass them with `envFromSecrets`."""
    env_from_secrets: Annotated[tuple[DottedName, ...], INHERITED] = ()
    """Secrets in the same namespace whose keys become environment variables. A Secret that does not exist yet
    is skipped until the pod next starts."""
    run_as_user: Annotated[int, INHERITED] = Field(65532, ge=1, lt=2**31)
    """The user and group id of the process."""
    cpu: Annotated[Cpu, INHERITED] = "50m"
    """The CPU request."""
    memory: Annotated[Memory, INHERITED] = "256Mi"
    """The memory request and limit."""

    @rule
    def _no_credentials(self) -> Iterator[Problem]:
        fix = "looks like a credential. Put it in a Secret and list that in envFromSecrets."
        for name, value in self.env.items():
            if is_credential(name, value):
                yield Problem(("env", name), NOT_SHOWN, fix)
        for key, words in {"command": self.command, "args": self.args}.items():
            for index, word in enumerate(words):
                if is_credential(key, word):
                    yield Problem((key, index), NOT_SHOWN, fix)


class Client(Settings):
    """An identity that may call a scaler. It gets a certificate and a TriggerAuthentication."""

    namespace: Annotated[Namespace, INHERITED]
    """The namespace of the ScaledObject or ScaledJob that uses this client identity."""
    name: Annotated[DottedName, INHERITED]
    """The client's name within the namespace. Its TriggerAuthentication is called `<scaler>.<name>`."""
    role_arn: Annotated[RoleArn | None, INHERITED] = None
    """The IAM role that the scaler may assume for this client. If omitted, none."""

    @property
    def identity(self) -> str:
        return f"{self.namespace}/{self.name}"


class ScalerSettings(Container):
    """A gRPC server that answers KEDA's external scaler protocol."""

    namespace: Annotated[
        Namespace,
        Disruption("moves the scaler to another namespace, and its triggers fail until it is running there"),
    ] = "keda-scalers"
    """The namespace that the scaler runs in. Anyone who can create pods in that namespace can use the
    scaler's IAM role."""
    port: Annotated[Port, RESTARTS_PODS]
    """The port that the scaler's gRPC server listens on."""
    tls: Annotated[Literal["sidecar", "native"], RESTARTS_PODS] = "sidecar"
    """Where mutual TLS is terminated. With `sidecar`, the scaler serves plaintext behind an nginx sidecar.
    With `native`, the scaler verifies client certificates itself."""
    sidecar_image: Annotated[Image, RESTARTS_PODS] = f"nginx:{versions.NGINX}"
    """The sidecar's image, which must be a mirror of the official Debian-based nginx image. If omitted, that
    image from Docker Hub."""
    replicas: Annotated[
        int, Disruption("removes pods, and the remaining pods take over their load", "lowered")
    ] = Field(2, ge=1, le=100)
    """The number of pods."""
    policy_arns: Annotated[
        tuple[PolicyArn, ...], Security("changes the AWS permissions of the scaler {name}")
    ] = ()
    """IAM policies for the scaler's own role. If omitted, the scaler can only assume the roles that its
    triggers and clients name in `roleArn`."""
    clients: Annotated[tuple[Client, ...], Security("changes who may call the scaler"), RESTARTS_SCALER] = ()
    """Client identities for triggers that teams apply with kubectl. Each gets a certificate and a
    TriggerAuthentication. A trigger in the stack file gets an identity automatically, and need not be
    listed."""

    @property
    def requests(self) -> list[tuple[str, str]]:
        """The CPU and the memory of each container of its pod."""
        sidecar = [(SIDECAR_REQUESTS["cpu"], SIDECAR_REQUESTS["memory"])] if self.tls == "sidecar" else []
        return [(self.cpu, self.memory), *sidecar]

    def host(self, name: str) -> str:
        return f"{name}.{self.namespace}.svc"

    def address(self, name: str) -> str:
        return f"{self.host(name)}:{TLS_PORT}"

    @property
    def assume_policy(self) -> str | None:
        """The IAM policy that lets the scaler assume its clients' roles, if they have any."""
        roles = sorted({client.role_arn for client in self.clients if client.role_arn})
        # Pod Identity's session tags are transitive, so assuming a further role also tags a session.
        statement = {"Action": ["sts:AssumeRole", "sts:TagSession"], "Resource": roles}
        return policy_document(statement) if roles else None

    @rule
    def _policies_fit(self) -> Iterator[Problem]:
        return attached_policies("policyArns", len(set(self.policy_arns)))

    @rule
    def _sidecar_image_has_an_effect(self) -> Iterator[Problem]:
        return self.without_effect(["sidecar_image"] if self.tls == "native" else [], "with tls: native")

    @rule
    def _port_is_free(self) -> Iterator[Problem]:
        if self.tls == "sidecar" and self.port == TLS_PORT:
            yield Problem("port", self.port, "is the sidecar's port. Have the scaler listen on another.")

    @rule
    def _variables_are_free(self) -> Iterator[Problem]:
        for name in NATIVE_TLS_VARIABLES:
            if self.tls == "native" and name in self.env:
                yield Problem(("env", name), NOT_SHOWN, "is set by the platform. Remove it.")

    @rule
    def _clients_are_distinct(self) -> Iterator[Problem]:
        for identity, count in Counter(client.identity for client in self.clients).items():
            if count > 1:
                yield Problem("clients", identity, "is listed more than once. Keep one.")

    @rule
    def _identities_fit_a_certificate(self) -> Iterator[Problem]:
        for index, client in enumerate(self.clients):
            yield from identity_problems(("clients", index), client.identity)
