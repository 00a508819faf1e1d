"""Kubernetes objects from YAML, as the provider's ConfigFile and ConfigGroup read them."""

import glob
import re
from collections.abc import Iterable, Iterator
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
        # Not the error's own text, which quotes the line, and so perhaps a secret.
        mark = getattr(error, "problem_mark", None)
        raise Invalid(
            f"{source}: it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Correct it"
        ) from None


def is_remote(file: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]*://", file))


def files_in(inputs: Properties) -> list[str]:
    return [str(file) for file in revealed(inputs.get("files") or [inputs.get("file")]) if file]


def objects_in(inputs: Properties, folder: Path, owner: str) -> Iterator[Properties]:
    """The objects of a ConfigFile or ConfigGroup, less those that would have to be downloaded."""
    for file in files_in(inputs):
        if is_remote(file):
            continue
        is_pattern = "files" in inputs and re.search(r"[*?\[]", file)
        for name in sorted(glob.glob(file, root_dir=folder, include_hidden=True)) if is_pattern else [file]:
            try:
                content = (folder / name).read_bytes()
            except OSError as error:
                raise Invalid(f"{name} of {owner}: {error.strerror}. Correct the path") from None
            yield from _checked(documents(content, name), name)

    text, listed = inputs.get("yaml", ""), inputs.get("objs", [])
    for each in _checked(documents(revealed(text), f"the yaml of {owner}"), owner):
        yield each if isinstance(text, str) else _concealed(each)
    for index, plain in enumerate(revealed(listed)):
        has_secret = not isinstance(listed, list) or plain != listed[index]
        yield from (_concealed(each) if has_secret else each for each in _checked([plain], owner))


def token(manifest: Properties) -> str:
    version = manifest["apiVersion"]
    return f"kubernetes:{version if '/' in version else f'core/{version}'}:{manifest['kind']}"


def placed(objects: list[Properties], namespace: str, sdks: Sdks) -> Iterator[Properties]:
    """With the provider's namespace where a kind is known to need one, as it is in the resource's name."""
    defined = {
        (values_at(each, "spec.group"), values_at(each, "spec.names.kind"))
        for each in map(revealed, objects)
        if each["kind"] == "CustomResourceDefinition" and values_at(each, "spec.scope") == "Namespaced"
    }
    for each in objects:
        built_in = sdks.outputs(token(each)) and each["kind"] not in _CLUSTER_WIDE
        needs_one = built_in or (each["apiVersion"].partition("/")[0], each["kind"]) in defined
        has_one = values_at(each, "metadata.namespace")
        yield overlaid(each, {"metadata": {"namespace": namespace}}) if needs_one and not has_one else each


def _checked(found: Iterable[Any], source: str) -> Iterator[Properties]:
    for each in found:
        if isinstance(each, dict) and isinstance(each.get("items"), list):
            yield from _checked(each["items"], source)
        elif each != {}:
            for path in ("apiVersion", "kind", "metadata.name"):
                if not isinstance(values_at(each, path), str):
                    raise Invalid(f"{source}: an object has no {path}. Add it")
            hidden = ("data", "stringData") if token(each) == "kubernetes:core/v1:Secret" else ()
            yield {key: secret(value) if key in hidden else value for key, value in each.items()}


def _concealed(manifest: Properties) -> Properties:
    """Only what names the object stays in clear."""

    def but(shown: tuple[str, ...], mapping: Properties) -> Properties:
        return {key: value if key in shown else secret(revealed(value)) for key, value in mapping.items()}

    metadata = but(("name", "namespace"), manifest["metadata"])
    return but(("apiVersion", "kind"), manifest) | {"metadata": metadata}


def _as_json(value: Any) -> Any:
    """YAML allows keys that are no text, such as a port."""
    if isinstance(value, dict):
        return {
            str(key).lower() if isinstance(key, bool) else str(key): _as_json(v) for key, v in value.items()
        }
    return [_as_json(item) for item in value] if isinstance(value, list) else value
