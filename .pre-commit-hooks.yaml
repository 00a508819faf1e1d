- id: eks-platform-check
  name: eks-platform check
  description: Validates the stack files that changed, and all of a project's when its Pulumi.yaml did.
  entry: eks-platform check
  # With `python`, pre-commit would install a second copy of eks-platform, and all the providers' SDKs.
  language: system
  files: (^|/)Pulumi(\.[^/]+)?\.(ya?ml|json)$
  require_serial: true
  # Otherwise pre-commit hides the warnings of an acceptable file.
  verbose: true
