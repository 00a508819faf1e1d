"""Helm charts"""

import re
from collections.abc import Iterator

from ..field import Field
from ..models.chart_values import active_values
from ..models.pods import UNPINNED, is_pinned
from ..resource import RELEASE, Resource, Stack
from ..rule import Findings, rule, stack_rule

_HOST_FLAGS = ("hostNetwork", "useHostNetwork", "hostPID", "hostIPC")
BEYOND_BASELINE = ("privileged", "hostPath", *_HOST_FLAGS)
_UNSAFE_FLAGS = ("privileged", "allowPrivilegeEscalation", *_HOST_FLAGS)
# The keys that the `restricted` level requires.
_HARDENING = ("allowPrivilegeEscalation", "capabilities", "drop", "runAsNonRoot", "seccompProfile", "type")
# Where these are null, Consul's chart writes a restricted context itself.
_NULL_BY_DEFAULT = (".server.containerSecurityContext", ".client.containerSecurityContext")


@rule(RELEASE)
def chart_pinned(release: Resource) -> Findings:
    """A chart from a repository has an exact version."""
    chart = release["chart"].text()
    fixed = chart.startswith((".", "/")) or chart.endswith(".tgz") or "@sha256:" in chart
    if not fixed and not re.fullmatch(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?", release["version"].text()):
        yield release["version"].problem("is absent or a range. State one version, such as 1.2.3.")


@rule(RELEASE)
def chart_images_pinned(release: Resource) -> Findings:
    """An image that a release's values set has a version tag or a digest."""
    for key, field, _ in active_values(release):
        if key == "tag" and "image" in field.path.lower():
            if field and not is_pinned(f"image:{field.text()}"):
                yield field.problem("can change under you. Use a version tag.")
        elif key in ("env", "extraEnv"):
            images = (item["value"] for item in field if item["name"].text().endswith("_IMAGE"))
            for image in (image for image in images if not is_pinned(image.text())):
                yield image.problem(UNPINNED)
        elif re.fullmatch(r"image(K8S|ConsulDataplane)?", key) and field and not field.is_mapping:
            # Without a tag it may be a repository, which the chart completes.
            is_full_name = ":" in field.text().rpartition("/")[2] or "chart/consul" in release.kinds
            if is_full_name and not is_pinned(field.text()):
                yield field.problem(UNPINNED)


@rule(RELEASE)
def chart_pod_security(release: Resource) -> Findings:
    """A release's values do not let its pods run as root, gain privileges or access the node."""
    for key, field, _ in active_values(release):
        if (
            (key in _UNSAFE_FLAGS and (field["enabled"] if field.is_mapping else field).flag())
            or (key.lower().endswith("securitycontext") and field.unknown)
            or (key == "runAsNonRoot" and not field.flag(default=True))
            or (key == "runAsUser" and field.number(default=-1) == 0)
            or (key == "hostPath" and field["path"])
            or (key == "seccompProfile" and field["type"].text() == "Unconfined")
            or (key == "capabilities" and set(field["add"].texts()) - {"NET_BIND_SERVICE"})
        ):
            yield field.problem("breaks the restricted Pod Security Standard. Remove it.")
    if release.is_platform_chart:
        for field in _lost_hardening(release):
            yield field.problem("takes away what the restricted Pod Security Standard asks for. Remove it.")


def _lost_hardening(release: Resource) -> Iterator[Field]:
    for parent in (release["values"], *(field for _, field, _ in active_values(release))):
        if "extraObjects" in parent.path:
            continue
        in_context = "securitycontext" in parent.path.lower()
        for key, field in parent.emptied():
            # KEDA's chart has a context for each of its programs.
            hardens = key in (*_HARDENING, "operator", "metricServer", "webhooks")
            default = field.path.endswith(_NULL_BY_DEFAULT)
            if (in_context and hardens) or (key.lower().endswith("securitycontext") and not default):
                yield field
        if in_context and parent.path.endswith(".drop") and parent.is_list and "ALL" not in parent.texts():
            yield parent


@rule(
    RELEASE,
    advisory="The other rules still run, and assume the chart's defaults for values that they cannot read.",
)
def chart_values_readable(release: Resource) -> Findings:
    """A release's values are inline, it has no post-renderer, and the extra objects in its values are plain
    manifests without templates."""
    for manifest in _unrendered_extras(release) if not release.is_platform_chart else ():
        if not manifest["kind"].text() or _is_template(manifest):
            yield manifest.problem(
                "is not a plain manifest, so no rule can tell what it creates. Write it without templates."
            )
    if release["postrender"]:
        yield release["postrender"].problem("is not run by the pack. Check what it changes.")
    if files := release["valueYamlFiles"]:
        yield files.problem(
            "is not read by the pack. Load the files in the program, and pass them as values."
        )


@rule(RELEASE, unknown="refuse")
def chart_extra_objects(release: Resource) -> Findings:
    """If the pack cannot render one of eks-platform's charts, the extra objects in its values are plain
    manifests, so that the rules can still check them."""
    fix = "Write each object out, or run `eks-platform charts`."
    for manifest in _unrendered_extras(release) if release.is_platform_chart else ():
        if _is_template(manifest) or not manifest["kind"].text():
            yield manifest.problem(f"is a template or no manifest, so no rule can tell what it makes. {fix}")
        elif manifest["kind"].text().endswith("List") or manifest["items"].is_list:
            yield manifest.problem(f"is a List. {fix}")


@rule(RELEASE)
def chart_renders(release: Resource) -> Findings:
    """Helm can render the release. A failure is refused only for eks-platform's charts, and only when all
    values are known. Any other failure is a warning."""
    rendering, values = release.rendering, release.inputs
    if rendering.failure and rendering.fails_on_up and release.is_platform_chart:
        yield values.problem(f"The chart does not render. {rendering.failure}. Correct the values.")
    elif rendering.failure:
        yield values.warning(
            f"The chart was not rendered, so only its values were judged. {rendering.failure}."
        )


@stack_rule(advisory="A preview never downloads a chart, and the rules still check the release's values.")
def chart_at_hand(stack: Stack) -> Findings:
    """Helm and each release's chart are on this machine, so that the rules can check the objects that the
    chart renders."""
    if releases := [release for release in stack.of(RELEASE) if release.rendering.skip_reason]:
        names = ", ".join(sorted({release.name for release in releases}))
        reasons = " or ".join(sorted({release.rendering.skip_reason for release in releases}))
        owner = (*stack.of("pulumi:pulumi:Stack"), *releases)[0]
        yield owner.inputs.problem(
            f"Only the values of {names} were judged, since {reasons}. Run `eks-platform charts`."
        )


def _unrendered_extras(release: Resource) -> list[Field]:
    items = release.extra_objects() if release.rendering.objects is None else ()
    return [manifest for item in items for manifest in item.documents()]


def _is_template(value: Field) -> bool:
    if value.is_mapping:
        return any("{{" in key or _is_template(item) for key, item in value.items())
    return any(map(_is_template, value)) if value.is_list else "{{" in value.known_text()
