"""Consul as a part of the platform."""

from collections.abc import Iterator

from eks_platform_core.keys import at

from ..base.checks.context import CheckContext
from ..base.problems import Problem, first_run_problem
from ..base.system.install import Heartbeat, InstallContext, Installed, Installer
from ..load_balancer.lookups import certificate_problems
from ..load_balancer.service import PREFIX
from ..tailscale.component import Tailscale
from .calls import leader_call, pod_template
from .component import Consul
from .lookups import preflight
from .names import BOOTSTRAP_TOKEN, CA_SECRET, GOSSIP_KEY, NAMESPACE, SERVER_HOST
from .probes import create_probes
from .settings import ConsulSettings
from .values import chart_values


def install(settings: ConsulSettings, context: InstallContext) -> Installed:
    ui = settings.ui
    public = ui is not None and ui.scheme == "internet-facing"
    tailscale = context.find(Tailscale)
    consul = Consul(
        "consul",
        settings,
        storage_class=context.storage_class,
        subnet_ids=context.public_subnet_ids if public else context.private_subnet_ids,
        gossip_key=context.secrets.get(GOSSIP_KEY.config_key),
        bootstrap_token=context.secrets.get(BOOTSTRAP_TOKEN.config_key),
        deletion_protection=context.deletion_protection,
        storage=context.storage,
        load_balancer_controller=context.load_balancer_controller,
        tailscale=tailscale.ready if tailscale else (),
        account=context.account,
        cluster_name=context.cluster_name,
        cluster=[context.cluster],
        target=context.target,
    )
    values = chart_values(
        settings, storage_class=context.storage_class, keep_volumes=context.deletion_protection
    )
    target = context.target.after(consul.release)
    create_probes(values, settings.placement, target)
    pod = pod_template("consul-heartbeat", values, settings.placement, [leader_call(values, "call")])
    heartbeat = Heartbeat(NAMESPACE, pod, "Consul has no leader, or does not answer.", target)
    outputs = {
        "datacenter": settings.datacenter,
        "address": f"https://{SERVER_HOST}:8501",
        "caCommand": _read_command(CA_SECRET, r"tls\.crt"),
        "tokenCommand": _read_command(BOOTSTRAP_TOKEN.secret_name, BOOTSTRAP_TOKEN.secret_key),
        "backupBucket": consul.backup_bucket,
        "loadBalancerHostname": consul.load_balancer_hostname,
        "uiUrl": f"https://{ui.hostname}" if ui and ui.hostname else None,
        "tailnetUrl": f"https://{ui.tailnet.hostname}" if ui and ui.tailnet else None,
    }
    return Installed(consul, {key: value for key, value in outputs.items() if value is not None}, heartbeat)


def _read_command(name: str, key: str) -> str:
    return f"kubectl -n {NAMESPACE} get secret {name} -o jsonpath='{{.data.{key}}}' | base64 -d"


def lookups(settings: ConsulSettings, context: CheckContext) -> Iterator[Problem]:
    yield from preflight(settings, context.secrets)
    if settings.ui and settings.ui.subnet_ids and not context.vpc_exists:
        message = "cannot be in the VPC that this run makes. Remove them, or set network.vpcId."
        yield first_run_problem("ui.subnetIds", settings.ui.subnet_ids, message)
    services = context.deployed.of("consul").all("Service").values()
    in_use = [(at(service, "metadata.annotations") or {}).get(f"{PREFIX}ssl-cert") for service in services]
    arn = settings.ui.certificate_arn if settings.ui else None
    if arn and arn not in in_use:
        yield from (problem.under("ui") for problem in certificate_problems(arn, context.account.region))


INSTALLER = Installer(install, lookups)
