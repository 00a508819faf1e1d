import jsonschema
import pytest

from cli.offline.outcome import Outcome, Resource, Violation
from cli.project.project import Project
from cli.report.report import Report
from cli.report.sarif_format import as_sarif
from cli.report.source_map import SourceMap
from eks_platform_core.cis import CONTROLS
from eks_platform_core.messages import PACK_NAME
from tests.support.messages import EXPLANATIONS
from tests.support.sarif import fingerprints, placed, validated

TOP = "urn:pulumi:dev::shop::"
KEY, GROUP, INNER = f"{TOP}aws:kms/key:Key::key", f"{TOP}a:b:Group::group", f"{TOP}a:b:Group$c:d:E::inner"
OURS = f"{TOP}eks-platform:teams:Team$kubernetes:core/v1:Namespace::orders"


@pytest.fixture
def report(tmp_path):
    (tmp_path / ".git").mkdir()
    folder = tmp_path / "in frä"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("{name: shop, runtime: python}")
    (folder / "__main__.py").write_text("import keys\n\nGroup()\n")
    (folder / "my keys.py").write_text("\nKey()\n")
    (folder / "Pulumi.dev.yaml").write_text("config:\n  aws:region: a\n  eks-platform:namespaces: {}\n")
    (folder / "dev.yaml").write_text("exemptions:\n  - {rule: a}\n  - {rule: b}\n")

    def report(*violations, positions=(), **more):
        steps = [Resource(INNER, "c:d:E", "inner", "create", {}, parent=GROUP)]
        outcome = Outcome(
            1,
            steps=steps,
            violations=list(violations),
            positions=dict(positions),
            messages=EXPLANATIONS,
            **more,
        )
        source_map = SourceMap(Project.at(folder), folder / "Pulumi.dev.yaml", folder / "dev.yaml")
        return validated(as_sarif(Report("dev", outcome=outcome, source_map=source_map)))

    return report


def broken(rule, urn, text="It is off. Turn it on.", level="mandatory", pack=PACK_NAME):
    return Violation(rule, level, urn, f"It is on.\n{text}", pack)


def described(run):
    return run["tool"]["driver"]["rules"]


def test_each_result_is_where_its_fix_goes(report):
    positions = {
        KEY: "project:///my%20keys.py#2",
        GROUP: "project:///__main__.py#3",
        INNER: "project:///../../lib/site-packages/e.py#9",
    }
    run = report(
        broken("own", KEY),
        broken("in-a-library", INNER),
        broken("of-the-platform", OURS),
        broken("of-the-stack", "", level="advisory"),
        broken(
            "exemption-stale", "", "policies/exemptions/dev.yaml: exemptions[1] (b) is unused.", "advisory"
        ),
        broken("exemption-in-use", KEY, "Exempt: other: It is fine.", "advisory"),
        positions=positions,
    )
    assert placed(run) == {
        ("own", "error", "in%20fr%C3%A4/my%20keys.py", 2),
        ("in-a-library", "error", "in%20fr%C3%A4/__main__.py", 3),
        ("of-the-platform", "error", "in%20fr%C3%A4/Pulumi.dev.yaml", 3),
        ("of-the-stack", "warning", "in%20fr%C3%A4/__main__.py", 1),
        ("exemption-stale", "warning", "in%20fr%C3%A4/dev.yaml", 3),
    }
    assert run["automationDetails"] == {"id": "eks-platform/shop/dev/"}


def test_an_alert_stays_the_same_when_its_line_or_its_words_change(report):
    before = report(broken("own", KEY), positions={KEY: "project:///__main__.py#1"})
    after = report(
        broken("own", KEY, "A."), broken("own", KEY, "B."), positions={KEY: "project:///__main__.py#3"}
    )
    assert fingerprints(before) == fingerprints(after)
    assert after["results"][0]["message"]["text"] == "On key: A.\nOn key: B."


def test_a_rule_names_its_cis_controls_in_its_tags_and_its_help(report):
    [rule] = described(report(broken("eks-public-endpoint", KEY)))
    assert rule["properties"]["tags"] == ["security", "cis-eks-1.8.0/5.4.1", "cis-eks-1.8.0/5.4.2"]
    assert rule["help"]["text"].endswith("EKS Benchmark 1.8.0: 5.4.1 (covered), 5.4.2 (partly covered).")


def test_no_rule_has_more_tags_than_the_ten_that_github_shows(report):
    rules = described(report(*(broken(name, KEY) for control in CONTROLS for name in control.rules)))
    assert all(1 < len(rule["properties"]["tags"]) <= 10 for rule in rules)


@pytest.mark.parametrize(
    "violations",
    [
        [broken("own", KEY)],
        [broken("eks-public-endpoint", KEY, pack="acme")],
        [broken("eks-public-endpoint", KEY), broken("eks-public-endpoint", GROUP, pack="acme")],
    ],
    ids=["in our pack", "with our rule's name in another pack", "beside our rule of that name"],
)
def test_a_users_rule_gets_no_cis_control(report, violations):
    [rule] = described(report(*violations))
    assert rule["properties"]["tags"] == ["security"]
    assert "CIS" not in rule["help"]["text"]


def test_text_makes_no_link_and_no_placeholder(report):
    [result] = report(broken("own", KEY, "[a](https://example.com) {0} \x1b"))["results"]
    assert result["message"]["text"] == r"On key: [a] (https://example.com) {{0}} \x1b"


def test_a_refusal_is_a_result_and_a_broken_run_is_marked_as_failed(report):
    assert placed(report(errors=["No."])) == {("stack-refused", "error", "in%20fr%C3%A4/Pulumi.dev.yaml", 1)}
    for run in (
        report(errors=["No."], broken=True),
        validated(as_sarif(Report("dev", outcome=Outcome(2, errors=["No."], broken=True)))),
    ):
        [invocation] = run["invocations"]
        assert (run["results"], invocation["executionSuccessful"]) == ([], False)
        assert {"level": "error", "message": {"text": "No."}} in invocation["toolExecutionNotifications"]


def test_the_schema_refuses_a_wrong_log():
    with pytest.raises(jsonschema.ValidationError):
        validated(as_sarif(Report("dev")).replace('"note"', '"advisory"'))
