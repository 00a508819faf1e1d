"""Renders a release with Helm, since Pulumi never shows a pack the objects of one. Nothing is downloaded."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from eks_platform_core.chart_cache import cache_folder, chart_archive
from eks_platform_core.messages import NO_HELM
from eks_platform_core.wire import UNKNOWN, is_secret

from ..field import Unknown, parse_documents
from .platform import plain_values, quickened

EXTRA_OBJECTS = ("extraObjects", "extraManifests", "extraDeploy")
NO_CHART = "the chart is not on this machine"

# Valid as a name, a label and a tag, so that a chart treats it as it would the real value.
_PLACEHOLDER = "eksplatformplaceholder"
# Helm's own default is older than some charts allow.
_KUBERNETES = "1.36"
_LONGEST_REASON = 500
_KIND = re.compile(r"""^["']?kind\b.*""", re.MULTILINE)

Manifests = list[dict[str, Any]]


@dataclass(frozen=True)
class Rendering:
    objects: Manifests | None = None
    """None if there was no rendering. Extra objects that the values spell out are left out."""
    lacking: str = ""
    """Why Helm was not run."""
    failure: str = ""
    """Why Helm gave no objects."""
    certain: bool = False
    """Whether `up` would fail in the same way."""
    plain: Callable[[], Manifests] = list
    """What one of the platform's charts renders with none of the user's values."""


@dataclass
class Helm:
    pack: Path
    kubernetes: str = _KUBERNETES
    """The version of the stack's cluster, once that has been seen."""
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)

    def render(self, inputs: Mapping[str, Any], name: str) -> Rendering:
        """`inputs` are a release's, with secrets still marked. `name` is its chart's, if it is official."""
        release = _with_placeholders(inputs)
        values = release.get("values") or {}
        if not (chart := self._chart(release, name)):
            return Rendering(lacking=NO_CHART)
        if not (program := self._program()):
            return Rendering(lacking=NO_HELM)
        if not isinstance(values, dict):
            return Rendering(failure="The values are not known yet")

        def run(given: Mapping[str, Any]) -> Manifests:
            return self._template(program, chart, release, quickened(name, given))

        whole = values == (inputs.get("values") or {}) and not release.get("valueYamlFiles")
        try:
            objects = run(values)
        except _Failure as failure:
            return Rendering(failure=str(failure), certain=whole and failure.is_helms)

        @cache
        def plain() -> Manifests:
            try:
                return [] if (ours := plain_values(name, values)) is None else _unknown_again(run(ours))
            except _Failure:
                return []

        spelt_out = list(_extra_objects(values))
        return Rendering(_unknown_again([each for each in objects if each not in spelt_out]), plain=plain)

    def _chart(self, release: Mapping[str, Any], name: str) -> Path | None:
        chart, options = str(release.get("chart") or ""), release.get("repositoryOpts")
        repository = str(options.get("repo") or "") if isinstance(options, dict) else ""
        paths = [] if repository or not chart else [Path(chart)]
        if name and (folder := self.environment.get("CHARTS_DIR")):
            paths.append(Path(folder, name))
        paths.append(
            chart_archive(
                cache_folder(self.environment), repository, chart, str(release.get("version") or "")
            )
        )
        # Old CLIs start the pack in its own folder, and new ones in the project's.
        projects = (Path.cwd(), self.pack.parent, Path(self.environment.get("PWD", ".")))
        return next(filter(_is_chart, (project / path for path in paths for project in projects)), None)

    def _program(self) -> str | None:
        installed = (
            str(done.parent / "bin" / "helm")
            for done in cache_folder(self.environment).glob("helm-*/complete")
        )
        return shutil.which("helm", path=self.environment.get("PATH", "")) or max(installed, default=None)

    def _template(
        self, program: str, chart: Path, release: Mapping[str, Any], values: Mapping[str, Any]
    ) -> Manifests:
        flags = [
            f"--namespace={release.get('namespace') or 'default'}",
            f"--kube-version={self.kubernetes}",
            "--api-versions=policy/v1/PodDisruptionBudget",
            "--values=-",
            "--skip-tests",
            *([] if release.get("skipCrds") else ["--include-crds"]),
            *(["--no-hooks"] if release.get("disableWebhooks") else []),
        ]
        try:
            done = subprocess.run(
                [program, "template", *flags, "--", str(release.get("name") or "release"), chart],
                input=json.dumps(values, ensure_ascii=False),
                # Collecting garbage takes a fifth of so short a run.
                env={**self.environment, "KUBECONFIG": os.devnull, "GOGC": "off", "GOMEMLIMIT": "512MiB"},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=120,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise _Failure(f"Helm did not finish ({type(error).__name__})") from None
        if done.returncode:
            # Without that word it is not Helm that speaks, but a version manager's shim or the like.
            before, said, after = done.stderr.partition("Error: ")
            reason = " ".join((after or before).partition("Use --debug flag")[0].split())
            raise _Failure(f"Helm says: {reason[:_LONGEST_REASON].rstrip('.')}", is_helms=bool(said))
        return list(_objects(done.stdout))


class _Failure(Exception):
    def __init__(self, reason: str, is_helms: bool = False) -> None:
        super().__init__(reason)
        self.is_helms = is_helms


def _is_chart(path: Path) -> bool:
    """A folder with only values and CRDs is not one."""
    if os.path.isfile(path):
        return path.name.endswith((".tgz", ".tar.gz"))
    return os.path.isfile(path / "Chart.yaml") and any(
        os.path.isdir(path / d) for d in ("templates", "charts")
    )


def _objects(text: str) -> Iterator[dict[str, Any]]:
    for part in re.split(r"^---$", text, flags=re.MULTILINE):
        # Definitions are most of the text, and parsing them would take longer than Helm did.
        if _KIND.findall(part) == ["kind: CustomResourceDefinition"] and "\nitems:" not in part:
            continue
        if (documents := parse_documents(part)) is None:
            raise _Failure("Helm wrote YAML that the pack cannot read")
        yield from _unlisted(documents)


def _unlisted(documents: list[Any]) -> Iterator[dict[str, Any]]:
    """Kubernetes' clients take whatever has `items` for a list."""
    for document in documents:
        if isinstance(document, dict):
            yield from _unlisted(items) if isinstance(items := document.get("items"), list) else [document]


def _extra_objects(values: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for listed in (values.get(key) for key in EXTRA_OBJECTS):
        for item in (
            listed.values() if isinstance(listed, dict) else listed if isinstance(listed, list) else ()
        ):
            yield from _unlisted(parse_documents(item) or [] if isinstance(item, str) else [item])


def _with_placeholders(value: Any, secret: bool = False) -> Any:
    """No secret reaches Helm, whose errors quote values. A secret keeps its shape and its switches."""
    if is_secret(value):
        return _with_placeholders(value.get("value"), secret=True)
    if isinstance(value, dict):
        return {key: _with_placeholders(item, secret) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_placeholders(item, secret) for item in value]
    if value == UNKNOWN or (secret and value and isinstance(value, str)):
        return _PLACEHOLDER
    return 1 if secret and value and isinstance(value, float) else value


def _unknown_again(value: Any) -> Any:
    """So that no rule judges a placeholder as if it were the value."""
    if isinstance(value, dict):
        return {key: _unknown_again(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unknown_again(item) for item in value]
    return Unknown.VALUE if isinstance(value, str) and _PLACEHOLDER in value else value
