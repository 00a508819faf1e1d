from datetime import date

import pytest
import yaml

from cli.commands import baseline
from cli.errors import SetupError, StackFileError
from cli.offline.outcome import Outcome, Resource, Violation
from cli.project import exemption_file
from cli.report.exemptions import ExemptionNames, entry_for
from cli.report.report import Report
from eks_platform_core.exemptions import exemption_path
from eks_platform_core.messages import EXEMPTION_INVALID, PACK_NAME, RULE_FAILED
from policies.engine import exemption

DAY = date(2031, 6, 30)
NEW = [{"rule": "b", "resource": name, "reason": "Why: é #1", "expires": DAY} for name in ("no", "*a: [1]")]
OLD = "- rule: a\n  resource: old\n  reason: Kept."
INDENTED = "  " + OLD.replace("\n", "\n  ")
FLOW = '{"rule": "a", "resource": "old", "reason": "Kept."}'
LAYOUTS = {
    "empty": "",
    "comments": "# Nothing yet.",
    "marker": "---\n# Nothing yet.\n",
    "no value": "exemptions:",
    "no value, then a key": "exemptions:  # None yet.\nclusterAdmins: [a]\n",
    "other key": "clusterAdmins:\n  - a  # Ann\n# The end.",
    "closed": "---\nclusterAdmins: [a]\n...\n",
    "indented": f"# Head\nexemptions:\n{INDENTED}  # Why\n\n# Admins\nclusterAdmins:\n  - a\n",
    "flush": f"exemptions:\n{OLD}",
    "wide": "  exemptions:\n    -   rule: a\n        resource: old\n        reason: Kept.\n",
    "folded": "exemptions:\n- rule: a\n  resource: b\n  reason: >\n    c\n    # d\n\nclusterAdmins: []",
    "literal at the end": "exemptions:\n- rule: a\n  resource: old\n  reason: |\n    Kept.",
    "no date": f"exemptions:\n{OLD}\n  expires:\n",
    "anchors": "exemptions:\n- &a {rule: a, resource: old, reason: &r Kept.}\n- <<: *a\n  reason: *r\n- *a\n",
    "flow entries": f"exemptions:\n  - {FLOW}  # Why\n",
}
FLOW_STYLE = {
    "flow list": f"exemptions: [\n  {FLOW},  # Why\n]\n",
    "empty flow list": "exemptions: [\n  # Ask first.\n]\n",
    "json": f'{{"exemptions": [{FLOW}]}}',
    "json without the key": '{"clusterAdmins": ["a"]}',
    "empty json": "{}",
}
SAVED = {
    "unix": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def as_the_pack_reads(tmp_path, content):
    (tmp_path / "exemptions").mkdir(exist_ok=True)
    (tmp_path / "exemptions" / "dev.yaml").write_bytes(content)
    file = exemption.load(tmp_path, "shop", "dev", ["a", "b"])
    assert file.problems == []
    return file.cluster_admins, [(e.rule, e.resource, e.reason, e.expires) for e in file.exemptions]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_entries_are_added_and_every_byte_stays(tmp_path, text, save):
    before = save(text)
    after = exemption_file.append_entries(exemption_file.append_entries(before, NEW), NEW[:1])
    admins, held = as_the_pack_reads(tmp_path, before)
    assert as_the_pack_reads(tmp_path, after) == (
        admins,
        [*held, *(tuple(e.values()) for e in (*NEW, NEW[0]))],
    )
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    if b"\r" in before:
        assert after.count(b"\r") == after.count(b"\n")


@pytest.mark.parametrize("nothing", ["[]", "null", "~", "[ ]"])
def test_an_empty_value_gives_way_to_a_list(nothing):
    after = exemption_file.append_entries(f"exemptions: {nothing}  # Why\r\n".encode(), NEW).decode()
    assert after.startswith("exemptions:  # Why\r\n  - rule: b\r\n")


@pytest.mark.parametrize("text", FLOW_STYLE.values(), ids=FLOW_STYLE)
def test_a_list_or_a_file_in_flow_style_is_refused_with_the_fix(text):
    with pytest.raises(SetupError, match="as a list with hyphens"):
        exemption_file.append_entries(text.encode(), NEW)


def test_a_comment_stays_with_what_it_is_about():
    text = f"exemptions:\n{INDENTED}\n    # expires: never\n# Admins\nclusterAdmins: []\n"
    after = exemption_file.append_entries(text.encode(), NEW[:1]).decode()
    assert "# expires: never\n  - rule: b\n" in after
    assert after.endswith("2031-06-30\n# Admins\nclusterAdmins: []\n")


def refusal(path, rule="a", text="It is off.", by=PACK_NAME):
    return Violation(rule, "mandatory", f"urn:pulumi:dev::shop::{path}", f"Rule.\n{text}", by)


@pytest.fixture
def adopt(tmp_path, monkeypatch):
    """Runs `baseline` on a preview's outcome. tests/engine/cli/test_adoption.py has real ones."""
    (tmp_path / "Pulumi.yaml").write_text("{name: shop, runtime: {name: python, options: {virtualenv: env}}}")

    def adopt(*violations, **more):
        report = Report("dev", outcome=Outcome(1, violations=list(violations), **more))
        monkeypatch.setattr(baseline, "preview", lambda *arguments: report)
        return baseline.baseline(tmp_path, "dev", None, DAY, "Old.", print, print)

    return adopt


def test_a_resource_gets_the_shortest_name_that_is_its_own(adopt):
    innocent = Resource("urn:pulumi:dev::shop::a:b:D::shared", "a:b:D", "shared", "create", {})
    paths = ("a:b:C::alone", "a:b:C::shared", "a:b:P$a:b:C::twin", "a:b:Q$a:b:C::twin")
    done = adopt(*map(refusal, paths), refusal(paths[0], text="So is this."), steps=[innocent])
    assert [entry["resource"] for entry in yaml.safe_load(done.path.read_bytes())["exemptions"]] == [
        "alone",
        "a:b:C::shared",
        *(f"urn:pulumi:dev::shop::{path}" for path in paths[2:]),
    ]


def test_a_rule_that_no_exemption_covers_is_named_and_the_others_are_exempted(adopt):
    plain, barred = refusal("a:b:C::site"), refusal("a:b:C::app", "pod-admitted", "Correct the pod.")
    done = adopt(plain, barred)
    assert [entry["rule"] for entry in exemption_file.entries_in(done.path.read_bytes())] == ["a"]
    assert list(done.lines())[-1] == "  pod-admitted, on app: Correct the pod."
    assert (done.is_still_refused, adopt(refusal("a:b:C::blog")).is_still_refused) == (True, False)
    names = ExemptionNames(Outcome(1, violations=[plain, barred]))
    assert [bool(entry_for(each, names)) for each in (plain, barred)] == [True, False]


def test_a_new_pack_runs_in_the_projects_environment(adopt, tmp_path):
    adopt()
    settings = yaml.safe_load((tmp_path / "policies" / "PulumiPolicy.yaml").read_bytes())
    assert settings["runtime"] == {"name": "python", "options": {"virtualenv": "../env"}}


def test_a_shared_pack_keeps_each_projects_entries_apart(tmp_path, monkeypatch):
    report = Report("dev", outcome=Outcome(1, violations=[refusal("a:b:C::site")]))
    monkeypatch.setattr(baseline, "preview", lambda *arguments: report)

    def adopt(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "Pulumi.yaml").write_text(f"{{name: {name}, runtime: python}}")
        return baseline.baseline(tmp_path / name, "dev", tmp_path / "pack", DAY, "Old.", print, print)

    for name in "shop", "blog":
        assert adopt(name).path == exemption_path(tmp_path / "pack", name, "dev")
        assert len(exemption.load(tmp_path / "pack", name, "dev", ["a"]).exemptions) == 1
    assert exemption.load(tmp_path / "pack", "wiki", "dev", ["a"]).exemptions == []
    (tmp_path / "pack/exemptions/dev.yaml").write_text(f"exemptions:\n{OLD}")
    with pytest.raises(SetupError, match="applies to every project"):
        adopt("wiki")


def test_an_expired_exemption_is_not_renewed_and_a_link_stays_one(adopt, tmp_path):
    path, target = adopt().path, tmp_path / "kept elsewhere.yaml"
    target.write_text(f"exemptions:\n{OLD}\n  expires: 2020-01-01\n")
    target.chmod(0o640)
    path.unlink()
    path.symlink_to(target)
    done = adopt(refusal("a:b:C::old"), refusal("a:b:C::new"))
    assert [entry["resource"] for entry in done.expired] == ["old"]
    held = exemption_file.entries_in(target.read_bytes())
    assert [(e["resource"], e["expires"]) for e in held] == [("old", "2020-01-01"), ("new", "2031-06-30")]
    assert (path.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    ("violation", "more", "error"),
    [
        (refusal("a:b:C::c"), {"errors": ["Refused."]}, StackFileError),
        (refusal("a:b:C::c"), {"errors": ["Stopped."], "broken": True}, SetupError),
        (refusal("a:b:C::c", EXEMPTION_INVALID), {}, StackFileError),
        (refusal("a:b:C::c", text=f"{RULE_FAILED}KeyError."), {}, StackFileError),
        (refusal("a:b:C::c", by="another"), {}, SetupError),
    ],
)
def test_what_no_exemption_can_settle_writes_nothing(adopt, tmp_path, violation, more, error):
    with pytest.raises(error):
        adopt(refusal("a:b:C::plain"), violation, **more)
    assert [path.name for path in tmp_path.iterdir()] == ["Pulumi.yaml"]
