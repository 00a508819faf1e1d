name: orders-example
description: A queue, a pod's role and a chart, on the platform
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: ../../.venv
config:
  # An object that lacks platform.options() is then refused, and does not go wherever kubectl points.
  pulumi:disable-default-providers:
    value: [kubernetes]
