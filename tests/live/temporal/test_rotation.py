"""The rotations of the manual, with pods of the old and the new step running side by side."""

from tests.live.processes import wait_until
from tests.live.temporal.advice import advice_for
from tests.live.temporal.clients import Greeting, frontend, internal
from tests.live.temporal.node import SERVERS
from tests.unit.components.temporal.plans import EXAMPLE, JWT, plan

STEPS = [{"generation": 1, "alsoTrust": 2}, {"generation": 2, "alsoTrust": 1}, {"generation": 2}]


def planned(ca=None, **database):
    changes = {"internalCa": ca, "frontend": {"jwt": JWT, "ca": ca}, "database": database}
    return plan(EXAMPLE | {"historyShards": 1} | changes)


def test_cas_and_password_rotate(empty_node, postgres, internet):
    node, token = empty_node, internet.token(aud="temporal", permissions=["orders:write"])

    def works():
        wait_until(lambda: frontend(node, token=token).grpc(7233) == "OK", "the frontend")
        return frontend(node, token=token).run(Greeting) == "Hello, Ada"

    postgres.add_user("temporal", "generated1")
    node.up(planned())
    old_admin = node.issued("temporal-admin-1")
    assert works()

    for step in STEPS:
        node.apply(planned(step))
        assert all(node.roll(role) for role in ("history", "internal-frontend"))
        assert works(), f"half-way through {step}"
        assert all(node.roll(role) for role in ("frontend", "matching", "worker"))
        node.run_job("namespaces")
    assert internal(node, generation=2, certificate=old_admin).alert(7236) == "TLSV1_ALERT_UNKNOWN_CA"
    assert frontend(node).server_certificate(7233).issuer.rfc4514_string() == "CN=temporal-frontend-ca-2"

    postgres.set_password("temporal", "generated2")
    assert "rejects Temporal's password" in advice_for(node.run_job("schema", check=False)[1])
    node.apply(planned(STEPS[-1], passwordGeneration=2))
    node.run_job("schema")
    assert all(node.roll(role) for role in SERVERS)
    assert works()
