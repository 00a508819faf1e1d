"""The gossip key and the bootstrap token, for a stack that supplies none."""

import base64
import hashlib
import uuid

import pulumi
import pulumi_random as random

from ..base.resources.outputs import unknown_if_skipped


def generated_gossip_key(name: str, parent: pulumi.Resource) -> pulumi.Output[str]:
    return _random_bytes(name, parent).apply(lambda key: base64.b64encode(key).decode())


def generated_token(name: str, parent: pulumi.Resource) -> pulumi.Output[str]:
    return _random_bytes(name, parent).apply(lambda seed: str(uuid.UUID(bytes=seed[:16], version=4)))


def _random_bytes(name: str, parent: pulumi.Resource) -> pulumi.Output[bytes]:
    # Not RandomBytes or RandomUuid: their value is also their id, which is never encrypted.
    seed = random.RandomPassword(name, length=64, special=False, opts=pulumi.ResourceOptions(parent=parent))
    return unknown_if_skipped(seed.result).apply(lambda text: hashlib.sha256(text.encode()).digest())
