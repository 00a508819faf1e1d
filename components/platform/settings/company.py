"""The keys `tags` and `mirror`."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated

from pydantic import AfterValidator

from eks_platform_core.keys import as_mapping, at

from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.fields import Text, matching
from ...base.settings.impact import (
    INHERITED,
)
from ...base.settings.model import Settings, rule

DEFAULT_TAGS = "aws:defaultTags"
_AWS_MOST_TAGS, _LONGEST_KEY, _LONGEST_VALUE = 50, 128, 256
# EKS, the controllers and the platform add their own.
MOST_TAGS = 40
# IAM, RDS and S3 all accept these. A comma would split a tag in the controllers' flags.
_TAG_TEXT = r"[\w .:/=+@-]*"
_RESERVED = re.compile(
    r"(aws|eks|rds):|KubernetesCluster$|CSIVolume(Snapshot)?Name$|([\w-]+\.)*(kubernetes\.io|k8s\.io|k8s\.aws|"
    r"csi\.aws\.com)\b",
    re.IGNORECASE,
)
_PATH = r"(:\d+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*"


def _aws_refusal(text: str, longest: int) -> str | None:
    if re.fullmatch(_TAG_TEXT, text) and len(text) <= longest:
        return None
    return f"is not one that AWS takes. Use up to {longest} letters, digits, spaces and _.:/=+@-"


def _tag_text(text: str, longest: int) -> str:
    if fault := _aws_refusal(text, longest):
        raise ValueError(fault)
    if ": " in text or text.endswith(":"):
        raise ValueError("would break a chart that writes it into YAML. Put a character after the colon.")
    return text


def _tag_key(text: str) -> str:
    if not text or "=" in text:
        raise ValueError("is not a tag's key. Write one with no =, like CostCenter.")
    if _RESERVED.match(text):
        raise ValueError("is AWS's or a controller's to set. Use a key of your own.")
    return _tag_text(text, _LONGEST_KEY)


def _distinct(tags: dict[str, str]) -> dict[str, str]:
    if len(tags) > MOST_TAGS:
        raise ValueError(f"leaves AWS and the controllers no room for theirs. Use at most {MOST_TAGS}.")
    seen: dict[str, str] = {}
    for key in tags:
        if (first := seen.setdefault(key.lower(), key)) != key:
            raise ValueError(f"has {first} and {key}, which IAM takes for one key. Keep one.")
    return tags


_TagKey = Annotated[Text, AfterValidator(_tag_key)]
_TagValue = Annotated[Text, AfterValidator(lambda text: _tag_text(text, _LONGEST_VALUE))]
Tags = Annotated[dict[_TagKey, _TagValue], AfterValidator(_distinct)]


def default_tag_problems(
    tags: Mapping[str, str], default_tags: object, ours: Collection[str]
) -> Iterator[Problem]:
    """The provider adds `aws:defaultTags` to each resource's own, which may have the keys in `ours` too."""
    defaults = as_mapping(at(default_tags, "tags"))
    for default, value in defaults.items():
        if fault := _aws_refusal(default, _LONGEST_KEY) or _aws_refusal(str(value), _LONGEST_VALUE):
            yield Problem((DEFAULT_TAGS, "tags", default), NOT_SHOWN, fault)
        elif default.lower().startswith("aws:"):
            yield Problem(
                (DEFAULT_TAGS, "tags", default), NOT_SHOWN, "is AWS's to set. Use a key of your own."
            )
        for key in (key for key in tags if key != default and key.lower() == default.lower()):
            message = f"is {default} in aws:defaultTags, and IAM refuses both on one role. Spell them alike."
            yield Problem(("tags", key), NOT_SHOWN, message)
    if (count := len({*tags, *defaults, *ours})) > _AWS_MOST_TAGS:
        message = (
            f"makes {count} tags on one resource, with `tags` and the platform's own, and AWS allows "
            f"{_AWS_MOST_TAGS}. Remove {count - _AWS_MOST_TAGS}."
        )
        yield Problem((DEFAULT_TAGS,), NOT_SHOWN, message)


_Address = Annotated[Text, AfterValidator(lambda text: text.rstrip("/"))]
_REGISTRY = matching(
    rf"[a-z0-9-]+((\.[a-z0-9-]+)+|(?=:)){_PATH}",
    "is not a registry. Write it like registry.example.com/mirror, with no https://.",
)
_CHART_REPOSITORY = matching(
    rf"oci://[a-z0-9.-]+{_PATH}|https://[A-Za-z0-9.-]+(:\d+)?(/[\w.~%+-]+)*",
    "is not a repository of charts. Write it like oci://registry.example.com/charts or "
    "https://charts.example.com, with no credentials.",
)


class MirrorSettings(Settings):
    """Where the platform's images and charts come from, in the place of the public registries."""

    images: Annotated[Annotated[_Address, _REGISTRY] | None, INHERITED] = None
    """A registry prefix that goes before each image's full name, as in
    `registry.example.com/mirror/docker.io/library/nginx`."""
    charts: Annotated[Annotated[_Address, _CHART_REPOSITORY] | None, INHERITED] = None
    """An `oci://` path or an `https://` Helm repository that has each chart under its original name."""

    @rule
    def _has_an_effect(self) -> Iterator[Problem]:
        if not (self.images or self.charts):
            yield ConfigWarning((), NOT_SHOWN, "has no effect. Set images, charts or both.")
