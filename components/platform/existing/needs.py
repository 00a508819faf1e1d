"""What the stack needs, and an existing cluster lacks. Each refusal has the command that supplies it."""

from collections.abc import Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.version_numbers import minor
from ...cluster.settings.cluster import ExistingSettings
from .description import KEY, NAME, ClusterDescription

POD_IDENTITY, EBS_DRIVER = "eks-pod-identity-agent", "aws-ebs-csi-driver"
# ValidatingAdmissionPolicy has been stable since then.
_OLDEST_MINOR = 30


def mode_problems(facts: ClusterDescription, *, first_run: bool) -> Iterator[Problem]:
    wait = f"aws eks wait cluster-active --region {facts.region} --name {facts.name}"
    if facts.mode == "CONFIG_MAP":
        switch = facts.command(
            "update-cluster-config", "--access-config authenticationMode=API_AND_CONFIG_MAP"
        )
        message = (
            "is in mode CONFIG_MAP, which takes no access entries. The next mode keeps aws-auth working, and "
            f"cannot be undone. Run this, and wait until the cluster is active again: {switch}"
        )
        yield Problem(NAME, facts.name, message)
    elif first_run and facts.cluster.status == "UPDATING":
        message = f"is UPDATING, and a change of mode makes entries that this run would not see. Run: {wait}"
        yield Problem(NAME, facts.name, message)


def workload_problems(facts: ClusterDescription) -> Iterator[Problem]:
    if any(each.ip_family == "ipv6" for each in facts.cluster.kubernetes_network_configs or ()):
        message = (
            "gives its pods IPv6 addresses, which cannot be changed, and the workloads need IPv4. Keep only "
            "access and groups in this stack, and run the workloads on another cluster."
        )
        yield Problem(NAME, facts.name, message)
    if (running := minor(facts.cluster.version)) < _OLDEST_MINOR:
        upgrade = facts.command("update-cluster-version", f"--kubernetes-version 1.{running + 1}")
        message = (
            f"runs Kubernetes 1.{running}, and the workloads need 1.{_OLDEST_MINOR}. First run: {upgrade}"
        )
        yield Problem(NAME, facts.name, message)


def addon_problems(
    facts: ClusterDescription, stated: ExistingSettings, name: str, user: str
) -> Iterator[Problem]:
    if facts.auto_mode or name in stated.self_managed_addons:
        return
    addon = facts.addon(name)
    if isinstance(addon, LookupFailure) and addon.not_found:
        role = " with a role that has AmazonEBSCSIDriverPolicy" * (name == EBS_DRIVER)
        message = (
            f"lacks the add-on {name}, which {user} needs. If it runs in another way, list it in "
            f"cluster.existing.selfManagedAddons. Otherwise install it{role}: "
            f"{facts.command('create-addon', '--addon-name', name)}"
        )
        identity = " --pod-identity-associations serviceAccount=ebs-csi-controller-sa,roleArn=ROLE_ARN"
        yield Problem(NAME, facts.name, message + identity * bool(role))
    elif isinstance(addon, LookupFailure):
        yield addon.warning(KEY, f"whether {name} is installed", "eks:DescribeAddon")


def security_group_problems(facts: ClusterDescription, stated: ExistingSettings) -> Iterator[Problem]:
    key, vpc_id = (*KEY, "nodeSecurityGroupIds"), facts.cluster.vpc_config.vpc_id
    ids = list(stated.node_security_group_ids)
    filters = [{"name": "vpc-id", "values": [vpc_id]}, {"name": "group-id", "values": ids}]
    groups = try_lookup(aws.ec2.get_security_groups, filters=filters)
    if isinstance(groups, LookupFailure):
        yield groups.warning(key, "whether these exist", "ec2:DescribeSecurityGroups")
        return
    if absent := [each for each in ids if each not in (groups.ids or ())]:
        yield Problem(key, absent, f"is no security group of the cluster's {vpc_id}. List the nodes' own.")
        return
    nodes = {"name": "tag-key", "values": [f"kubernetes.io/cluster/{facts.name}"]}
    every = try_lookup(aws.ec2.get_instances, filters=[nodes], instance_state_names=["running"])
    members = [nodes, {"name": "instance.group-id", "values": ids}]
    covered = try_lookup(aws.ec2.get_instances, filters=members, instance_state_names=["running"])
    if isinstance(every, LookupFailure) or isinstance(covered, LookupFailure):
        return
    if left_out := sorted(set(every.ids or ()) - set(covered.ids or ())):
        message = (
            f"{len(left_out)} of {len(every.ids)} nodes have none of these, so their pods may not reach the "
            f"database. Add a group from: aws ec2 describe-instances --region {facts.region} --query "
            f"'Reservations[].Instances[].SecurityGroups' --instance-ids {left_out[0]}"
        )
        yield ConfigWarning(key, NOT_SHOWN, message)
