"""Consul's servers, their certificate's renewal, their backup, and the UI's Services."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.namespaces import ENFORCE
from eks_platform_core.status_checks import as_output

from ..base.aws.account import Account
from ..base.aws.bucket import PrivateBucket
from ..base.helm.release import helm_release
from ..base.kubernetes.objects import data_namespace
from ..base.problems import NOT_SHOWN, Problem, Refusal
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..load_balancer.hostnames import address_of, alias_records, issued_certificate
from ..load_balancer.service import READINESS_GATE
from ..versions import CONSUL_CHART
from .backup import create_backup
from .credentials import generated_gossip_key, generated_token
from .names import BACKUP_CHILD, BOOTSTRAP_TOKEN, GOSSIP_KEY, NAMESPACE, PRIORITY_CLASS, UI_CHILD
from .network import network_policies
from .renewal import create_renewal
from .renewal_job import is_renewed
from .services import load_balancer_service, tailnet_service
from .settings import ConsulSettings
from .status_checks import checks
from .ui_settings import UiSettings
from .values import chart_values

# The servers restart in turn, and a load balancer can take five minutes to call one ready.
_SECONDS_PER_SERVER = 360
# This is above any pod with no class, and far below the system classes.
_PRIORITY = 1_000_000


class Consul(KubernetesComponent):
    """One Consul datacenter in the namespace `consul`.

    `subnet_ids` are for the load balancer; with none, its controller finds subnets by their tags.
    `storage`, `load_balancer_controller` and `tailscale` are dependencies of the parts that use them.
    A backup needs `account` and `cluster_name`, and waits for `cluster`.
    """

    def __init__(
        self,
        name: str,
        settings: ConsulSettings,
        *,
        storage_class: str,
        subnet_ids: Sequence[pulumi.Input[str]] = (),
        gossip_key: pulumi.Input[str] | None = None,
        bootstrap_token: pulumi.Input[str] | None = None,
        deletion_protection: bool = True,
        storage: Sequence[pulumi.Resource] = (),
        load_balancer_controller: Sequence[pulumi.Resource] = (),
        tailscale: Sequence[pulumi.Resource] = (),
        account: Account | None = None,
        cluster_name: pulumi.Input[str] | None = None,
        cluster: Sequence[pulumi.Resource] = (),
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        if problems := [problem.under("placement") for problem in settings.placement.unresolved()]:
            raise Refusal(problems)
        if settings.backup and (account is None or cluster_name is None):
            raise Refusal([Problem("backup", NOT_SHOWN, "needs an AWS role. Pass account and cluster_name.")])
        super().__init__("eks-platform:consul:Consul", name, target, opts)
        labels = {ENFORCE: settings.pod_security, **(READINESS_GATE if settings.has_load_balancer else {})}
        # Deleting the namespace deletes the claims, and only a live volume driver then deletes the disks.
        namespace = data_namespace(name, NAMESPACE, labels, deletion_protection, self.child(*storage))

        key_name, token_name = f"{name}-{GOSSIP_KEY.child}", f"{name}-{BOOTSTRAP_TOKEN.child}"
        if gossip_key is None:
            gossip_key = generated_gossip_key(key_name, self)
        if bootstrap_token is None:
            bootstrap_token = generated_token(token_name, self)
        # These are unprotected so that they can be rotated. They outlive the protected release.
        secrets = [
            _secret(key_name, GOSSIP_KEY.reference, gossip_key, self.child(namespace)),
            _secret(token_name, BOOTSTRAP_TOKEN.reference, bootstrap_token, self.child(namespace)),
        ]
        # A server can run only in the zone of its volume, which other pods may have filled.
        priority = k8s.scheduling.v1.PriorityClass(
            name, metadata={"name": PRIORITY_CLASS}, value=_PRIORITY, opts=self.child()
        )
        values = chart_values(settings, storage_class=storage_class, keep_volumes=deletion_protection)
        policies = [
            k8s.networking.v1.NetworkPolicy(
                f"{name}-{key}",
                metadata={"name": f"eks-platform-{key}", "namespace": NAMESPACE},
                spec=spec,
                opts=self.child(namespace),
            )
            for key, spec in network_policies(values).items()
        ]
        if is_renewed(values):
            # It does not wait for the release, whose restart of the servers stalls on an expired certificate.
            create_renewal(f"{name}-renewal", self, values, settings.placement, secrets)
        self.release = helm_release(
            name,
            CONSUL_CHART,
            namespace=NAMESPACE,
            values=values,
            # The ACL set-up is an ordinary Job, and nothing may expose Consul before it has finished.
            wait_for_jobs=True,
            extra_seconds=_SECONDS_PER_SERVER * settings.servers,
            opts=self.child(*secrets, *policies, priority, protect=deletion_protection or None),
        )

        self.snapshots: PrivateBucket | None = None
        if settings.backup and account and cluster_name is not None:
            self.snapshots = create_backup(
                f"{name}-{BACKUP_CHILD}",
                self,
                settings.backup,
                placement=settings.placement,
                values=values,
                region=account.region,
                cluster_name=cluster_name,
                cluster=cluster,
                namespace=namespace,
                release=self.release,
                protect=deletion_protection,
            )
        self.backup_bucket = self.snapshots.name if self.snapshots else None

        self.load_balancer_hostname: pulumi.Output[str] | None = None
        if settings.ui and settings.ui.has_load_balancer:
            self.load_balancer_hostname = self._load_balancer(
                f"{name}-{UI_CHILD}", settings.ui, subnet_ids, load_balancer_controller
            )
        if settings.ui and settings.ui.tailnet:
            k8s.core.v1.Service(
                f"{name}-tailnet",
                **tailnet_service(settings.ui.tailnet),
                opts=self.child(self.release, *tailscale),
            )
        for_status = as_output(checks(settings.backup, self.backup_bucket))
        self.register_outputs({"loadBalancerHostname": self.load_balancer_hostname, **for_status})

    def _load_balancer(
        self,
        name: str,
        ui: UiSettings,
        subnet_ids: Sequence[pulumi.Input[str]],
        controller: Sequence[pulumi.Resource],
    ) -> pulumi.Output[str]:
        hostname, zone_id = ui.hostname or "", ui.hosted_zone_id or ""
        certificate_arn = ui.certificate_arn or issued_certificate(
            name, self, hostnames={hostname: f"{name}-validation"}, zone_id=zone_id, tags=ui.tags
        )
        subnets = pulumi.Output.all(*subnet_ids).apply(",".join) if subnet_ids else None
        service = k8s.core.v1.Service(
            name,
            **load_balancer_service(ui, certificate_arn, subnets),
            # Only the controller can delete the load balancer, so it must outlive the Service.
            opts=self.child(self.release, *controller),
        )
        address = address_of(service.status)
        if hostname:
            alias_records({hostname: name}, self, zone_id=zone_id, load_balancer=address, type_="network")
        return address


def _secret(
    name: str, reference: Mapping[str, str], value: pulumi.Input[str], opts: pulumi.ResourceOptions
) -> k8s.core.v1.Secret:
    return k8s.core.v1.Secret(
        name,
        metadata={"name": reference["secretName"], "namespace": NAMESPACE},
        string_data={reference["secretKey"]: pulumi.Output.secret(value).apply(str.strip)},
        opts=opts,
    )
