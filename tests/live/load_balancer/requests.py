"""Reads the requests of AWS's query protocol."""


def nested(parameters):
    """Turns `Tags.member.1.Key` into dictionaries and lists. Every value stays a string."""
    tree = {}
    for path, value in parameters.items():
        *parents, last = (part for part in path.split(".") if part != "member")
        branch = tree
        for part in parents:
            branch = branch.setdefault(part, {})
        branch[last] = value
    return _with_lists(tree)


def _with_lists(tree):
    if not isinstance(tree, dict):
        return tree
    if tree and all(map(str.isdigit, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(branch) for key, branch in tree.items()}


def tags_of(sent):
    """In any of the places where ELB and EC2 take them."""
    [holder] = sent.get("TagSpecification", [sent])
    return {tag["Key"]: tag.get("Value", "") for tag in holder.get("Tags") or holder.get("Tag") or ()}
