"""The stand-in for pulumi-random: values of the right form that are anything but random."""

import base64
import hashlib
import uuid

from .provider import ResourceSpec, StandIn
from .values import Properties, secret


class Random(StandIn):
    def computed(self, subject: ResourceSpec, olds: Properties) -> Properties:
        length = subject.inputs.get("length", subject.inputs.get("byteLength"))
        size = int(length) if isinstance(length, float) else 16
        noise = hashlib.shake_256(subject.seed.encode()).digest(size)
        text = noise.hex()[:size]
        match subject.type.rpartition(":")[2]:
            case "RandomPassword":
                return {"result": secret(text)}
            case "RandomString":
                return {"result": text}
            case "RandomUuid" | "RandomUuid4":
                return {"result": str(uuid.UUID(bytes=noise, version=4))}
            case "RandomBytes":
                return {"base64": secret(base64.b64encode(noise).decode()), "hex": secret(noise.hex())}
            case "RandomId":
                prefix = subject.inputs.get("prefix", "")
                return {
                    "hex": prefix + noise.hex(),
                    "dec": prefix + str(int.from_bytes(noise)),
                    "b64Std": prefix + base64.b64encode(noise).decode(),
                    "b64Url": prefix + base64.urlsafe_b64encode(noise).decode().rstrip("="),
                }
            case "RandomInteger":
                return {"result": subject.inputs.get("min", 0)}
            case "RandomShuffle" if isinstance(items := subject.inputs.get("inputs"), list):
                return {"results": items[: int(subject.inputs.get("resultCount", len(items)))]}
        return {}
