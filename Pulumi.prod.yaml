# yaml-language-server: $schema=cli/stack.schema.json
# Production: a private endpoint, a NAT gateway per zone, a multi-AZ database and deletion protection.
# The account, addresses and ARNs are examples.
config:
  aws:region: eu-west-1
  eks-platform:accountId: "444455556666"
  eks-platform:deletionProtection: true
  # Company rules: docs/guides/company-rules.md
  # eks-platform:tags: {CostCenter: "42"}
  # eks-platform:permissionsBoundaryArn: arn:aws:iam::444455556666:policy/boundary
  # eks-platform:mirror: {images: registry.example.com/mirror, charts: "oci://registry.example.com/charts"}
  eks-platform:network:
    cidr: 10.1.0.0/16
    natGateways: 3
    flowLogRetentionDays: 365
  eks-platform:cluster:
    version: "1.36"
    authenticationMode: API
    publicAccessCidrs: []
    privateAccess:
      cidrs: [10.1.0.0/16]  # The CI runners are in the VPC, so the first run needs awsOnly: docs/guides/private-cluster.md
    logRetentionDays: 365
    deployerRoleArn: arn:aws:iam::444455556666:role/deployer
    previewRoleArn: arn:aws:iam::444455556666:role/preview
    access:
      - principalArn: arn:aws:iam::444455556666:role/platform-admins
        grant: admin
      - principalArn: arn:aws:iam::444455556666:role/auditors
        grant: readOnly
      - principalArn: arn:aws:iam::444455556666:role/orders-team
        policies: [{name: AmazonEKSViewPolicy, namespaces: [orders]}]
    autoscaler: {}
    nodeGroups:
      default: {instanceTypes: [m6i.xlarge], minSize: 3, maxSize: 6}
  eks-platform:namespaces:
    orders:
      web:
        hosts: [orders.example.com, "*.orders.example.com"]
        hostedZoneId: Z0123456789ABCDEFGHIJ
        sourceRanges: [10.1.0.0/16]
      serviceAccounts:
        web:
          secrets: {stripe: "arn:aws:secretsmanager:eu-west-1:444455556666:secret:stripe-AbCdEf"}
  eks-platform:alarms:
    emails: [ops@example.com]
  eks-platform:backups:
    copyTo: eu-central-1
  eks-platform:tailscale:
    loginServer: https://login.example.com
    connectors:
      vpc: {routes: [10.1.0.0/16]}
  eks-platform:temporal:
    historyShards: 512
    frontend:
      jwt: {jwksUrls: ["https://id.example.com/keys"], audience: temporal}
    namespaces:
      orders: {retention: 30d}
    database: {multiAz: true}
  eks-platform:consul:
    backup: {}
    ui:
      mode: reencrypt
      scheme: internal
      hostname: consul.example.com
      hostedZoneId: Z0123456789ABCDEFGHIJ
      sourceRanges: [10.1.0.0/16]
  eks-platform:keda:
    namespaces: [orders]
