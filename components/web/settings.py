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

NEW_SCHEME = "replaces the team's load balancer, and its hosts are down until the new one is in DNS"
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
        Security("lets the team serve that host", "added"),
        Disruption("takes that host from the team, with any certificate and record made for it", "removed"),
    ]
    """The names that its Ingresses may serve. `*.shop.example.com` stands for any one label."""
    scheme: Annotated[Literal["internal", "internet-facing"], Disruption(NEW_SCHEME)] = "internal"
    """Where the load balancer can be reached from."""
    hosted_zone_id: Annotated[
        HostedZoneId | None,
        Disruption(
            "deletes the hosts' DNS records, and those by which ACM renews any certificate for them",
            "removed",
        ),
    ] = None
    """The public Route 53 zone in which the hosts get a certificate and records. Or set `certificateArn`."""
    certificate_arn: Annotated[
        CertificateArn | None, Security("changes the certificate that callers see")
    ] = None
    """An ACM certificate of your own. You then make the DNS records too."""
    source_ranges: SourceRanges = ()
    """Who may connect, and required if internet-facing: 0.0.0.0/0 is anyone. If omitted, private ranges."""
    web_acl_arn: Annotated[
        WebAclArn | None,
        Security("changes which requests the firewall lets through", "set"),
        Security("takes the firewall off the load balancer", "added", value=NO_WEB_ACL),
    ] = None
    """A regional web ACL of AWS WAF to attach, or `none` to detach one. If omitted, neither is done."""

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
