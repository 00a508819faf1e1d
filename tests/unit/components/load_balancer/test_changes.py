"""What the controller leaves on a load balancer."""

import pytest

from components.load_balancer.changes import leftover_attributes
from components.load_balancer.service import PREFIX


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ({"attributes": "deletion_protection.enabled=true"}, {}, "deletion_protection.enabled=true"),
        ({"listener-attributes.TCP-7233": "tcp.idle_timeout.seconds=60"}, {}, "tcp.idle_timeout.seconds=60"),
        ({"inbound-sg-rules-on-private-link-traffic": "off"}, {}, "private-link-traffic=off"),
        ({"minimum-load-balancer-capacity": "CapacityUnits=3000"}, {}, "CapacityUnits=3000"),
        ({"access-log-enabled": "true"}, {"access-log-enabled": "false"}, "access_logs.s3.enabled=true"),
        ({"access-log-enabled": "true"}, {"attributes": "access_logs.s3.enabled=false"}, None),
        ({"attributes": "deletion_protection.enabled=false"}, {"healthcheck-interval": "30"}, None),
        ({"healthcheck-interval": "30"}, {"attributes": "zonal_shift.config.enabled=true"}, None),
    ],
)
def test_only_a_value_that_leaves_and_is_not_the_default_stays(old, new, left):
    old, new = ({PREFIX + name: value for name, value in each.items()} for each in (old, new))
    changes = list(leftover_attributes("annotations", old, new))
    assert [change.old.endswith(left) for change in changes] == ([True] if left else [])
