"""What a program puts around its workloads: patches, Ingresses, node classes, volumes and aws-auth."""

from tests.unit.policies.harness import UNKNOWN, Document, Link, fails, passes, warns

from .cases_kubernetes import CERTIFICATE, ENFORCE, LB, RANGES, RBAC, k8s, release, rules

NULL, WIDGET = "custom-resource-no-null", "acme.io/v1:Widget"
ALB = "alb.ingress.kubernetes.io/"
BOTH = '[{"HTTP": 80}, {"HTTPS": 443}]'
GROUP = RBAC.removesuffix("/v1")
TEAM = [{"kind": "Group", "name": "team"}]
ADMIN = {"kind": "ClusterRole", "name": "cluster-admin"}
VERIFIED = {"tls": {"enabled": True, "enableHostVerification": True}}


def ingress(name="site", token="Ingress", of="alb", **annotations):
    stated = {ALB + key.replace("_", "-"): value for key, value in annotations.items()}
    spec = {"ingressClassName": of} if of else {}
    return k8s(f"networking.k8s.io/v1:{token}", name, metadata={"annotations": stated}, spec=spec)


def public(name="site", **more):
    return ingress(name, scheme="internet-facing", **more)


def ingress_class(controller="ingress.k8s.aws/alb", group="elbv2.k8s.aws/v1beta1", **parameters):
    spec = {"controller": controller, "parameters": {"name": "edge-parameters"}}
    return (
        k8s("networking.k8s.io/v1:IngressClass", "edge", spec=spec),
        k8s(f"{group}:IngressClassParams", "edge-parameters", spec=parameters),
    )


def controller(waf):
    return release("aws-load-balancer-controller", "3.5.0", {"enableWafv2": waf})


def pod_patch(**spec):
    return k8s("apps/v1:DeploymentPatch", "patch", spec={"template": {"spec": spec}})


def container_patch(**context):
    return pod_patch(containers=[{"name": "main", "securityContext": context}])


def service_patch(annotations=(), **spec):
    stated = {LB + key: value for key, value in dict(annotations).items()}
    return k8s("core/v1:ServicePatch", "patch", metadata={"annotations": stated}, spec=spec)


def rbac_patch(kind, name, namespace="orders", **body):
    return k8s(f"{RBAC}:{kind}Patch", "patch", namespace, metadata={"name": name}, **body)


def aws_auth(text, key="mapRoles", token="ConfigMap", namespace="kube-system"):
    return k8s(f"core/v1:{token}", "aws-auth", namespace, data={key: text})


def old_temporal(version="0.74.0", **persistence):
    values = {"server": {"config": {"persistence": persistence}}, "cassandra": {"enabled": False}}
    return release("temporal", version, values)


PROGRAM = [
    public(certificate_arn=CERTIFICATE),
    k8s("karpenter.k8s.aws/v1:EC2NodeClass", "node_class", spec={"role": "nodes"}),
    k8s("core/v1:PersistentVolume", "volume", spec={"csi": {"driver": "efs.csi.aws.com"}}),
    aws_auth("- rolearn: a\n  groups: [system:bootstrappers, system:nodes]"),
]

MASTERS = "- rolearn: a\n  groups:\n  - team\n  - system:masters"
OPEN, FACING = {"loadBalancerSourceRanges": ["0.0.0.0/0"]}, {"scheme": "internet-facing"}
OLD_REDIRECT = {
    f"metadata.annotations[{ALB}listen-ports]": BOTH,
    f"metadata.annotations[{ALB}actions.up]": Document(RedirectConfig={"Protocol": "HTTPS"}),
}
CNI = "values.connectInject.cni"
ROOT = {"securityContext": {"runAsUser": 0}}

CASES = [
    fails("pod-restricted-non-root", "is root", pod_patch(**ROOT)),
    fails("pod-restricted-non-root", "runAsNonRoot", container_patch(runAsNonRoot=False)),
    fails("pod-restricted-escalation", "is not false", container_patch(allowPrivilegeEscalation=True)),
    fails("pod-restricted-capabilities", "add[0]", container_patch(capabilities={"add": ["CHOWN"]})),
    fails("pod-restricted-capabilities", "lacks ALL", container_patch(capabilities={"drop": ["KILL"]})),
    fails("pod-read-only-root", "is off", container_patch(readOnlyRootFilesystem=False)),
    *(
        passes(f"pod-{name}", container_patch(runAsUser=1000))
        for name in (
            *("restricted-non-root", "restricted-escalation", "restricted-capabilities"),
            *("restricted-confinement", "read-only-root", "resources", "service-account", "image-pinned"),
        )
    ),
    fails("rbac-no-wildcards", "verbs", rbac_patch("Role", "a", **rules(["pods"], ["*"]))),
    fails(
        "rbac-no-secret-reading", "all Secrets", rbac_patch("ClusterRole", "a", **rules(["secrets"], ["get"]))
    ),
    fails("rbac-no-escalation", "more rights", rbac_patch("ClusterRole", "a", **rules(["users"], ["*"]))),
    fails(
        "rbac-no-cluster-admin", "roleRef.name", rbac_patch("RoleBinding", "a", roleRef=ADMIN, subjects=TEAM)
    ),
    fails(
        "rbac-no-cluster-admin",
        "metadata.name",
        rbac_patch("ClusterRoleBinding", "cluster-admin", subjects=TEAM),
    ),
    passes("rbac-no-cluster-admin", rbac_patch("ClusterRoleBinding", "cluster-admin", roleRef=ADMIN)),
    fails(
        "rbac-named-subjects",
        "subjects[0]",
        rbac_patch("RoleBinding", "a", subjects=[{"name": "system:anonymous"}]),
    ),
    fails("rbac-no-takeover", "run pods", rbac_patch("ClusterRole", "reader", **rules(["pods"], ["create"]))),
    fails(
        "rbac-no-takeover",
        "every user",
        rbac_patch("ClusterRole", "system:discovery", **rules(["pods"], ["create"])),
    ),
    fails(
        "rbac-no-takeover", "amounts to admin", rbac_patch("ClusterRoleBinding", "system:node", subjects=TEAM)
    ),
    fails(
        "rbac-no-takeover",
        "amounts to admin",
        rbac_patch("ClusterRole", "edit"),
        binding={"roleRef.name": "edit"},
    ),
    warns(
        "rbac-no-takeover", "outside this stack", rbac_patch("RoleBinding", "a", "kube-system", subjects=TEAM)
    ),
    passes("rbac-no-takeover", rbac_patch("RoleBinding", "a", subjects=TEAM)),
    passes("rbac-no-takeover", rbac_patch("ClusterRoleBinding", "binding", subjects=TEAM)),
    passes("rbac-no-takeover", rbac_patch("ClusterRoleBinding", "system:node")),
    *(
        fails("rbac-no-escalation", "more rights", reader=rules([resource], ["*"], [group]))
        for resource, group in (("roles", GROUP), ("*", GROUP), ("serviceaccounts", ""), ("groups", "*"))
    ),
    passes("rbac-no-escalation", reader=rules(["pods", "configmaps"], ["*"])),
    passes("rbac-no-escalation", reader=rules(["roles", "users"], ["*"], ["iam.example.com"])),
    passes("rbac-no-escalation", reader=rules(["roles"], ["*"], [GROUP], resourceNames=["team"])),
    fails(
        "namespace-not-privileged",
        "any pod",
        k8s("core/v1:NamespacePatch", "a").edited({ENFORCE: "privileged"}),
    ),
    passes("namespace-not-privileged", k8s("core/v1:NamespacePatch", "a")),
    passes("namespace-pod-security", k8s("core/v1:NamespacePatch", "a")),
    fails("load-balancer-not-open", RANGES, service_patch(type="LoadBalancer")),
    fails("load-balancer-not-open", RANGES, service_patch(FACING, **OPEN)),
    warns("load-balancer-not-open", "not in this patch", service_patch(FACING)),
    warns("load-balancer-not-open", "unless the Service is internal", service_patch(**OPEN)),
    passes("load-balancer-not-open", service_patch({"scheme": "internal"}, type="LoadBalancer", **OPEN)),
    passes("load-balancer-not-open", service_patch(FACING, loadBalancerSourceRanges=["203.0.113.0/24"])),
    passes("load-balancer-not-open", service_patch(type="ClusterIP")),
    passes("load-balancer-not-open", service_patch(ports=[{"port": 80}])),
    fails(
        "load-balancer-ranges-hold", "no security group", service_patch(FACING | {"disable-nlb-sg": "true"})
    ),
    fails(
        "load-balancer-tls", "TLS 1.0", service_patch({"ssl-negotiation-policy": "ELBSecurityPolicy-2016-08"})
    ),
    passes("load-balancer-tls", service_patch({"ssl-cert": CERTIFICATE, "ssl-ports": "https"})),
    fails(
        "temporal-internal-not-exposed",
        "administrator",
        service_patch(type="NodePort", ports=[{"port": 7236}]),
    ),
    fails("access-no-masters", "mapRoles[0].groups[1]", aws_auth(MASTERS)),
    fails("access-no-masters", "mapUsers[0]", aws_auth('[{"Groups": ["system:masters"]}]', "mapUsers")),
    fails("access-no-masters", "system:masters", aws_auth(MASTERS, token="ConfigMapPatch")),
    fails("access-no-masters", "system:masters", **{"aws-auth": {"data.mapRoles": MASTERS}}),
    fails("access-no-masters", "not a YAML list", aws_auth("- username: {{SessionName}}\n groups: [a]")),
    *(passes("access-no-masters", aws_auth(text)) for text in ("", "[]", "null", "  # None yet.\n")),
    passes("access-no-masters", aws_auth(MASTERS, namespace="backups")),
    passes(
        "access-no-masters", aws_auth("- username: system:node:{{EC2PrivateDNSName}}\n  # system:masters")
    ),
    fails("ingress-tls", "HTTP open", public()),
    fails("ingress-tls", "HTTP open", public(of=None, certificate_arn=CERTIFICATE, listen_ports=BOTH)),
    fails("ingress-tls", "HTTP open", site=OLD_REDIRECT),
    fails("ingress-tls", "HTTP open", ingress(of="edge", scheme="internal"), *ingress_class(**FACING)),
    fails("ingress-tls", "HTTP open", ingress(of=Link("edge")), *ingress_class(**FACING)),
    warns("ingress-tls", "unless", public(of="nginx")),
    warns("ingress-tls", "unless", public(token="IngressPatch")),
    warns("ingress-tls", "unless", public(**{"group.name": "shop"})),
    passes("ingress-tls", ingress()),
    passes("ingress-tls", public(listen_ports='[{"HTTPS": 443}]')),
    passes("ingress-tls", public(certificate_arn=Link("certificate"))),
    passes("ingress-tls", public(listen_ports=BOTH, ssl_redirect="443")),
    passes(
        "ingress-tls",
        site=OLD_REDIRECT | {"spec.rules": [{"http": {"paths": [{"backend": {"service": {"name": "up"}}}]}}]},
    ),
    passes(
        "ingress-tls",
        public(**{"group.name": "shop"}),
        ingress("other", listen_ports=BOTH, ssl_redirect="443", **{"group.name": "shop"}),
    ),
    passes("ingress-tls", public(of="edge"), *ingress_class(scheme="internal")),
    passes("ingress-tls", public(of="edge"), *ingress_class("k8s.io/ingress-nginx")),
    passes(
        "ingress-tls",
        public(of="edge"),
        *ingress_class("eks.amazonaws.com/alb", "eks.amazonaws.com/v1", certificateARNs=[CERTIFICATE]),
    ),
    fails("ingress-web-acl", "is ignored", controller(False), ingress(wafv2_acl_arn=Link("certificate"))),
    fails(
        "ingress-web-acl",
        "is ignored",
        controller(False),
        ingress(of="edge"),
        *ingress_class(wafv2AclName="a"),
    ),
    passes("ingress-web-acl", controller(True), ingress(wafv2_acl_name="a")),
    passes("ingress-web-acl", controller(False), ingress(wafv2_acl_arn="none")),
    passes("ingress-web-acl", ingress(wafv2_acl_name="a")),
    fails("node-imdsv2", "IMDSv1", node_class={"spec.metadataOptions.httpTokens": "optional"}),
    fails("node-imdsv2", "node's role", node_class={"spec.metadataOptions.httpPutResponseHopLimit": 2}),
    passes("node-imdsv2", node_class={"spec.metadataOptions.httpProtocolIPv6": "enabled"}),
    fails(
        "node-no-public-address",
        "associatePublicIPAddress",
        node_class={"spec.associatePublicIPAddress": True},
    ),
    fails(
        "node-disk-encrypted", "encrypted", node_class={"spec.blockDeviceMappings": [{"ebs": {"iops": 1}}]}
    ),
    passes("node-disk-encrypted", node_class={"spec.blockDeviceMappings": [{"ebs": {"snapshotID": "a"}}]}),
    fails("node-user-data", "credential", node_class={"spec.userData": "password=abc"}),
    fails("volume-no-host-path", "hostPath", volume={"spec.hostPath.path": "/data"}),
    *(
        fails("volume-no-host-path", "node's own", volume={"spec.local.path": path})
        for path in ("/", "/etc/", "/mnt/../var/lib/kubelet/pods")
    ),
    *(
        passes("volume-no-host-path", volume={"spec.local.path": path})
        for path in ("/mnt/disks/ssd1", "/dev/nvme1n1", "/var/lib/data", "/etcd")
    ),
    fails("temporal-database-tls", "default.cassandra.tls", old_temporal()),
    fails("temporal-database-tls", "default.sql.tls", old_temporal(default={"driver": "sql"})),
    fails("temporal-database-tls", "default.sql.tls", old_temporal(None, default={"driver": "sql"})),
    fails("temporal-database-tls", "visibility.sql.tls", old_temporal(visibility={"driver": "sql"})),
    fails(
        "temporal-database-tls", "additionalStores.a", old_temporal(additionalStores={"a": {"sql": {"a": 1}}})
    ),
    passes(
        "temporal-database-tls",
        old_temporal(default={"driver": "sql", "sql": VERIFIED, "cassandra": {"user": "unused"}}),
    ),
    fails(
        "temporal-internal-not-exposed",
        "internalFrontend.service.type",
        old_temporal(),
        temporal={"values.server.internalFrontend": {"enabled": True, "service": {"type": "LoadBalancer"}}},
    ),
    passes("chart-pod-security", chart={"values.agent": {"enabled": False, "hostNetwork": True, **ROOT}}),
    passes("chart-images-pinned", chart={"values.agent": {"enabled": False, "image": {"tag": "latest"}}}),
    passes("chart-pod-security", consul={CNI: ROOT}),
    fails(
        "chart-pod-security",
        "runAsUser",
        consul={
            f"{CNI}.enabled": True,
            f"{CNI}.securityContext.runAsUser": 0,
            "values.connectInject.enabled": True,
        },
    ),
    fails(
        "chart-pod-security",
        "runAsUser",
        chart={"values.agent.enabled": "false", "values.agent.runAsUser": 0},
    ),
    # This block has no switch, so the chart ignores the key.
    fails(
        "chart-pod-security",
        "runAsUser",
        keda={"values.podSecurityContext": {"enabled": False, "runAsUser": 0}},
    ),
    passes(
        "chart-not-exposed",
        consul={
            "values.connectInject": {"apiGateway": {"managedGatewayClass": {"serviceType": "LoadBalancer"}}}
        },
    ),
    fails(NULL, "spec.size is null", k8s(WIDGET, "a", spec={"size": None, "name": "", "on": False})),
    fails(NULL, "spec.parts[1].size is null", k8s(WIDGET, "a", spec={"parts": [UNKNOWN, {"size": None}]})),
    fails(NULL, "spec.values[0] is null", k8s(WIDGET, "a", spec={"values": [None]})),
    fails(
        NULL, "spec.rules is null", k8s("gateway.networking.k8s.io/v1:HTTPRoute", "a", spec={"rules": None})
    ),
    passes(NULL, k8s(WIDGET, "a", spec={"size": 0, "parts": [], "more": {}}, metadata={"labels": None})),
    passes(NULL, k8s(f"{WIDGET}Patch", "a", spec={"size": None})),
    passes(NULL, k8s("networking.k8s.io/v1:NetworkPolicy", "a", spec={"egress": None})),
    passes(
        NULL, k8s("helm.toolkit.fluxcd.io/v2:HelmRelease", "a", spec={"values": {"probe": {"exec": None}}})
    ),
    passes(
        NULL,
        keda={
            "values.extraObjects": [{"apiVersion": "acme.io/v1", "kind": "Widget", "spec": {"size": None}}]
        },
    ),
]
