"""`eks-platform preview` on programs that are not the platform."""

import json
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.command import command, commit, preview

IMPORTS = "import json, pulumi, pulumi_aws as aws, pulumi_kubernetes as k8s\n"
ORDINARY = """
queue = aws.sqs.Queue("jobs")
document = aws.iam.get_policy_document_output(statements=[{"actions": ["*"], "resources": ["*", queue.arn]}])
aws.iam.Policy("wide", policy=document.json)
aws.sqs.QueuePolicy("mapping", queue_url=queue.url, policy={"Version": "2012-10-17", "Statement": []})
aws.sqs.Queue("twin", kms_master_key_id=queue.kms_master_key_id, delay_seconds=queue.delay_seconds)
seen = {
    "url": pulumi.Output.concat(queue.url, "/", queue.name),
    "image": aws.ssm.get_parameter(name="/image").value,
    "key": aws.kms.get_alias(name="alias/ours").target_key_arn,
    "topic": aws.sns.Topic.get("old", "arn:aws:sns:eu-west-1:111122223333:old").arn,
}
k8s.core.v1.ConfigMap("seen", metadata={"namespace": "orders"}, data=seen)
k8s.yaml.v2.ConfigFile("new", file="pod.yaml")
k8s.helm.v4.Chart("chart", chart="oci://registry.invalid/web", values={"replicas": 1})
"""
POD = """
apiVersion: v1
kind: Pod
metadata: {name: shell}
spec: {containers: [{name: shell, image: shell, securityContext: {privileged: true}}]}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: orders}
stringData: {password: a-secret-of-the-test}
"""


def write(folder, program, config=None, **files):
    (folder / "Pulumi.yaml").write_text("name: mine\nruntime: python\n")
    config = {"aws:region": "eu-west-1", **(config or {})}
    (folder / "Pulumi.dev.yaml").write_text(json.dumps({"config": config}))
    (folder / "__main__.py").write_text(IMPORTS + program)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)


def by_name(answer):
    return {resource["name"]: resource for resource in answer["resources"]}


def judged(answer):
    return {v["urn"].split("::")[-1] for v in answer["violations"] if v["level"] == "mandatory"}


def changes(answer):
    return {r["name"]: r["op"] for r in answer["resources"] if r["op"] not in ("same", "read")}


@pytest.mark.slow
def test_ordinary_code_is_judged_and_only_its_edits_differ_from_the_base(tmp_path):
    write(tmp_path, ORDINARY, pod=POD)
    commit(tmp_path)
    answers = "invokes: {'aws:ssm/getParameter:getParameter': {value: 1.30}}"
    tags = {"aws:defaultTags": {"tags": {"Team": "a"}}}
    write(tmp_path, ORDINARY.replace('"replicas": 1', '"replicas": 2'), tags, offline=answers)
    code, answer = preview(tmp_path, "--base", "HEAD")
    assert (code, answer["errors"]) == (1, [])
    assert judged(answer) == {"wide", "new:default/shell"}
    (provider,) = (r["name"] for r in answer["resources"] if r["type"] == "pulumi:providers:aws")
    assert changes(answer) == {"chart": "update", provider: "update"}

    seen = by_name(answer)["seen"]["inputs"]["data"]
    assert seen["url"].startswith("https://")
    assert seen["key"].startswith("arn:aws:kms:eu-west-1:")
    assert (seen["image"], seen["topic"]) == ("1.30", "arn:aws:sns:eu-west-1:111122223333:old")
    notes = "\n".join(answer["notes"])
    for named in (
        "aws:kms/getAlias:getAlias",
        "Topic old",
        "Chart chart",
        "provider's configuration changes",
    ):
        assert named in notes
    assert "getParameter" not in notes
    assert "a-secret-of-the-test" not in json.dumps(answer)


@pytest.mark.slow
def test_a_setting_that_is_left_out_is_not_taken_for_set(tmp_path):
    program = """
first = aws.rds.Instance("first", instance_class="db.t4g.small", engine="postgres")
aws.rds.Instance("second", instance_class="db.t4g.small", engine="postgres", kms_key_id=first.kms_key_id)
"""
    write(tmp_path, program)
    _, first = preview(tmp_path)
    assert by_name(first)["second"]["inputs"]["kmsKeyId"] == "[unknown]"
    assert "kmsKeyId" not in by_name(first)["first"]["inputs"]
    commit(tmp_path)
    _, later = preview(tmp_path, "--base", "HEAD")
    assert (by_name(later)["second"]["inputs"]["kmsKeyId"], changes(later)) == ("", {})
    mandatory = [[v for v in each["violations"] if v["level"] == "mandatory"] for each in (first, later)]
    assert mandatory[0] == mandatory[1] != []


@pytest.mark.slow
def test_every_way_to_load_yaml_gives_its_objects_to_the_pack(tmp_path):
    program = """
import yaml
text = open("pod.yaml").read()
ours = pulumi.ResourceOptions(provider=k8s.Provider("ours", namespace="orders"))
old = k8s.yaml.ConfigFile("old", file="pod.yaml")
pulumi.export("name", old.get_resource("v1/Pod", "shell").metadata.name)
k8s.yaml.v2.ConfigGroup("files", files=["po*.yaml", "https://manifests.invalid/?token=hidden"], opts=ours)
k8s.yaml.v2.ConfigGroup("text", yaml=pulumi.Output.secret(text), resource_prefix="p")
k8s.yaml.v2.ConfigGroup("objects", objs=list(yaml.safe_load_all(text)))
custom = {"apiVersion": "a.io/v1", "kind": "B", "metadata": {"name": "c"}}
for number in range(8):  # More than a small pool of threads could serve at once.
    k8s.yaml.v2.ConfigGroup(f"n{number}", objs=[custom])
k8s.helm.v3.Chart("chart", k8s.helm.v3.ChartOpts(chart="web", repo="ours"))
k8s.kustomize.Directory("overlay", directory=".")
"""
    write(tmp_path, program, pod=POD)
    commit(tmp_path)
    code, answer = preview(tmp_path, "--base", "HEAD")
    assert (code, answer["errors"], changes(answer)) == (1, [], {})
    assert judged(answer) == {"shell", "files:orders/shell", "p:default/shell", "objects:default/shell"}
    assert by_name(answer)["p:default/shell"]["inputs"]["spec"] == "[secret]"
    assert by_name(answer)["n7:c"]["type"] == "kubernetes:a.io/v1:B"
    notes = "\n".join(answer["notes"])
    assert "the URL in kubernetes:yaml/v2:ConfigGroup files" in notes
    assert "helm.v3.Chart, kustomize.Directory" in notes
    assert "hidden" not in notes


@pytest.mark.slow
def test_clusters_imports_and_outputs_from_the_file_come_up_and_stay_the_same(tmp_path):
    program = """
import pulumi_eks as eks, pulumi_random as random
plain = aws.eks.Cluster("plain", role_arn="arn:aws:iam::1:role/r", vpc_config={"subnet_ids": ["a"]})
full = eks.Cluster("full", instance_type="t3.large")
eks.ManagedNodeGroup("nodes", cluster=full, node_role_arn=full.instance_roles[0].arn)
kept = aws.sqs.Queue("kept", name="kept", opts=pulumi.ResourceOptions(import_="kept"))
api = aws.appsync.GraphQLApi("api", authentication_type="AWS_IAM")
parts = [
    plain.identities[0].oidcs[0].issuer, plain.vpc_config.vpc_id, plain.certificate_authority.data,
    full.eks_cluster.endpoint, full.eks_cluster.id, full.core.oidc_provider.url, full.get_kubeconfig(),
    kept.url, random.RandomPet("pet").id, api.uris["GRAPHQL"],
    k8s.core.v1.Service.get("web", "orders/web").status.load_balancer.ingress[0].hostname,
]
on_it = pulumi.ResourceOptions(provider=k8s.Provider("full", kubeconfig=full.kubeconfig_json))
data = {"a": pulumi.Output.concat(*parts)}
k8s.core.v1.ConfigMap("seen", metadata={"namespace": "a"}, data=data, opts=on_it)
"""
    given = "outputs: {'aws:appsync/graphQLApi:GraphQLApi': {uris: {GRAPHQL: given-uri}}}"
    write(tmp_path, program, offline=given)
    commit(tmp_path)
    for flags in ([], ["--base", "HEAD"]):
        code, answer = preview(tmp_path, *flags)
        assert (code, answer["errors"], judged(answer)) == (1, [], {"plain"})
        assert "given-uri" in by_name(answer)["seen"]["inputs"]["data"]["a"]
        assert "eks:index:Cluster full, eks:index:ManagedNodeGroup nodes" in "\n".join(answer["notes"])
        assert "placeholder" not in json.dumps([list(by_name(answer)), answer["violations"]])
    assert changes(answer) == {}


@pytest.mark.slow
def test_another_provider_is_found_in_the_projects_own_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (site,) = tmp_path.glob(".venv/lib/*/site-packages")
    (site / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    write(tmp_path, "pulumi.CustomResource('acme:index:Rocket', 'r', {'fuel': 1})")
    code, answer = preview(tmp_path)
    assert code == 2
    assert [error.partition(",")[0] for error in answer["errors"]] == ["The provider acme has no stand-in"]

    (site / "pulumi_acme").mkdir()
    (site / "pulumi_acme" / "pulumi-plugin.json").write_text('{"resource": true, "name": "acme"}')
    code, answer = preview(tmp_path)
    assert (code, by_name(answer)["r"]["inputs"]) == (0, {"fuel": 1})
    assert "placeholders: acme." in answer["notes"][-1]


@pytest.mark.slow
def test_an_edit_of_an_explicit_provider_is_a_change(tmp_path):
    program = "aws.sqs.Queue('q', opts=pulumi.ResourceOptions(provider=aws.Provider('ours', token='old')))"
    write(tmp_path, program)
    commit(tmp_path)
    write(tmp_path, program.replace("old", "new"))
    lines = [
        " ".join(line.split()) for line in command(tmp_path, "preview", "--base=HEAD").stdout.splitlines()
    ]
    assert "~ aws provider ours (token)" in lines
    assert lines[-1] == "Acceptable: 1 to update, 1 unchanged."


@pytest.mark.slow
def test_the_projects_config_is_read_as_pulumi_reads_it(tmp_path):
    write(tmp_path, "aws.sqs.Queue('q', name=pulumi.Config().require('mode'))")
    (tmp_path / "Pulumi.yaml").write_text("name: mine\nruntime: python\nconfig: {mode: {default: off}}")
    assert by_name(preview(tmp_path)[1])["q"]["inputs"] == {"name": "off"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("json.loads(aws.ssm.get_parameter(name='a').value)", "at __main__.py, line 2: json.decoder.JSON"),
        (
            "pulumi.StackReference('organization/a/b'); pulumi.StackReference('c')",
            "Pass those values as config",
        ),
        ("k8s.yaml.v2.ConfigFile('f', file='absent.yaml')", "absent.yaml of"),
        ("k8s.yaml.ConfigFile('f', file='bad.yaml')", "not valid YAML at line 2"),
        ("aws.iam.get_policy_document(statements=[{'sid': 'a'}] * 2)", "same Sid. Rename one."),
        (
            "aws.rds.Instance('d', instance_class='c', port='a-secret')",
            "the inputs of aws:rds/instance:Instance",
        ),
    ],
)
def test_what_stops_is_one_short_message(tmp_path, program, said):
    write(tmp_path, program, bad="a: b\nc: a-secret: d")
    code, answer = preview(tmp_path)
    (error,) = answer["errors"]
    assert code == 2
    assert said in error
    assert len(error) < 350
    assert "Traceback" not in error
    assert "a-secret" not in error


@pytest.mark.slow
def test_an_sdk_cannot_download(tmp_path):
    asked = []

    class Recording(BaseHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.requestline)

    with HTTPServer(("127.0.0.1", 0), Recording) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        write(
            tmp_path, f"k8s.yaml.ConfigFile('f', file='http://127.0.0.1:{server.server_port}/?token=hidden')"
        )
        code, answer = preview(tmp_path, no_proxy="127.0.0.1")
        server.shutdown()
    (error,) = answer["errors"]
    assert (code, asked) == (2, [])
    assert "line 2: it tried to reach the network" in error
    assert "hidden" not in error
