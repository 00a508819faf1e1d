name: web-example
description: A team's public web service, with a host name, a certificate and a secret
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: ../../.venv
config:
  pulumi:disable-default-providers:
    value: [kubernetes]
