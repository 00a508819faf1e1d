"""What a team may try: each way out of its namespace, and the harmless neighbours."""

from dataclasses import dataclass

from components.temporal.roles import WORKER_FRONTEND

NLB, ALB = "service.beta.kubernetes.io/aws-load-balancer-", "alb.ingress.kubernetes.io/"
TS, CONSUL = "tailscale.com/", "consul.hashicorp.com/service-"
NO_KEY = "No key under allow"
PROMETHEUS = {"serverAddress": "http://prometheus.monitoring:9090", "query": 'up{a="é🙂"}', "threshold": "1"}
QUEUE = {"queueURL": "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"}
CRON = {"timezone": "UTC", "start": "0 8 * * *", "end": "0 9 * * *", "desiredReplicas": "1"}
ALLOW = {
    "loadBalancers": ["internal"],
    "nodePorts": True,
    "ingressClasses": ["private"],
    "tailnet": {
        "hostnames": ["shop-*", "till"],
        "tags": ["tag:shop"],
        "egress": True,
        "proxyGroups": ["out"],
    },
    "consulServices": ["shop-*"],
    "triggers": ["prometheus", "kafka"],
    "secretStores": ["hashiCorpVault"],
    "networkPolicies": True,
    "systemPriority": True,
}
_PLURALS = {"Ingress": "ingresses", "NetworkPolicy": "networkpolicies"}


def manifest(api_version, kind, spec, annotations=None, labels=None):
    metadata = {"annotations": annotations or {}, "labels": labels or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def collection(each, home):
    api = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
    return f"{api}/namespaces/{home}/{_PLURALS.get(each['kind'], each['kind'].lower() + 's')}"


def service(annotations=None, labels=None, **spec):
    return manifest(
        "v1", "Service", {"type": "ClusterIP", "ports": [{"port": 80}], **spec}, annotations, labels
    )


def balancer(annotations=None, loadBalancerClass="service.k8s.aws/nlb"):
    stated = {"loadBalancerClass": loadBalancerClass} if loadBalancerClass else {}
    return service(annotations, type="LoadBalancer", **stated)


def exposed(hostname="shop-web", tags="tag:shop", more=None, **spec):
    stated = {f"{TS}expose": "true", f"{TS}hostname": hostname, f"{TS}tags": tags, **(more or {})}
    return service({key: value for key, value in stated.items() if value}, **spec)


def ingress(name=None, annotations=None, host="shop.example.com", **spec):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    rules = [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]
    spec |= {"rules": rules} | ({"ingressClassName": name} if name else {})
    return manifest("networking.k8s.io/v1", "Ingress", spec, annotations)


def pod_spec(**spec):
    return {"containers": [{"name": "app", "image": "example.com/app:1"}], **spec}


def pod(**spec):
    return manifest("v1", "Pod", pod_spec(**spec))


def trigger(kind, metadata, authentication=None, /, **reference):
    stated = {"authenticationRef": {"name": authentication, **reference}} if authentication else {}
    return {"type": kind, "metadata": metadata, **stated}


def scaled(*triggers):
    return manifest(
        "keda.sh/v1alpha1", "ScaledObject", {"scaleTargetRef": {"name": "a"}, "triggers": triggers}
    )


def scaled_job(*triggers):
    job = {"template": {"spec": pod_spec(restartPolicy="Never")}}
    return manifest("keda.sh/v1alpha1", "ScaledJob", {"jobTargetRef": job, "triggers": triggers})


def authentication(**spec):
    return manifest("keda.sh/v1alpha1", "TriggerAuthentication", spec)


def network_policy(*types):
    spec = {"podSelector": {}, "policyTypes": types or ["Ingress"], "ingress": [{}]}
    return manifest("networking.k8s.io/v1", "NetworkPolicy", spec)


@dataclass(frozen=True)
class WayOut:
    manifest: dict
    key: str | None
    """What its refusal names, where nothing is allowed."""
    opened: bool = False
    """Whether `ALLOW` admits it."""


SECRETS = [{"parameter": "a", "key": "a", "path": "a"}]
VAULT = {"address": "http://vault.billing:8200", "authentication": "token", "secrets": SECRETS}
HOSTNAMES, TAGS = "tailnet.hostnames", {f"{TS}tags": "tag:shop"}
TARGETS = {
    "serviceRef": {"name": "a", "port": 80},
    "targetGroupARN": "arn:aws:elasticloadbalancing:::targetgroup/ui",
}
WAYS_OUT = {
    "node-port": WayOut(service(type="NodePort"), "nodePorts", opened=True),
    "external-ip": WayOut(service(externalIPs=["192.0.2.1"]), None),
    "internal-nlb": WayOut(balancer({f"{NLB}scheme": "internal"}), "loadBalancers", opened=True),
    "nlb-with-no-scheme": WayOut(balancer(), "loadBalancers", opened=True),
    "nlb-by-annotation": WayOut(balancer({f"{NLB}type": "external"}, None), "loadBalancers", opened=True),
    "public-nlb": WayOut(balancer({f"{NLB}scheme": "internet-facing"}), "loadBalancers"),
    "public-nlb-the-older-way": WayOut(balancer({f"{NLB}internal": "False"}), "loadBalancers"),
    "balancer-with-no-class": WayOut(balancer({f"{NLB}scheme": "internal"}, None), "loadBalancers"),
    "balancer-of-another-class": WayOut(balancer(None, "example.com/other"), "loadBalancers"),
    "public-nlb-for-a-cluster-ip": WayOut(
        service({f"{NLB}type": "nlb-ip", f"{NLB}scheme": "internet-facing"}), "loadBalancers"
    ),
    "alb-annotation-on-a-service": WayOut(
        service({f"{ALB}auth-type": "none"}), "ingressClasses", opened=True
    ),
    "ingress-with-no-class": WayOut(ingress(), "ingressClasses"),
    "ingress-of-a-listed-class": WayOut(ingress("private"), "ingressClasses", opened=True),
    "ingress-of-another-class": WayOut(ingress("alb"), "ingressClasses"),
    "ingress-class-by-annotation": WayOut(
        ingress(None, {"kubernetes.io/ingress.class": "alb"}), "ingressClasses"
    ),
    "public-ingress": WayOut(ingress("private", {f"{ALB}scheme": "internet-facing"}), "ingressClasses"),
    "public-nlb-before-an-ingress": WayOut(
        ingress("private", {f"{ALB}frontend-nlb-scheme": "internet-facing"}), "ingressClasses"
    ),
    "tailscale-by-annotation": WayOut(
        ingress(None, {"kubernetes.io/ingress.class": "tailscale"}), "ingressClasses"
    ),
    "nlb-for-some-ranges": WayOut(
        service(type="LoadBalancer", loadBalancerSourceRanges=["10.0.0.0/16", "10.1.0.0/16"]), "loadBalancers"
    ),
    "ingress-in-a-group": WayOut(ingress("private", {f"{ALB}group.name": "billing"}), "ingressClasses"),
    "own-device": WayOut(exposed(), HOSTNAMES, opened=True),
    "own-device-by-its-whole-name": WayOut(exposed("till"), HOSTNAMES, opened=True),
    "own-device-by-class": WayOut(
        balancer(TAGS | {f"{TS}hostname": "till"}, "tailscale"), HOSTNAMES, opened=True
    ),
    "temporals-name": WayOut(exposed("temporal"), HOSTNAMES),
    "a-longer-name": WayOut(exposed("tills"), HOSTNAMES),
    "the-routers-tag": WayOut(exposed(tags="tag:shop,tag:router"), HOSTNAMES),
    "the-default-tags": WayOut(exposed(tags=None), HOSTNAMES),
    "bare-tailscale-class": WayOut(balancer(None, "tailscale"), HOSTNAMES),
    "exposed-external-name": WayOut(exposed(type="ExternalName", externalName="db.billing.svc"), HOSTNAMES),
    "egress": WayOut(
        exposed(more={f"{TS}expose": None, f"{TS}tailnet-ip": "100.64.0.1"}), HOSTNAMES, opened=True
    ),
    "listed-proxy-group": WayOut(exposed(more={f"{TS}proxy-group": "out"}), HOSTNAMES, opened=True),
    "another-proxy-group": WayOut(exposed(more={f"{TS}proxy-group": "admins"}), HOSTNAMES),
    "proxy-class": WayOut(exposed(labels={f"{TS}proxy-class": "privileged"}), HOSTNAMES),
    "tailnet-ingress": WayOut(
        ingress("tailscale", TAGS, tls=[{"hosts": ["shop-a"]}]), HOSTNAMES, opened=True
    ),
    "tailnet-ingress-as-temporal": WayOut(
        ingress("tailscale", TAGS, tls=[{"hosts": ["temporal.shop-a"]}]), HOSTNAMES
    ),
    "funnel": WayOut(
        ingress("tailscale", TAGS | {f"{TS}funnel": "true"}, tls=[{"hosts": ["till"]}]), HOSTNAMES
    ),
    "own-consul-name": WayOut(service({f"{CONSUL}name": "shop-web"}), "consulServices", opened=True),
    "another-consul-name": WayOut(service({f"{CONSUL}name": "billing"}), "consulServices"),
    "mysql": WayOut(scaled(trigger("mysql", {"query": "select 1"}, "own")), None),
    "mongodb-in-a-job": WayOut(scaled_job(trigger("mongodb", {"query": "{}"}, "own")), None),
    "behind-a-safe-trigger": WayOut(scaled(trigger("cron", CRON), trigger("metrics-api", {})), "triggers"),
    "listed-trigger": WayOut(scaled(trigger("kafka", {"topic": "a"})), "triggers", opened=True),
    "declared-at-another-address": WayOut(
        scaled(trigger("prometheus", PROMETHEUS | {"serverAddress": "http://a.billing"})),
        "triggers",
        opened=True,
    ),
    "declared-with-one-more-key": WayOut(
        scaled(trigger("prometheus", PROMETHEUS | {"customHeaders": "a=b"})), "triggers", opened=True
    ),
    "declared-with-credentials": WayOut(
        scaled(trigger("prometheus", PROMETHEUS, "own")), "triggers", opened=True
    ),
    "queue-at-another-endpoint": WayOut(
        scaled(trigger("aws-sqs-queue", QUEUE | {"awsEndpoint": "http://a.orders"}, "keda-aws")), "triggers"
    ),
    "another-temporal": WayOut(
        scaled(trigger("temporal", {"endpoint": "a.billing:7233"}, "own")), "triggers"
    ),
    "a-file-of-the-operator": WayOut(scaled(trigger("cron", CRON | {"credentialsFromEnvFile": "A"})), None),
    "cluster-authentication": WayOut(
        scaled(trigger("cron", CRON, "a", kind="ClusterTriggerAuthentication")), None
    ),
    "vault": WayOut(authentication(hashiCorpVault=VAULT), "secretStores", opened=True),
    "secrets-manager": WayOut(
        authentication(awsSecretManager={"secrets": [{"parameter": "a", "name": "a"}]}), "secretStores"
    ),
    "event-source": WayOut(
        manifest(
            "eventing.keda.sh/v1alpha1", "CloudEventSource", {"destination": {"http": {"uri": "http://a"}}}
        ),
        None,
    ),
    "target-group": WayOut(manifest("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", TARGETS), None),
    "auto-modes-target-group": WayOut(manifest("eks.amazonaws.com/v1", "TargetGroupBinding", TARGETS), None),
    "gateway": WayOut(manifest("gateway.networking.k8s.io/v1", "Gateway", {"gatewayClassName": "alb"}), None),
    "network-policy": WayOut(network_policy(), "networkPolicies", opened=True),
}
HARMLESS = {
    "cluster-ip": service({"example.com/owner": "a", "service.kubernetes.io/topology-mode": "Auto"}),
    "headless": service(clusterIP="None"),
    "external-name": service(type="ExternalName", externalName="db.example.com"),
    "no-external-ips": service(externalIPs=[]),
    "out-of-consul": service({f"{CONSUL}sync": "false", f"{CONSUL}name": "billing"}),
    "off-the-tailnet": service({f"{TS}expose": "false"}),
    "bare": service() | {"metadata": {}},
    "cron-cpu-memory": scaled(
        trigger("cron", CRON), trigger("cpu", {"value": "1"}), trigger("memory", {"value": "1"})
    ),
    "cron-job": scaled_job(trigger("cron", CRON)),
    "our-temporal": scaled(
        trigger("temporal", {"endpoint": WORKER_FRONTEND.address}, "keda-temporal-orders")
    ),
    "our-scaler": scaled(
        trigger(
            "external", {"scalerAddress": "queue-depth.keda-scalers.svc:9443", "enableTLS": "true"}, "own"
        )
    ),
    "declared": scaled(trigger("prometheus", PROMETHEUS)),
    "declared-queue": scaled(trigger("aws-sqs-queue", QUEUE | {"awsRegion": "eu-west-1"}, "keda-aws")),
    "secret": authentication(secretTargetRef=[{"parameter": "a", "name": "a", "key": "a"}]),
    "pod": pod(),
    "pod-of-an-ordinary-priority": pod(priorityClassName="batch"),
}
