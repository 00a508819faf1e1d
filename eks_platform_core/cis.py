"""Which of the pack's rules check each control of the CIS Amazon EKS Benchmark.

The ids are those of cfg/eks-1.8.0 in aquasecurity/kube-bench at a73ce37. The benchmark itself was not read.
The subjects are our own summaries, and the mapping is model-labelled.
"""

from dataclasses import dataclass
from typing import Literal

VERSION = "1.8.0"
BENCHMARK = f"CIS Amazon EKS Benchmark {VERSION}"

Coverage = Literal["covered", "partly covered", "not covered"]


@dataclass(frozen=True)
class Control:
    id: str
    subject: str
    rules: tuple[str, ...] = ()
    gap: str = ""
    """What the rules let through, or why there is no rule."""

    @property
    def coverage(self) -> Coverage:
        if not self.rules:
            return "not covered"
        return "partly covered" if self.gap else "covered"


_NODE_FILE = "A preview cannot see the files on a node."
_KUBELET = "A preview cannot see a running kubelet, and no rule reads kubelet settings in user data."
_POD_ADMISSION = ("chart-pod-security", "namespace-pod-security", "namespace-not-privileged")
_HOST_NAMESPACES = ("pod-baseline-host-namespaces", *_POD_ADMISSION)
_STILL_ADMITTED = (
    "The Tailscale operator's namespace may admit such pods. So may a namespace that the program does not "
    "declare itself, such as `kube-system` or one that Helm creates."
)

CONTROLS = (
    Control("2.1.1", "Control plane audit logging", ("eks-control-plane-logs",)),
    Control(
        "2.1.2",
        "Collection and handling of audit logs",
        ("eks-control-plane-logs",),
        "The logs must go to CloudWatch. No rule checks how long they are kept, or that anyone reads them.",
    ),
    Control("3.1.1", "File mode of the kubelet's kubeconfig", gap=_NODE_FILE),
    Control("3.1.2", "Owner of the kubelet's kubeconfig", gap=_NODE_FILE),
    Control("3.1.3", "File mode of the kubelet's config file", gap=_NODE_FILE),
    Control("3.1.4", "Owner of the kubelet's config file", gap=_NODE_FILE),
    Control("3.2.1", "Anonymous requests to the kubelet", gap=_KUBELET),
    Control("3.2.2", "The kubelet's authorization mode", gap=_KUBELET),
    Control("3.2.3", "The kubelet's CA for client certificates", gap=_KUBELET),
    Control("3.2.4", "The kubelet's read-only port", gap=_KUBELET),
    Control("3.2.5", "The kubelet's timeout for idle streams", gap=_KUBELET),
    Control("3.2.6", "The kubelet's iptables chains", gap=_KUBELET),
    Control("3.2.7", "The kubelet's rate limit for events", gap=_KUBELET),
    Control("3.2.8", "Rotation of the kubelet's client certificate", gap=_KUBELET),
    Control("3.2.9", "Rotation of the kubelet's server certificate", gap=_KUBELET),
    Control(
        "4.1.1",
        "Who is cluster admin",
        (
            "rbac-no-cluster-admin",
            "access-no-masters",
            "access-no-creator-admin",
            "access-cluster-admin",
            "access-cluster-admin-origin",
        ),
        "Unless the exemption file lists `clusterAdmins`, an access policy may make any number of the "
        "account's IAM roles cluster admin.",
    ),
    Control(
        "4.1.2",
        "Who can read Secrets",
        (
            "rbac-no-secret-reading",
            "rbac-no-takeover",
            "access-scope",
            "access-secret-reader-origin",
            "keda-secret-access",
        ),
        "Reading the Secrets of an application's namespace is allowed, and so is `AmazonEKSAdminViewPolicy` "
        "on the whole cluster. The ClusterRoles of cert-manager and KEDA are accepted.",
    ),
    Control(
        "4.1.3",
        "Wildcards in RBAC rules",
        ("rbac-no-wildcards",),
        "A read-only rule may have `*` as its resources, in any named API group but the core group.",
    ),
    Control(
        "4.1.4",
        "Who can create pods",
        ("rbac-no-takeover", "access-scope"),
        "Creating pods is refused only cluster-wide and in the system namespaces. It is allowed in an "
        "application's namespace. The roles of cert-manager and the Cluster Autoscaler are accepted.",
    ),
    Control(
        "4.1.5",
        "Use of the default ServiceAccount",
        ("pod-service-account", "rbac-named-subjects"),
        "A pod may run as `default` if it mounts no token, and a chart's pod only gets a warning. No rule "
        "requires `automountServiceAccountToken: false` on the ServiceAccount itself.",
    ),
    Control(
        "4.1.6",
        "Which pods mount an API token",
        ("pod-service-account",),
        "A pod with a ServiceAccount of its own may mount a token, whether it needs one or not.",
    ),
    Control(
        "4.1.7",
        "Access entries in place of `aws-auth`",
        ("access-entries-enabled", "access-no-aws-auth"),
        "The mode `API_AND_CONFIG_MAP`, in which `aws-auth` still grants access, only gets a warning.",
    ),
    Control(
        "4.1.8",
        "Who has the verbs `bind`, `escalate` and `impersonate`",
        ("rbac-no-escalation", "rbac-no-takeover", "tailscale-impersonation"),
        "They are allowed with `resourceNames` that do not lead to admin rights. Impersonation by "
        "Tailscale's API server proxy only gets a warning.",
    ),
    Control(
        "4.1.9",
        "Who can create PersistentVolumes",
        ("rbac-no-takeover",),
        "A binding that grants this only gets a warning.",
    ),
    Control(
        "4.1.10",
        "Who can use `nodes/proxy`",
        ("rbac-no-escalation",),
        "Only the verbs `get` and `create`, which run commands in pods, are refused.",
    ),
    Control(
        "4.1.11",
        "Who can change admission webhooks",
        ("rbac-no-takeover",),
        "Only creating or editing a mutating webhook configuration is refused. Editing or deleting a "
        "validating one gets a warning, and other access is allowed. The roles of cert-manager and KEDA are "
        "accepted.",
    ),
    Control(
        "4.1.12",
        "Who can request ServiceAccount tokens",
        ("rbac-no-takeover", "keda-secret-access"),
        "This is refused only cluster-wide and in the system namespaces. It is allowed in an application's "
        "namespace.",
    ),
    Control("4.2.1", "Privileged containers", ("pod-baseline-privileged", *_POD_ADMISSION), _STILL_ADMITTED),
    Control("4.2.2", "Pods with `hostPID`", _HOST_NAMESPACES, _STILL_ADMITTED),
    Control("4.2.3", "Pods with `hostIPC`", _HOST_NAMESPACES, _STILL_ADMITTED),
    Control("4.2.4", "Pods with `hostNetwork`", _HOST_NAMESPACES, _STILL_ADMITTED),
    Control(
        "4.2.5",
        "Containers that can escalate privileges",
        ("pod-restricted-escalation", "chart-pod-security"),
        "A namespace may enforce only `baseline`, which admits such containers. A chart that omits "
        "`allowPrivilegeEscalation` only gets a warning from these rules.",
    ),
    Control(
        "4.3.1",
        "A CNI that enforces NetworkPolicies",
        ("eks-network-policy",),
        "The rule only warns, and it checks only the `vpc-cni` add-on.",
    ),
    Control(
        "4.3.2",
        "A NetworkPolicy in each namespace",
        ("namespace-network-policy",),
        "Only a namespace that the stack creates and declares a workload in needs one. Jobs and the "
        "workloads of a Helm release do not count.",
    ),
    Control(
        "4.4.1",
        "Secrets in environment variables",
        gap="No rule refuses `secretKeyRef`, which some of eks-platform's own pods use.",
    ),
    Control(
        "4.4.2",
        "A secret store outside the cluster",
        gap="This is a design decision, which a person must review.",
    ),
    Control(
        "4.5.1",
        "Separation of teams by namespace",
        gap="This is a design decision, which a person must review.",
    ),
    Control(
        "4.5.2",
        "Objects in the `default` namespace",
        ("namespace-not-default",),
        "Only workloads, Helm releases, Services, Secrets, ConfigMaps and ServiceAccounts are checked. An "
        "object that a chart renders only gets a warning.",
    ),
    Control(
        "5.1.1",
        "Vulnerability scans of images",
        gap="No rule checks that ECR or another tool scans images.",
    ),
    Control(
        "5.1.2",
        "People's access to ECR",
        gap="No rule limits who may use ECR. Only the general rules on IAM and on public policies apply.",
    ),
    Control(
        "5.1.3",
        "The nodes' access to ECR",
        gap="No rule requires that the nodes' role can only pull images.",
    ),
    Control("5.1.4", "A list of allowed registries", gap="No rule checks where an image comes from."),
    Control(
        "5.2.1",
        "A ServiceAccount and an IAM role for each workload",
        ("node-imdsv2", "iam-no-access-keys", "iam-role-trust"),
        "Workloads may share a ServiceAccount or a role, and a role may trust every ServiceAccount of a "
        "namespace.",
    ),
    Control("5.3.1", "Encryption of Secrets with your own KMS key", ("eks-secrets-kms",)),
    Control(
        "5.4.1",
        "Source ranges of the API endpoint",
        ("eks-public-endpoint", "eks-private-endpoint"),
    ),
    Control(
        "5.4.2",
        "An API endpoint that is only private",
        ("eks-private-endpoint", "eks-public-endpoint"),
        "The public endpoint may stay on, if its source ranges add up to a /8 at most.",
    ),
    Control(
        "5.4.3",
        "Nodes without public addresses",
        ("node-no-public-address", "node-private-subnets"),
        "A subnet that the stack does not create may be public. An Elastic IP on an instance only gets a "
        "warning.",
    ),
    Control(
        "5.4.4",
        "Enforced and suitable NetworkPolicies",
        ("eks-network-policy", "namespace-network-policy"),
        "The gaps of 4.3.1 and 4.3.2 apply. A NetworkPolicy that admits all traffic satisfies the rules.",
    ),
    Control(
        "5.4.5",
        "TLS on load balancers",
        ("load-balancer-tls", "ingress-tls"),
        "An internal load balancer needs no TLS, and an internet-facing Service needs none on ports other "
        "than 80. An ALB's TLS versions are not checked.",
    ),
    Control(
        "5.5.1",
        "The client that signs users in through IAM",
        gap="This concerns the tools on people's own machines.",
    ),
)


def controls_of(rule: str) -> list[Control]:
    """Returns the controls that a built-in rule checks, fully or in part."""
    return [control for control in CONTROLS if rule in control.rules]
