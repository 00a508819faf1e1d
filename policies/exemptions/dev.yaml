# What the dev stack gives up to cost less. docs/guides/policy-pack.md describes this file.
exemptions:
  - rule: vpc-nat-per-zone
    resource: network
    reason: One NAT gateway costs a third of three, and dev can wait out a zone's failure.
  - rule: eks-deletion-protection
    resource: cluster-eksCluster
    reason: Dev is destroyed and rebuilt often.
  - rule: rds-multi-az
    resource: temporal
    reason: A standby doubles the database's cost, and dev can wait out a zone's failure.
  - rule: rds-deletion-protection
    resource: temporal
    reason: Dev is destroyed and rebuilt often.
