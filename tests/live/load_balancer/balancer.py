"""One load balancer: the requests that made it, and what AWS holds of it now."""

from .requests import tags_of


class Balancer:
    def __init__(self, aws, address):
        self.aws, self.address = aws, address
        self.arn = self._described()["LoadBalancerArn"]
        self.request = aws.sent("CreateLoadBalancer", Name=self._described()["LoadBalancerName"])[-1]

    def _described(self):
        balancers = self.aws.elb.describe_load_balancers()["LoadBalancers"]
        [found] = (each for each in balancers if each["DNSName"] == self.address)
        return found

    @property
    def subnets(self):
        return {each["SubnetId"] for each in self._described()["AvailabilityZones"]}

    @property
    def security_groups(self):
        return self._described()["SecurityGroups"]

    @property
    def attributes(self):
        """Those that the controller set."""
        changes = self.aws.sent("ModifyLoadBalancerAttributes", LoadBalancerArn=self.arn)
        return {each["Key"]: each["Value"] for change in changes for each in change["Attributes"]}

    @property
    def listeners(self):
        """By port: the request that created each, with every later change laid over it."""
        found = {}
        for listener in self.aws.elb.describe_listeners(LoadBalancerArn=self.arn)["Listeners"]:
            port, arn = listener["Port"], listener["ListenerArn"]
            found[port] = self.aws.sent("CreateListener", LoadBalancerArn=self.arn, Port=str(port))[-1]
            for change in [{"ListenerArn": arn}, *self.aws.sent("ModifyListener", ListenerArn=arn)]:
                found[port] |= change
        return found

    def certificates(self, port):
        """The default one, and those that a client can ask for by name."""
        found = self.aws.elb.describe_listener_certificates(ListenerArn=self.listeners[port]["ListenerArn"])
        return {each["CertificateArn"] for each in found["Certificates"]}

    def rules(self, port):
        """In the order in which they are tried, so the default is last."""
        rules = self.aws.elb.describe_rules(ListenerArn=self.listeners[port]["ListenerArn"])["Rules"]
        return sorted(rules, key=lambda rule: (rule["IsDefault"], rule["Priority"].zfill(5)))

    def target_group(self, actions):
        """The request that created the one that `actions` forward to, with every later change."""
        [action] = actions
        [forwarded] = action["ForwardConfig"]["TargetGroups"]
        arn = forwarded["TargetGroupArn"]
        group = self.aws.sent("CreateTargetGroup", Name=arn.split("/")[1])[-1]
        for change in [{"TargetGroupArn": arn}, *self.aws.sent("ModifyTargetGroup", TargetGroupArn=arn)]:
            group |= change
        return group

    def targets(self, group):
        found = self.aws.elb.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
        return {(each["Target"]["Id"], each["Target"]["Port"]) for each in found["TargetHealthDescriptions"]}

    @property
    def admitted(self):
        return set().union(*(inbound_rules(self.aws, each) for each in self.security_groups))

    @property
    def web_acl(self):
        return self.aws.web_acl(self.arn)


def inbound_rules(aws, group):
    """Each as (source, protocol, first port, last port)."""
    [found] = aws.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    sources = {"IpRanges": "CidrIp", "Ipv6Ranges": "CidrIpv6", "PrefixListIds": "PrefixListId"}
    return {
        (source[key], rule["IpProtocol"], rule.get("FromPort"), rule.get("ToPort"))
        for rule in found["IpPermissions"]
        for kind, key in (sources | {"UserIdGroupPairs": "GroupId"}).items()
        for source in rule[kind]
    }


def tags_at_creation(aws):
    """Of each request that created something, as (operation, tags)."""
    operations = {call.operation for call in aws.calls if call.operation.startswith("Create")} - {
        "CreateTags"
    }
    return [(operation, tags_of(sent)) for operation in operations for sent in aws.sent(operation)]


def leftovers(aws):
    """The names of all that the controller made and has not deleted."""
    ours = [{"Name": "tag-key", "Values": ["elbv2.k8s.aws/cluster"]}]
    return [
        *(each["LoadBalancerName"] for each in aws.elb.describe_load_balancers()["LoadBalancers"]),
        *(each["TargetGroupName"] for each in aws.elb.describe_target_groups()["TargetGroups"]),
        *(each["GroupName"] for each in aws.ec2.describe_security_groups(Filters=ours)["SecurityGroups"]),
    ]
