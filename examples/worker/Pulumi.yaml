name: worker-example
description: A Temporal worker with no stored secret, which scales on its backlog
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: ../../.venv
config:
  pulumi:disable-default-providers:
    value: [kubernetes]
