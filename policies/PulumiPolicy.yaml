description: Refuses insecure EKS clusters and what runs on them, whoever wrote the program
version: 0.2.0
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: ../.venv
