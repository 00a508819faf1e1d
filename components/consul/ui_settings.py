"""The `consul.ui` section."""

from collections.abc import Collection, Iterator
from typing import Annotated, Literal

from pydantic import Field

from ..base.aws.limits import security_group_rules
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import AnnotationKey, Hostname, Text, matching, too_wide
from ..base.settings.impact import HARMLESS, Disruption, InState, Restart, Security
from ..base.settings.model import Settings, rule
from ..base.system.section import SectionContext
from ..load_balancer.attributes import attribute_errors
from ..load_balancer.listeners import (
    LONGEST_CERTIFICATE_NAME,
    TLS_POLICY,
    CertificateArn,
    HostedZoneId,
    SourceRanges,
    default_range_problems,
    elsewhere,
    public_range_problems,
    ranges_or_private,
)
from ..load_balancer.service import PREFIX
from ..network.settings import SubnetId
from ..tailscale.exposure import LEAVES_TAILNET, TailnetExposure
from .annotations import refusal
from .names import UI_CHILD
from .routes import ROUTES, Route

# AWS allows 50 tags, and the controller sets three.
MAX_TAGS = 47

# Tags and attributes travel in one annotation as key=value,key=value.
TagKey = Annotated[
    Text,
    matching(
        r"(?!(?i:aws:)|[\w.]+\.k8s\.aws[./])[\w .:/+@-]{1,128}",
        "is not a tag key of your own. Use up to 128 letters, digits, spaces and _.:/+@-, and no prefix "
        "that AWS or the controller keeps (aws:, *.k8s.aws/).",
    ),
]
PairValue = Annotated[
    Text,
    matching(
        r"[\w .:/=+@-]{0,256}", "is not a value that AWS takes. Use letters, digits, spaces and _.:/=+@-."
    ),
]
AttributeName = Annotated[
    Text, matching(r"\w+(\.\w+)+", "is not a load balancer attribute. Write it like access_logs.s3.enabled.")
]
# These are listed, because some names with TLS13 in them also allow TLS 1.0 and 1.1.
TlsPolicy = Literal[
    "ELBSecurityPolicy-TLS13-1-2-Res-2021-06",
    "ELBSecurityPolicy-TLS13-1-2-2021-06",
    "ELBSecurityPolicy-TLS13-1-2-Res-PQ-2025-09",
    "ELBSecurityPolicy-TLS13-1-2-FIPS-PQ-2025-09",
    "ELBSecurityPolicy-TLS13-1-3-2021-06",
    "ELBSecurityPolicy-TLS13-1-3-PQ-2025-09",
]


class UiSettings(Settings):
    """The UI and, on the same port, the whole HTTP API."""

    mode: Annotated[
        Literal["reencrypt", "stepdown"],
        Disruption(
            "restarts Consul's servers, and the UI is down until the load balancer registers its new targets"
        ),
    ] = "reencrypt"
    """How the load balancer forwards traffic to Consul. `reencrypt` uses TLS to port 8501. `stepdown` opens
    port 8500 and forwards in cleartext."""
    scheme: Annotated[
        Literal["internal", "internet-facing"],
        Disruption(
            "replaces the UI's load balancer, which gets a new DNS name",
            in_state=InState("consul", "Service", f"metadata.annotations.{PREFIX}scheme", UI_CHILD),
        ),
    ] = "internal"
    """The load balancer's scheme."""
    certificate_arn: Annotated[
        CertificateArn | None, Security("changes the TLS certificate that the load balancer presents")
    ] = None
    """An existing ACM certificate for the load balancer. If omitted, the stack creates one from `hostname`
    and `hostedZoneId`."""
    hostname: Annotated[
        Hostname | None,
        Disruption("replaces the certificate and the DNS record, and deletes the old ones", "removed"),
    ] = None
    """The host name for which the stack creates an ACM certificate and a DNS record. If omitted, neither is
    created."""
    hosted_zone_id: Annotated[
        HostedZoneId | None,
        Disruption("replaces the certificate and the DNS record, and deletes the old ones", "removed"),
    ] = None
    """The public Route 53 hosted zone that contains `hostname`. Required when `hostname` is set."""
    source_ranges: SourceRanges = ()
    """The CIDRs that may connect to the load balancer. Required if it is internet-facing. If omitted,
    10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12 and 192.168.0.0/16."""
    subnet_ids: Annotated[
        tuple[SubnetId, ...],
        Disruption("drops the connections through any subnet that is removed from the load balancer"),
    ] = ()
    """The load balancer's subnets, one in each zone that has nodes. If omitted, the network's private or
    public subnets, according to `scheme`."""
    tls_policy: Annotated[
        TlsPolicy, Security("changes the TLS versions and ciphers that clients can use")
    ] = TLS_POLICY
    """The listener's TLS versions and ciphers."""
    tags: Annotated[dict[TagKey, PairValue], Field(max_length=MAX_TAGS), HARMLESS] = Field(
        default_factory=dict
    )
    """AWS tags for the load balancer, the resources that the controller creates with it, and the certificate
    if the stack creates one."""
    attributes: Annotated[
        dict[AttributeName, PairValue],
        Disruption("may change which Consul servers receive the load balancer's connections"),
    ] = Field(default_factory=dict)
    """Load balancer attributes, such as access logs. If omitted, only cross-zone load balancing is
    enabled."""
    annotations: Annotated[dict[AnnotationKey, Text], HARMLESS] = Field(default_factory=dict)
    """More annotations for the load balancer's Service, such as those of external-dns."""
    tailnet: Annotated[
        TailnetExposure | None,
        LEAVES_TAILNET,
        Security("exposes the UI on the tailnet", "set"),
        Restart("restarts Consul's servers, one by one"),
    ] = None
    """Exposes the UI on the tailnet. If neither `certificateArn` nor `hostname` is set, the UI is only on the
    tailnet and has no load balancer. If omitted, the UI is not on the tailnet."""

    @property
    def has_load_balancer(self) -> bool:
        return bool(self.certificate_arn or self.hostname or self.hosted_zone_id)

    @property
    def unused_fields(self) -> Collection[str]:
        return () if self.has_load_balancer else type(self).model_fields.keys() - {"tailnet"}

    @property
    def route(self) -> Route:
        return ROUTES[self.mode]

    @property
    def allowed_ranges(self) -> list[str]:
        return ranges_or_private(self.source_ranges)

    def conflicts(self, context: SectionContext) -> Iterator[Problem]:
        yield from elsewhere("certificateArn", self.certificate_arn, "a certificate", context.account)
        if self.has_load_balancer and self.scheme == "internal" and not self.source_ranges:
            yield from default_range_problems(context.vpc_cidrs)

    @rule
    def _has_one_certificate(self) -> Iterator[Problem]:
        if self.certificate_arn and (self.hostname or self.hosted_zone_id):
            yield Problem(
                "certificateArn",
                self.certificate_arn,
                "is set beside hostname or hostedZoneId, which create a certificate. Keep the ARN and point "
                "your own DNS record at the load balancer, or remove the ARN.",
            )
        elif self.hostname and not self.hosted_zone_id:
            message = "is required with hostname. Add the id of its public zone."
            yield Problem("hostedZoneId", NOT_SHOWN, message)
        elif self.hosted_zone_id and not self.hostname:
            yield Problem("hostname", NOT_SHOWN, "is required with hostedZoneId. Add a name in that zone.")
        elif not self.has_load_balancer and (not self.tailnet or self._has_load_balancer_keys()):
            yield Problem(
                "certificateArn",
                NOT_SHOWN,
                "is required, because the load balancer has no cleartext listener. Add it, or hostname and "
                "hostedZoneId. For no load balancer, set tailnet and nothing else.",
            )

    def _has_load_balancer_keys(self) -> bool:
        fields = type(self).model_fields
        return any(
            getattr(self, name) != fields[name].get_default(call_default_factory=True)
            for name in fields.keys() - {"tailnet"}
        )

    @rule
    def _hostname_fits_a_certificate(self) -> Iterator[Problem]:
        if self.hostname and ("." not in self.hostname or len(self.hostname) > LONGEST_CERTIFICATE_NAME):
            yield Problem(
                "hostname",
                self.hostname,
                f"is not a name that ACM certifies. Use a full name of up to {LONGEST_CERTIFICATE_NAME} "
                "characters, like consul.example.com.",
            )

    @rule
    def _admits_only_known_callers(self) -> Iterator[Problem]:
        ranges = self.source_ranges
        if too_wide(ranges):
            message = "opens Consul's whole API to much of the internet. List only your own networks."
            yield Problem("sourceRanges", ranges, message)
        elif self.scheme == "internet-facing":
            yield from public_range_problems(ranges)

    @rule
    def _is_valid_for_aws(self) -> Iterator[Problem]:
        for name, message in attribute_errors("attributes", self.attributes):
            yield Problem(("attributes", name), self.attributes[name], message)
        if "access_logs.s3.bucket" in self.attributes and "access_logs.s3.enabled" not in self.attributes:
            message = "the bucket has no effect. Add access_logs.s3.enabled."
            yield ConfigWarning("attributes", NOT_SHOWN, message)
        yield from security_group_rules("sourceRanges", len(self.allowed_ranges))

    @rule
    def _can_be_deleted(self) -> Iterator[Problem]:
        name = "deletion_protection.enabled"
        if self.attributes.get(name, "false") != "false":
            message = "makes the Service's deletion hang. Remove it, and rely on deletionProtection."
            yield Problem(("attributes", name), self.attributes[name], message)

    @rule
    def _annotations_only_add(self) -> Iterator[Problem]:
        for key, value in self.annotations.items():
            if message := refusal(key, value, self.route):
                yield Problem(("annotations", key), value, message)
