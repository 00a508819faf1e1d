"""RBAC objects, as manifests."""

RBAC = "rbac.authorization.k8s.io"


def grant(verbs, resource, *names):
    """`resource` is as kubectl writes it: resource[/subresource][.group]."""
    resource, _, group = resource.partition(".")
    rule = {"apiGroups": [group], "resources": [resource], "verbs": verbs.split()}
    return rule | ({"resourceNames": list(names)} if names else {})


def manifest(kind, name, namespace=None, **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": f"{RBAC}/v1", "kind": kind, "metadata": metadata, **body}


def binding(role, namespace=None, subject=None, kind="ClusterRole", name="team"):
    subjects = [subject or {"apiGroup": RBAC, "kind": "Group", "name": name}]
    reference = {"apiGroup": RBAC, "kind": kind, "name": role}
    scope = "RoleBinding" if namespace else "ClusterRoleBinding"
    return manifest(scope, name, namespace, roleRef=reference, subjects=subjects)


def granted(namespace, *rules, subject=None, name="team"):
    """A role and its binding: in `namespace`, or with None in the whole cluster."""
    kind = "Role" if namespace else "ClusterRole"
    return [manifest(kind, name, namespace, rules=list(rules)), binding(name, namespace, subject, kind, name)]
