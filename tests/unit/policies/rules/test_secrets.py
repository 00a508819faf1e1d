"""A pod that mounts a SecretProviderClass."""

from components.cluster.settings.addons import SECRETS_STORE

from .cases_aws import aws
from .cases_kubernetes import k8s
from .test_references import PASSED, REFUSED, WARNED, app, levels, table

ADDON = aws("eks/Addon", "secrets", addonName=SECRETS_STORE)
CLASS = k8s("secrets-store.csi.x-k8s.io/v1:SecretProviderClass", "web", spec={"provider": "aws"})


def mounting(name, driver="secrets-store.csi.k8s.io"):
    csi = {"driver": driver, "volumeAttributes": {"secretProviderClass": name}}
    return app("volumes", [{"name": "secrets", "csi": csi}])


@table(
    the_class_exists=(PASSED, ADDON, CLASS.after("secrets"), mounting("web")),
    it_is_misspelt=(REFUSED, ADDON, CLASS.after("secrets"), mounting("wbe")),
    another_driver=(PASSED, mounting("wbe", "example.com")),
    no_add_on=(REFUSED, CLASS),
    it_does_not_wait_for_the_add_on=(WARNED, ADDON, CLASS),
)
def test_a_class_and_its_definition_must_exist(expected, resources):
    assert levels(*resources) == expected
