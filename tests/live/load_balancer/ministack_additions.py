"""Starts ministack with what it lacks for the controller. It runs in ministack's environment.

An addition keeps a field just as it was sent, answers a call that ministack lacks, or refuses as AWS does.
"""

import functools
import re

from ministack import app
from ministack.core.responses import error_response_json, json_response
from ministack.services import acm, alb, ec2, waf

from tests.live.ministack_patching import around, xml

value = alb._p


def values(parameters, pattern):
    return [value(parameters, key) for key in parameters if re.fullmatch(pattern, key)]


def with_fields(member, **fields):
    return member.removesuffix("</member>") + xml(**fields) + "</member>"


# Load balancers


@around(alb, "_create_lb")
def create_load_balancer(original, parameters):
    subnet_ids = values(parameters, r"SubnetMappings\.member\.\d+\.SubnetId")
    if not all(each in ec2._subnets for each in subnet_ids):
        return alb._error("SubnetNotFound", f"One of {subnet_ids} does not exist")
    zones = {ec2._subnets[each]["AvailabilityZone"] for each in subnet_ids}
    is_network = value(parameters, "Type") == "network"
    if len(zones) < max(len(subnet_ids), 1 if is_network else 2):
        return alb._error("InvalidConfigurationRequest", "Give one subnet in each of enough zones")
    status, headers, body = original(parameters)
    if status != 200:
        return status, headers, body
    [arn] = re.findall("<LoadBalancerArn>(.*?)<", body.decode())
    balancer = alb._lbs[arn]
    balancer |= {"Subnets": subnet_ids, "VpcId": ec2._subnets[subnet_ids[0]]["VpcId"]}
    if is_network:  # ministack gives every load balancer an ALB's ARN.
        balancer["LoadBalancerArn"] = arn.replace("/app/", "/net/")
        for store in (alb._lbs, alb._tags, alb._lb_attrs):
            store[balancer["LoadBalancerArn"]] = store.pop(arn)
    return alb._xml(200, "CreateLoadBalancer", xml(LoadBalancers=alb._lb_xml(balancer)))


@around(alb, "_lb_xml")
def load_balancer_xml(original, balancer):
    return with_fields(original(balancer), EnablePrefixForIpv6SourceNat="off")


@around(alb, "_delete_lb")
def delete_load_balancer(original, parameters):
    arn = value(parameters, "LoadBalancerArn")
    for listener in list(alb._listeners.values()):
        if listener["LoadBalancerArn"] == arn:
            alb._delete_listener({"ListenerArn": [listener["ListenerArn"]]})
    waf._associations.pop(arn, None)
    return original(parameters)


def describe_capacity_reservation(_):
    return alb._xml(200, "DescribeCapacityReservation", xml(CapacityReservationState=""))


# Listeners and rules


@around(alb, "_create_listener")
def create_listener(original, parameters):
    status, headers, body = original(parameters)
    if status != 200 or "/net/" not in value(parameters, "LoadBalancerArn"):
        return status, headers, body
    [old] = re.findall("<ListenerArn>(.*?)<", body.decode())
    new = old.replace("/app/", "/net/")  # As for its load balancer.
    for record in (alb._listeners[old], *alb._rules.values()):
        record["ListenerArn"] = record["ListenerArn"].replace(old, new)
    for store in (alb._listeners, alb._tags, alb._listener_attrs):
        store[new] = store.pop(old)
    return status, headers, body.replace(old.encode(), new.encode())


@around(alb, "_default_certificate")
def default_certificate(original, parameters):
    arns, error = original(parameters)
    if not all(map(acm._get_local_certificate, arns or ())):
        return None, alb._error("CertificateNotFound", f"Certificate {arns} not found")
    return arns, error


def describe_listener_certificates(parameters):
    listener = alb._listeners[value(parameters, "ListenerArn")]
    members = "".join(
        xml(member=xml(CertificateArn=arn, IsDefault=is_default))
        for key, is_default in (("Certificates", "true"), ("sni", "false"))
        for arn in listener.get(key, ())
    )
    return alb._xml(200, "DescribeListenerCertificates", xml(Certificates=members))


def change_listener_certificates(change, parameters):
    arns, error = alb._default_certificate(parameters)
    if not error:
        change(alb._listeners[value(parameters, "ListenerArn")].setdefault("sni", set()), arns)
    return error or alb._empty(value(parameters, "Action"))


@around(acm, "_delete_certificate")
def delete_certificate(original, data):
    used = [each.get(key, ()) for each in alb._listeners.values() for key in ("Certificates", "sni")]
    if any(data["CertificateArn"] in arns for arns in used):
        return error_response_json("ResourceInUseException", "The certificate is in use.", 400)
    return original(data)


@around(alb, "_parse_actions")
def parse_actions(original, parameters, prefix="DefaultActions"):
    actions = original(parameters, prefix)
    for number, action in enumerate(actions, 1):
        groups = rf"{prefix}\.member\.{number}\.ForwardConfig\.TargetGroups\.member\.\d+\.TargetGroupArn"
        action["groups"] = values(parameters, groups)
    return actions


@around(alb, "_action_xml")
def action_xml(original, action):
    groups = "".join(xml(member=xml(TargetGroupArn=arn, Weight=1)) for arn in action["groups"])
    return with_fields(original(action), **{"ForwardConfig": xml(TargetGroups=groups)} if groups else {})


# Target groups


@around(alb, "_create_tg")
def create_target_group(original, parameters):
    response = original(parameters)
    for arn in re.findall("<TargetGroupArn>(.*?)<", response[2].decode()):
        alb._tgs[arn]["forgotten"] = {
            key: value(parameters, key) for key in {"ProtocolVersion"} & {*parameters}
        }
    return response


@around(alb, "_tg_xml")
def target_group_xml(original, group):
    return with_fields(original(group), **group.get("forgotten", {}))


@around(alb, "_delete_tg")
def delete_target_group(original, parameters):
    arn = value(parameters, "TargetGroupArn")
    if any(arn in action["groups"] for rule in alb._rules.values() for action in rule["Actions"]):
        return alb._error(
            "ResourceInUse", f"Target group '{arn}' is currently in use by a listener or a rule"
        )
    return original(parameters)


alb._ACTION_MAP |= {
    "AddListenerCertificates": functools.partial(change_listener_certificates, set.update),
    "RemoveListenerCertificates": functools.partial(change_listener_certificates, set.difference_update),
    "DescribeCapacityReservation": describe_capacity_reservation,
    "DescribeListenerCertificates": describe_listener_certificates,
}


# EC2


@around(ec2, "_delete_security_group")
def delete_security_group(original, parameters):
    group = value(parameters, "GroupId")
    attached = [each for balancer in alb._lbs.values() for each in balancer["SecurityGroups"]]
    rules = [rule for each in ec2._security_groups.values() for rule in each["IpPermissions"]]
    if group in attached + [pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]]:
        return ec2._error("DependencyViolation", f"resource {group} has a dependent object", 400)
    return original(parameters)


@around(ec2, "_strip_descriptions")
def comparable_rule(original, rule):
    """EC2 finds the rule to revoke by its group, with or without that group's account."""
    pairs = [{"GroupId": pair["GroupId"]} for pair in rule["UserIdGroupPairs"]]
    return original(rule | {"UserIdGroupPairs": pairs})


@around(ec2, "_describe_availability_zones")
def describe_availability_zones(original, parameters):
    """ministack lists every zone, whichever are asked for."""
    status, headers, body = original(parameters)
    asked = values(parameters, r"ZoneId\.\d+")
    for item in re.findall("(?s)<item>.*?</item>", body.decode()):
        if asked and not any(xml(zoneId=each) in item for each in asked):
            body = body.replace(item.encode(), b"")
    return status, headers, body


@around(ec2, "_run_instances")
def run_instances(original, parameters):
    """ministack's instances have no network interface."""
    response = original(parameters)
    [instance] = re.findall("<instanceId>(.*?)<", response[2].decode())
    addresses = values(parameters, r"NetworkInterface\.1\.PrivateIpAddresses\.\d+\.PrivateIpAddress")
    groups = values(parameters, r"NetworkInterface\.1\.SecurityGroupId\.\d+")
    ec2._instances[instance]["interface"] = xml(
        networkInterfaceId=instance.replace("i-", "eni-"),
        groupSet="".join(xml(item=xml(groupId=each)) for each in groups),
        privateIpAddressesSet="".join(xml(item=xml(privateIpAddress=each)) for each in addresses),
    )
    return response


@around(ec2, "_instance_xml")
def instance_xml(original, instance):
    interfaces = xml(networkInterfaceSet=xml(item=instance.get("interface", "")))
    return original(instance).removesuffix("</item>") + interfaces + "</item>"


# WAF


@around(waf, "_get_web_acl_for_resource")
def get_web_acl_for_resource(original, data):
    """For a load balancer that has none, AWS gives an empty answer and no error."""
    is_bare = data["ResourceArn"] in alb._lbs and data["ResourceArn"] not in waf._associations
    return json_response({}) if is_bare else original(data)


if __name__ == "__main__":
    app.main()
