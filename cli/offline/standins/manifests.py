"""Kubernetes objects from YAML, as the provider's ConfigFile and ConfigGroup read them."""

import glob
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

import yaml

from eks_platform_core.wire import revealed
from eks_platform_core.yaml_reader import FAST_LOADER, RefusedYaml, checked

from .sdk import Sdks
from .values import Invalid, Properties, overlaid, secret, values_at

_CLUSTER_WIDE = {
    *("APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding"),
    *("CustomResourceDefinition", "DeviceClass", "FlowSchema", "IPAddress", "IngressClass", "Namespace"),
    *("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "Node"),
    *("PersistentVolume", "PriorityClass", "PriorityLevelConfiguration", "ResourceSlice", "RuntimeClass"),
    *("ServiceCIDR", "StorageClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
    *("ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass"),
}
_Loader: Any = type("Loader", (FAST_LOADER,), {})
for _tag in ("binary", "timestamp", "value"):  # To Kubernetes these are text.
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


def documents(text: str | bytes, source: str) -> list[Any]:
    try:
        loaded = yaml.load_all(checked(text, _Loader), _Loader)
        return [_as_json(document) for document in loaded if document is not None]
    except RefusedYaml as error:
        raise Invalid(f"{source}: it {error}") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise Invalid(f"{source}: it is not valid YAML{where}. Correct it") from None


def is_remote(file: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]*://", file))


def files_in(inputs: Properties) -> list[str]:
    return [str(file) for file in revealed(inputs.get("files") or [inputs.get("file")]) if file]


def objects_in(inputs: Properties, folder: Path, owner: str) -> Iterator[Properties]:
    """Yields the objects of a ConfigFile or ConfigGroup, except those that need a download."""
    for file in filterfalse(is_remote, files_in(inputs)):
        is_pattern = "files" in inputs and re.search(r"[*?\[]", file)
        for name in sorted(glob.glob(file, root_dir=folder, include_hidden=True)) if is_pattern else [file]:
            try:
                content = (folder / name).read_bytes()
            except OSError as error:
                raise Invalid(f"{name} of {owner}: {error.strerror}. Correct the path") from None
            yield from _validated(documents(content, name), name)

    text, objects = inputs.get("yaml", ""), inputs.get("objs", [])
    for manifest in _validated(documents(revealed(text), f"the yaml of {owner}"), owner):
        yield manifest if isinstance(text, str) else _as_secret(manifest)
    for index, plain in enumerate(revealed(objects)):
        has_secret = not isinstance(objects, list) or plain != objects[index]
        yield from (_as_secret(item) if has_secret else item for item in _validated([plain], owner))


def token(manifest: Properties) -> str:
    version = manifest["apiVersion"]
    return f"kubernetes:{version if '/' in version else f'core/{version}'}:{manifest['kind']}"


def with_namespace(objects: list[Properties], namespace: str, sdks: Sdks) -> Iterator[Properties]:
    """Adds the provider's namespace where a kind is known to need one: it is in the resource's name."""
    custom_kinds = {
        (values_at(crd, "spec.group"), values_at(crd, "spec.names.kind"))
        for crd in map(revealed, objects)
        if crd["kind"] == "CustomResourceDefinition" and values_at(crd, "spec.scope") == "Namespaced"
    }
    for manifest in objects:
        built_in = sdks.outputs(token(manifest)) and manifest["kind"] not in _CLUSTER_WIDE
        namespaced = built_in or (manifest["apiVersion"].partition("/")[0], manifest["kind"]) in custom_kinds
        needs_one = namespaced and not values_at(manifest, "metadata.namespace")
        yield overlaid(manifest, {"metadata": {"namespace": namespace}}) if needs_one else manifest


def _validated(manifests: Iterable[Any], source: str) -> Iterator[Properties]:
    for manifest in manifests:
        if isinstance(manifest, dict) and isinstance(manifest.get("items"), list):
            yield from _validated(manifest["items"], source)
        elif manifest != {}:
            for path in ("apiVersion", "kind", "metadata.name"):
                if not isinstance(values_at(manifest, path), str):
                    raise Invalid(f"{source}: an object has no {path}. Add it")
            hidden = ("data", "stringData") if token(manifest) == "kubernetes:core/v1:Secret" else ()
            yield {key: secret(value) if key in hidden else value for key, value in manifest.items()}


def _as_secret(manifest: Properties) -> Properties:
    """Marks everything as secret except the fields that name the object."""

    def hide_except(shown: tuple[str, ...], mapping: Properties) -> Properties:
        return {key: value if key in shown else secret(revealed(value)) for key, value in mapping.items()}

    metadata = hide_except(("name", "namespace"), manifest["metadata"])
    return hide_except(("apiVersion", "kind"), manifest) | {"metadata": metadata}


def _as_json(value: Any) -> Any:
    """YAML allows keys that are not text, such as a port."""
    if isinstance(value, dict):
        return {
            str(key).lower() if isinstance(key, bool) else str(key): _as_json(v) for key, v in value.items()
        }
    return [_as_json(item) for item in value] if isinstance(value, list) else value
