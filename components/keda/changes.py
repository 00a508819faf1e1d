"""Changes to a deployed KEDA that the guard refuses."""

from collections.abc import Iterator

from ..common.paths import at
from ..guard.change import Change, Impossible, Run
from ..guard.deployed import RELEASE


def namespaces(run: Run) -> Iterator[Change]:
    """Pulumi updates the chart first and deletes last, when KEDA would no longer drop its finalizers."""
    if (settings := run.settings.keda) is None:
        return
    served = str(at(run.deployed.of("keda").one(RELEASE), "values.watchNamespace") or "")
    holding = {
        at(each, "metadata.namespace")
        for kind in ("ScaledObject", "ScaledJob", "TriggerAuthentication")
        for each in run.deployed.of("keda", any_name=True).all(kind).values()
    }
    if dropped := sorted(holding.intersection(served.split(",")) - set(settings.namespaces)):
        message = (
            f"the run would hang deleting objects in {', '.join(dropped)}. Remove those in an earlier run."
        )
        yield Impossible("keda.namespaces", served, ",".join(settings.namespaces), message)


CHECKS = (namespaces,)
