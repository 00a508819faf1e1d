apiVersion: v2
name: small
description: A chart whose objects the tests choose through its values
version: 1.0.0
kubeVersion: ">=1.30.0-0"
