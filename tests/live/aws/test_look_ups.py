"""Our questions, through the real provider and the real AWS CLI, to a server that plays AWS's APIs."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from components.base.checks.deployed import Deployed
from components.base.problems import ConfigWarning
from components.cluster.addons.lookups import _config_problems, _pin_problems
from components.cluster.nodes.lookups import offering_problems, quota_problems
from components.cluster.nodes.release_lookups import _availability
from components.cluster.settings.addons import AddonSettings
from components.cluster.settings.cluster import ClusterSettings
from components.cluster.settings.nodes import NodeGroupSettings
from components.load_balancer.lookups import certificate_problems
from components.network.egress import egress_problems
from components.network.settings import NetworkSettings
from components.platform.company.lookups import boundary_problems
from components.platform.context import StackContext
from components.platform.existing import needs
from components.platform.existing.adoption import Adoption
from components.platform.existing.advisories import advisories
from components.platform.existing.description import look_up
from components.platform.guard.live import _addon
from components.temporal.database_settings import DatabaseSettings
from components.temporal.lookups import offer_problems
from components.temporal.restore import Instances, Source
from components.temporal.restore_lookups import master_user_problems, restore_problems
from components.web.lookups import _web_acl_problems
from tests.live.processes import STAY_LOCAL
from tests.live.tools import tool
from tests.support.existing import access_only, role
from tests.support.mocks import register
from tests.support.stacks import DEPLOYER, minimal, stack_of

from .tofu import Tofu

REGION, ZONES = "eu-west-1", ["eu-west-1a", "eu-west-1b"]
CERTIFICATE = "arn:aws:acm:eu-west-1:111122223333:certificate/11111111-2222-3333-4444-555555555555"
DATA_SOURCES = {
    "aws:ec2/getSecurityGroups:getSecurityGroups": "aws_security_groups",
    "aws:eks/getAccessEntry:getAccessEntry": "aws_eks_access_entry",
    "aws:eks/getAddon:getAddon": "aws_eks_addon",
    "aws:eks/getCluster:getCluster": "aws_eks_cluster",
    "aws:eks/getNodeGroup:getNodeGroup": "aws_eks_node_group",
    "aws:eks/getNodeGroups:getNodeGroups": "aws_eks_node_groups",
    "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings": "aws_ec2_instance_type_offerings",
    "aws:ec2/getRouteTable:getRouteTable": "aws_route_table",
    "aws:ec2/getRouteTables:getRouteTables": "aws_route_tables",
    "aws:iam/getPolicy:getPolicy": "aws_iam_policy",
    "aws:ssm/getParameter:getParameter": "aws_ssm_parameter",
    "aws:rds/getEngineVersion:getEngineVersion": "aws_rds_engine_version",
    "aws:rds/getOrderableDbInstance:getOrderableDbInstance": "aws_rds_orderable_db_instance",
    "aws:servicequotas/getServiceQuota:getServiceQuota": "aws_servicequotas_service_quota",
}
ANSWERS = {}
"""By the operation, or the path of a REST call: XML as text, JSON as a mapping, a status with a body, or a
function of the form."""


class Aws(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        action = form.get("Action", [self.headers.get("X-Amz-Target", "").rpartition(".")[2]])[0]
        answer = ANSWERS.get(action or unquote(urlsplit(self.path).path))
        answer = answer(form) if callable(answer) else answer
        if answer is None:
            denied = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
            status, body = 403, denied if "Action" in form else '{"__type": "AccessDeniedException"}'
        elif isinstance(answer, tuple):
            status, body = answer
        elif isinstance(answer, str):
            status, body = 200, f"<{action}Response>{answer}</{action}Response>"
        else:
            status, body = 400 if "__type" in answer else 200, json.dumps(answer)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    folder = tmp_path_factory.mktemp("look-ups")
    with ThreadingHTTPServer(("127.0.0.1", 0), Aws) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        for name in [
            name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")
        ]:
            patch.delenv(name)
        keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy")
        for name, value in (STAY_LOCAL | keys | {"AWS_ENDPOINT_URL": endpoint, "HOME": str(folder)}).items():
            patch.setenv(name, value)
        patch.setenv("PATH", str(tool("aws").parent), prepend=os.pathsep)
        yield Tofu(folder, endpoint, [])
        server.shutdown()


@pytest.fixture
def said(provider):
    def ask(check, **answers):
        ANSWERS.clear()
        ANSWERS.update(answers)
        found = []
        invokes = {
            token: lambda args, kind=kind: provider.invoke(kind, args) for token, kind in DATA_SOURCES.items()
        }
        register(lambda: found.extend(check()), invokes=invokes)
        return "\n".join(
            f"{'warning' if isinstance(each, ConfigWarning) else 'refusal'}: {each}" for each in found
        )

    return ask


def xml(tag, *children, **fields):
    texts = (f"<{key}>{each}</{key}>" for key, each in fields.items())
    return f"<{tag}>{''.join([*children, *texts])}</{tag}>"


def test_instance_types_and_the_quota(said):
    groups = {"a": NodeGroupSettings()}

    def offered(*zones):
        items = (xml("item", instanceType="m6i.large", location=zone) for zone in zones)
        return said(
            lambda: offering_problems(groups, ZONES),
            DescribeInstanceTypeOfferings=xml("instanceTypeOfferingSet", *items),
        )

    assert offered(*ZONES) == ""
    assert "offers none of these in eu-west-1b" in offered(ZONES[0])

    def quota(value):
        return {"Quota": {"QuotaCode": "L-1216C47A", "QuotaArn": "arn:quota", "Value": value}}

    answers = {"GetAWSDefaultServiceQuota": quota(5), "GetServiceQuota": quota(6)}
    assert said(lambda: quota_problems(groups, 2, ()), **answers) == ""
    assert said(lambda: quota_problems(groups, 2, ["a"]), **answers).startswith(
        "warning: nodeGroups: may need"
    )


def test_a_release_that_is_missing_is_told_from_a_denial(said):
    def check(**group):
        return lambda: _availability(NodeGroupSettings(**group), "1.36")

    published = {"Parameter": {"Name": "n", "Type": "String", "Value": "1.36.0-20261201", "Version": 1}}
    assert said(check(release_generation=1), GetParameter=published) == ""
    pinned = check(release="1.36.0-20260101")
    assert said(pinned, GetParameter={"__type": "ParameterNotFound"}).startswith("refusal: release")
    assert said(pinned).startswith("warning: release")


def test_the_provider_gives_the_newest_release_in_clear(said, provider):
    ANSWERS["GetParameter"] = {"Parameter": {"Name": "n", "Type": "String", "Value": "1.36.0-20261201"}}
    assert provider.invoke("aws_ssm_parameter", {"name": "n"})["insecureValue"] == "1.36.0-20261201"


def test_a_boundary_that_is_missing_is_told_from_a_denial(said):
    stack = stack_of(minimal() | {"permissionsBoundaryArn": "arn:aws:iam::111122223333:policy/boundary"})
    run = StackContext.of(stack, Deployed(), "ours", DEPLOYER)
    missing = 404, xml("ErrorResponse", xml("Error", Code="NoSuchEntity"))
    assert said(lambda: boundary_problems(run), GetPolicy=missing).startswith("refusal:")
    assert said(lambda: boundary_problems(run)).startswith("warning:")


def test_an_addons_schema_and_accounts(said):
    def check():
        addon = AddonSettings(configuration={"replicaCount": "two"})
        return _config_problems("coredns", "v1.12.1-eksbuild.1", addon, REGION)

    described = {
        "configurationSchema": json.dumps({"properties": {"replicaCount": {"type": "integer"}}}),
        "podIdentityConfiguration": [{"serviceAccount": "dns", "recommendedManagedPolicies": ["arn:a"]}],
    }
    found = said(check, **{"/addons/configuration-schemas": described})
    assert "refusal: configuration.replicaCount" in found
    assert 'dns: {policyArns: ["arn:a"]}' in found
    assert said(check).startswith("warning:")


def test_an_empty_answer_of_rds_is_a_refusal_and_a_denial_is_a_warning(said):
    def versions(*found):
        return xml("DescribeDBEngineVersionsResult", xml("DBEngineVersions", *found))

    def options(*found):
        return xml("DescribeOrderableDBInstanceOptionsResult", xml("OrderableDBInstanceOptions", *found))

    def check():
        return offer_problems(DatabaseSettings(), None, ZONES)

    version = versions(xml("DBEngineVersion", Engine="postgres", EngineVersion="17.6"))
    option = xml(
        "OrderableDBInstanceOption",
        xml("AvailabilityZones", *(xml("AvailabilityZone", Name=zone) for zone in ZONES)),
        DBInstanceClass="db.m6g.large",
        EngineVersion="17.6",
        StorageType="gp3",
        MultiAZCapable="true",
    )
    known = {"DescribeDBEngineVersions": version}
    assert said(check, **known, DescribeOrderableDBInstanceOptions=options(option, option)) == ""
    assert said(check, **known, DescribeOrderableDBInstanceOptions=options()).startswith(
        "refusal: instanceClass"
    )
    assert said(check, DescribeDBEngineVersions=versions()).startswith("refusal: postgresVersion")
    assert said(check).startswith("warning: postgresVersion")


def test_a_subnet_with_no_table_of_its_own_is_judged_by_the_main_one(said):
    def tables(form):
        route = xml("item", destinationCidrBlock="0.0.0.0/0", gatewayId="igw-01", state="active")
        main = xml("item", xml("routeSet", route), routeTableId="rtb-01", ownerId="111122223333")
        return xml("routeTableSet", "" if ["association.subnet-id"] in form.values() else main)

    network = NetworkSettings.model_construct(vpc_id="vpc-01", private_subnet_ids=("subnet-0a",))
    assert "through an internet gateway" in said(lambda: egress_problems(network), DescribeRouteTables=tables)


def test_the_questions_to_the_aws_cli(said):
    def certificate(**answer):
        return said(lambda: certificate_problems(CERTIFICATE, REGION), **answer)

    assert certificate(DescribeCertificate={"Certificate": {"Status": "ISSUED"}}) == ""
    assert "is REVOKED" in certificate(DescribeCertificate={"Certificate": {"Status": "REVOKED"}})
    assert "does not exist" in certificate(DescribeCertificate={"__type": "ResourceNotFoundException"})
    assert certificate().startswith("warning: certificateArn")

    def web_acl(**answer):
        arn = f"arn:aws:wafv2:{REGION}:111122223333:regional/webacl/shop/1a"
        return said(lambda: _web_acl_problems(arn, REGION), **answer)

    assert web_acl(GetWebACL={"LockToken": "1"}) == ""
    assert "does not exist" in web_acl(GetWebACL={"__type": "WAFNonexistentItemException"})
    assert web_acl().startswith("warning: webAclArn")

    offered = {
        "/addons/supported-versions": {"addons": [{"addonVersions": [{"addonVersion": "v1.2.3-eksbuild.1"}]}]}
    }
    assert said(lambda: _pin_problems("coredns", "v1.2.3-eksbuild.1", "1.36", REGION), **offered) == ""
    assert "refusal" in said(lambda: _pin_problems("coredns", "v1.2.4-eksbuild.1", "1.36", REGION), **offered)

    snapshots = xml(
        "DescribeDBSnapshotsResult", xml("DBSnapshots", xml("DBSnapshot", MasterUsername="admin"))
    )
    restoring = DatabaseSettings(restore_from="last-night")
    assert "master user admin" in said(
        lambda: master_user_problems(restoring, REGION), DescribeDBSnapshots=snapshots
    )

    ANSWERS["/clusters/a/addons/b"] = {
        "addon": {"addonVersion": "v1", "status": "CREATE_FAILED", "addonArn": "c"}
    }
    seen = _addon({"clusterName": "a", "addonName": "b"}, REGION)
    assert (seen.version, seen.status, seen.arn, seen.settings) == ("v1", "CREATE_FAILED", "c", {})


def test_the_window_of_a_restore_as_the_aws_cli_prints_it(said):
    window = xml("RestoreWindow", EarliestTime="2026-11-17T03:10:00.512Z", LatestTime="2026-12-01T10:04:31Z")
    fields = {"DBInstanceIdentifier": "temporal-a", "DbiResourceId": "db-A", "MasterUsername": "temporal"}
    fields |= {"Engine": "postgres", "EngineVersion": "17.6", "Encrypted": "true", "AllocatedStorage": 50}
    backups = xml("DBInstanceAutomatedBackups", xml("DBInstanceAutomatedBackup", window, **fields))
    daily = xml(
        "DBSnapshots", xml("DBSnapshot", SnapshotCreateTime="2026-11-17T03:10:00Z", EngineVersion="16.9")
    )

    def restore(time, **answers):
        plan = Instances("new", source=Source(time=time), served=("temporal-a",))
        return said(lambda: restore_problems(DatabaseSettings(restore_to=time), plan, REGION), **answers)

    listed = {"DescribeDBInstanceAutomatedBackups": xml("DescribeDBInstanceAutomatedBackupsResult", backups)}
    assert restore("2026-12-01T10:00:00Z", **listed) == ""
    assert "from 2026-11-17T03:10:00Z to before 2026-12-01T10:04:31Z" in restore(
        "2026-12-01T10:05:00Z", **listed
    )
    listed["DescribeDBSnapshots"] = xml("DescribeDBSnapshotsResult", daily)
    assert "Set it to 16" in restore("2026-11-18T00:00:00Z", **listed)
    assert "AccessDenied" in restore("2026-12-01T10:00:00Z")


def test_an_existing_cluster_and_what_it_lacks_or_will_not_tell(said):
    absent, team = {"__type": "ResourceNotFoundException"}, {"grant": "admin"}
    cluster = {
        "name": "legacy",
        "status": "ACTIVE",
        "version": "1.50",
        "createdAt": 1,
        "accessConfig": {"authenticationMode": "API"},
        "resourcesVpcConfig": {
            "vpcId": "vpc-01",
            "endpointPublicAccess": True,
            "publicAccessCidrs": ["0.0.0.0/0"],
        },
    }
    group = {"nodegroupName": "a", "nodeRole": role("nodes"), "remoteAccess": {"ec2SshKey": "ops"}}
    entry = {"principalArn": role("deployer"), "type": "STANDARD", "kubernetesGroups": ["old"]}
    entries = "/clusters/legacy/access-entries"
    answers = {
        "/clusters/legacy": {"cluster": cluster},
        "/clusters/legacy/node-groups": {"nodegroups": ["a"]},
        "/clusters/legacy/node-groups/a": {"nodegroup": group},
        "/clusters/legacy/addons/eks-pod-identity-agent": absent,
        f"{entries}/{role('deployer')}": {"accessEntry": entry | {"createdAt": 1, "modifiedAt": 1}},
        f"{entries}/{role('deployer')}/access-policies": {
            "associatedAccessPolicies": [{"policyArn": "a/Stray"}]
        },
        f"{entries}/{role('new')}": absent,
        "DescribeSecurityGroups": xml("securityGroupInfo", xml("item", groupId="sg-0a", vpcId="vpc-01")),
    }
    access = [team | {"principalArn": role(name)} for name in ("new", "denied", "nodes")]
    stated = {"name": "legacy", "nodeSecurityGroupIds": ["sg-0a", "sg-0b"]}
    settings = ClusterSettings.parse(access_only(access=access, existing=stated)["cluster"])

    def check():
        facts = look_up("legacy", REGION)
        assert facts.mode == "API"
        yield from Adoption(facts, settings, Deployed().of("cluster")).problems()
        yield from needs.addon_problems(facts, settings.existing, needs.POD_IDENTITY, "keda")
        yield from needs.addon_problems(facts, settings.existing, "vpc-cni", "temporal")
        yield from needs.security_group_problems(facts, settings.existing)
        yield from advisories(facts)

    expected = [
        ("refusal: cluster.access[1]", "Allow the caller eks:DescribeAccessEntry"),
        ("refusal: cluster.access[2]", "EKS keeps for its nodes"),
        ("warning: cluster.deployerRoleArn", "from [old] to []. It keeps Stray"),
        ("refusal", "lacks the add-on eks-pod-identity-agent"),
        ("warning", "did not say whether vpc-cni is installed"),
        ("refusal", '["sg-0b"]: is no security group'),
        *(
            ("warning", f"eks-{rule}")
            for rule in ("private-endpoint", "public-endpoint", "control-plane-logs")
        ),
        *(
            ("warning", rule)
            for rule in ("deletion-protection", "eks-tags", "launch-template", "no-ssh", "kms")
        ),
    ]
    for line, (start, phrase) in zip(said(check, **answers).splitlines(), expected, strict=True):
        assert line.startswith(start), line
        assert phrase in line
