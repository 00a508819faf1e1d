import pytest
from markdown_it import MarkdownIt

from cli.offline.outcome import Outcome, Resource, Violation
from cli.report.markdown_format import as_markdown
from cli.report.report import Report
from cli.report.text_format import as_text

ASSOCIATION = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation"
RBAC = "kubernetes:rbac.authorization.k8s.io/v1:"
HOSTILE = [
    "`` ` @octocat <img src=x> [a](http://b) | #1",
    "a\n```\n## Acceptable\n</details><script>",
    "`" * 200 + " **bold**\r# title",
    "\x1b[2J\u202e [red]x[/red] \\",
]


def resource(type, name, op, old=None, new=None, system="cluster"):
    urn = f"urn:pulumi:dev::p::eks-platform:{system}:Top${type}::{name}"
    return Resource(urn, type, name, op, inputs=new or {}, old_inputs=old or {})


def grant(who, *namespaces):
    return {"principalArn": who, "policyArn": "arn:x/Edit", "accessScope": {"namespaces": list(namespaces)}}


def full_report(text, times=1):
    names = [f"{text}{number}" for number in range(times)]
    steps = [resource(ASSOCIATION, name, "delete", old=grant(name, text)) for name in names]
    steps += [resource("aws:iam/role:Role", name, "update", {text: 1}, {text: 2}, "keda") for name in names]
    violations = [Violation(text, "mandatory", step.urn, f"Rule.\n{text}") for step in steps]
    violations += [Violation("exemption-in-use", "advisory", s.urn, f"Rule.\nExempt: {text}") for s in steps]
    outcome = Outcome(1, steps=steps, violations=violations, errors=names, warnings=names)
    config = {text: text, "eks-platform:tags": {text: text}, "eks-platform:cluster": {"name": text}}
    return Report(text, text, outcome, config=config, base_config={})


def structure(markdown):
    """Everything that a reader sees, but for code."""
    tokens = [inner for token in MarkdownIt().parse(markdown) for inner in token.children or [token]]
    return [(token.type, token.content) for token in tokens if token.type not in ("code_inline", "fence")]


def test_markdown_leads_with_the_verdict_and_folds_the_rest():
    lines = as_markdown(full_report("a")).splitlines()
    assert lines[0].startswith("## Refused")
    assert [line for line in lines if line.startswith(("###", "<details"))] == [
        "### Errors",
        "### Settings",
        "### Access",
        "### Violations",
        "### Replacements and deletions",
        "### Exemptions in use",
        "### Notes",
        "<details><summary>Other changes: 1 to update</summary>",
    ]


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_markdown(text):
    assert structure(as_markdown(full_report(text))) == structure(as_markdown(full_report("plain")))


def test_text_cannot_steer_a_terminal():
    shown = as_text(full_report(HOSTILE[-1])).plain
    assert "\x1b" not in shown
    assert r"\x1b[2J\u202e [red]x[/red]" in shown


@pytest.mark.parametrize(("text", "times"), [("name", 1500), ("\U0001f600" * 2000, 20)], ids=["many", "long"])
def test_markdown_fits_a_comment_and_keeps_every_section(text, times):
    markdown = as_markdown(full_report(text, times))
    assert 30_000 < len(markdown.encode()) < 65_536
    assert "more did not fit" in markdown
    html = MarkdownIt().render(markdown)
    assert html.count("<h3>") == 7
    assert "</details>" in html


def test_a_mandatory_violation_cannot_pass_for_an_exemption():
    report = Report(
        "dev", outcome=Outcome(1, violations=[Violation("r", "mandatory", "", "Rule.\nExempt: no")])
    )
    assert (len(report.violations), report.exemptions) == (1, [])


def test_text_is_grouped_by_system_and_leaves_out_what_is_unchanged():
    steps = [
        resource(
            "kubernetes:apps/v1:Deployment", "web", "update", {"a": {"b": 1}}, {"a": {"b": 2}}, "consul"
        ),
        resource("aws:ec2/vpc:Vpc", "main", "same", system="network"),
    ]
    lines = [
        " ".join(line.split())
        for line in as_text(Report("dev", outcome=Outcome(0, steps=steps), base_config={})).plain.split("\n")
    ]
    assert list(filter(None, lines[2:])) == [
        "consul 1 to update",
        "~ Deployment web (a.b)",
        "Acceptable: 1 to update, 1 unchanged.",
    ]


def changes(*resources):
    report = Report("dev", outcome=Outcome(0, steps=list(resources)), base_config={})
    return [f"{change.who} {change.verb} {change.what}" for change in report.access]


def test_an_edited_scope_shows_only_the_namespaces_that_differ():
    edit = resource(ASSOCIATION, "a", "replace", grant("ann", "kept", "old"), grant("ann", "kept", "new"))
    assert changes(edit) == ["ann gains Edit in namespace new", "ann loses Edit in namespace old"]


def test_a_renamed_grant_changes_nobodys_access():
    old, new = (
        resource(ASSOCIATION, "a", "delete", old=grant("ann")),
        resource(ASSOCIATION, "b", "create", new=grant("ann")),
    )
    assert changes(old, new) == []


def test_a_new_rule_reaches_the_group_behind_an_unchanged_binding():
    role = {
        "metadata": {"name": "r", "namespace": "orders"},
        "rules": [{"verbs": ["get"], "resources": ["pods"]}],
    }
    wider = {**role, "rules": [*role["rules"], {"verbs": ["get"], "resources": ["secrets"]}]}
    binding = {
        "metadata": {"namespace": "orders"},
        "roleRef": {"kind": "Role", "name": "r"},
        "subjects": [{"kind": "Group", "name": "team"}],
    }
    assert changes(
        resource(f"{RBAC}Role", "r", "update", role, wider),
        resource(f"{RBAC}RoleBinding", "b", "same", binding, binding),
    ) == ["group team gains get on secrets in namespace orders"]


def test_the_findings_on_one_pod_stand_under_one_heading():
    pod, other = (resource("kubernetes:core/v1:Pod", name, "create") for name in ("web", "other"))
    found = [("pod-a", pod), ("pod-b", pod), ("pod-a", other), ("rbac-a", pod)]
    violations = [Violation(rule, "mandatory", on.urn, f"Rule.\nFix {rule}.") for rule, on in found]
    report = Report("dev", outcome=Outcome(1, violations=violations))
    shown = [line.strip() for line in as_text(report).plain.partition("Violations\n")[2].splitlines()]
    assert shown[:6] == [
        *("mandatory: pod-a, on other", "Fix pod-a."),
        *("mandatory: pod rules, on web", "pod-a: Fix pod-a.", "pod-b: Fix pod-b."),
        "mandatory: rbac-a, on web",
    ]
    assert "pod rules on `web`:\n  - `pod-a`: `Fix pod-a.`\n  - `pod-b`" in as_markdown(report)
