"""CustomResourceDefinitions for kinds that no chart at hand defines."""


def definition(api_version, kind, plural, schema, scope="Namespaced", **metadata):
    group, version = api_version.split("/")
    served = {"name": version, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", **metadata},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def with_fields(**fields):
    """The schema of an object that has these."""
    return {"type": "object", "properties": fields}
