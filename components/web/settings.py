"""A team's `web` section."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from eks_platform_core.keys import Key

from ..base.aws.account import Account
from ..base.aws.limits import certificate_names, security_group_rules
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DNS_LABEL, Text, matching
from ..base.settings.impact import Disruption, Security
from ..base.settings.model import Settings, rule
from ..load_balancer.listeners import (
    LONGEST_CERTIFICATE_NAME,
    NO_WEB_ACL,
    CertificateArn,
    HostedZoneId,
    SourceRanges,
    default_range_problems,
    elsewhere,
    public_range_problems,
    ranges_or_private,
)

NEW_SCHEME = (
    "replaces the team's load balancer, and its hosts are down until DNS points to the new load balancer"
)
PORTS = {"HTTP": 80, "HTTPS": 443}

# A listener rule takes a host of up to 128 characters, with only letters after the last dot.
Host = Annotated[
    Text,
    AfterValidator(lambda text: text.lower().rstrip("./")),
    matching(
        rf"(?=.{{1,128}}$)(\*\.)?({DNS_LABEL}\.)+[a-z]+",
        "is not a host name that a load balancer takes. Write it like shop.example.com or "
        "*.shop.example.com, in up to 128 ASCII characters, with no https://, port or path.",
    ),
]
WebAclArn = Annotated[
    Text,
    matching(
        rf"{NO_WEB_ACL}|arn:aws[a-z-]*:wafv2:[a-z0-9-]+:\d{{12}}:regional/webacl/[\w-]+/[0-9a-f-]+",
        "is not the ARN of a regional web ACL. Write it like "
        "arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/NAME/ID.",
    ),
]


class WebSettings(Settings):
    """An Application Load Balancer for the team's Ingresses of the class `eks-platform-NAMESPACE`."""

    hosts: Annotated[
        tuple[Host, ...],
        Field(min_length=1),
        Security("lets the team serve the added host name", "added"),
        Disruption(
            "stops serving the removed host name, and deletes any certificate and DNS record that the "
            "stack created for it",
            "removed",
        ),
    ]
    """The host names that the team's Ingresses may serve. In `*.shop.example.com`, the wildcard matches one
    DNS label."""
    scheme: Annotated[Literal["internal", "internet-facing"], Disruption(NEW_SCHEME)] = "internal"
    """The load balancer's scheme."""
    hosted_zone_id: Annotated[
        HostedZoneId | None,
        Disruption(
            "deletes the hosts' DNS records, and the validation records that ACM needs to renew any "
            "certificate for those hosts",
            "removed",
        ),
    ] = None
    """The public Route 53 hosted zone in which the stack creates the hosts' DNS records and validates their
    ACM certificate. Set either this or `certificateArn`."""
    certificate_arn: Annotated[
        CertificateArn | None, Security("changes the TLS certificate that the load balancer presents")
    ] = None
    """An existing ACM certificate for the load balancer. With this, you create the DNS records yourself."""
    source_ranges: SourceRanges = ()
    """The CIDRs that may connect to the load balancer. Required if it is internet-facing, where 0.0.0.0/0
    allows anyone. If omitted, the private address ranges."""
    web_acl_arn: Annotated[
        WebAclArn | None,
        Security("changes which requests AWS WAF allows", "set"),
        Security("detaches the AWS WAF web ACL from the load balancer", "added", value=NO_WEB_ACL),
    ] = None
    """The ARN of a regional AWS WAF web ACL to attach, or `none` to detach the current one. If omitted, the
    association is left as it is."""

    @property
    def is_public(self) -> bool:
        return self.scheme == "internet-facing"

    @property
    def allowed_ranges(self) -> list[str]:
        return ranges_or_private(self.source_ranges)

    @property
    def hosts_by_key(self) -> dict[Key, str]:
        return {("hosts", index): host for index, host in enumerate(self.hosts)}

    def conflicts(self, account: Account, vpc_cidrs: tuple[str, ...]) -> Iterator[Problem]:
        yield from elsewhere("certificateArn", self.certificate_arn, "a certificate", account)
        if self.web_acl_arn != NO_WEB_ACL:
            yield from elsewhere("webAclArn", self.web_acl_arn, "a web ACL", account)
        if not (self.is_public or self.source_ranges):
            yield from default_range_problems(vpc_cidrs)

    @rule
    def _has_one_certificate(self) -> Iterator[Problem]:
        if self.certificate_arn and self.hosted_zone_id:
            message = (
                "is set beside hostedZoneId, which creates a certificate. Keep the ARN and point your own "
                "DNS records at the load balancer, or remove the ARN."
            )
            yield Problem("certificateArn", self.certificate_arn, message)
        elif not (self.certificate_arn or self.hosted_zone_id):
            message = (
                "is required, as the load balancer serves HTTPS only. Add the id of the hosts' public zone, "
                "or set certificateArn."
            )
            yield Problem("hostedZoneId", NOT_SHOWN, message)

    @rule
    def _hosts_fit_a_certificate(self) -> Iterator[Problem]:
        if self.hosted_zone_id:
            yield from certificate_names("hosts", len(set(self.hosts)))
            if min(map(len, self.hosts)) > LONGEST_CERTIFICATE_NAME:
                message = f"needs one name of up to {LONGEST_CERTIFICATE_NAME} characters for ACM. Add one."
                yield Problem("hosts", self.hosts, message)

    @rule
    def _states_who_may_connect(self) -> Iterator[Problem]:
        if self.is_public and not self.source_ranges:
            message = "is required on an internet-facing load balancer. For anyone, write [0.0.0.0/0]."
            yield Problem("sourceRanges", NOT_SHOWN, message)
        elif self.is_public:
            yield from public_range_problems(self.source_ranges)
        yield from security_group_rules("sourceRanges", len(PORTS) * len(self.allowed_ranges))
