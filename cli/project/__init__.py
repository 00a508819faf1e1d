"""A project's files: Pulumi.yaml, stack files, exemption files and git revisions."""
