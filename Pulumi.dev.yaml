# yaml-language-server: $schema=cli/stack.schema.json
# All five systems, at the lowest cost. The account, addresses, ARNs and the scaler's image are examples.
config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:deletionProtection: false
  eks-platform:network:
    cidr: 10.0.0.0/16
    natGateways: 1
  eks-platform:cluster:
    version: "1.36"
    authenticationMode: API
    publicAccessCidrs: [203.0.113.0/24]
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
    previewRoleArn: arn:aws:iam::111122223333:role/preview
    access:
      - principalArn: arn:aws:iam::111122223333:role/platform-admins
        policies: [{name: AmazonEKSClusterAdminPolicy}]
      - principalArn: arn:aws:iam::111122223333:role/auditors
        grant: readOnly
      - principalArn: arn:aws:iam::111122223333:role/orders-team
        policies: [{name: AmazonEKSEditPolicy, namespaces: [orders]}]
        kubernetesGroups: [orders]
    groups:
      orders:
        namespaces: [orders]
        rules:
          - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch, create, patch, delete]}
  eks-platform:namespaces:
    orders:
      quota: {cpu: "20", memory: 64Gi}
      serviceAccounts:
        worker: {temporal: {orders: write}}
  eks-platform:tailscale:
    loginServer: https://login.example.com
  eks-platform:temporal:
    historyShards: 512
    frontend:
      jwt: {jwksUrls: ["https://id.example.com/keys"], audience: temporal}
    namespaces:
      orders: {retention: 7d}
    database: {multiAz: false, instanceClass: db.t4g.medium}
  eks-platform:consul:
    ui:
      mode: reencrypt
      scheme: internal
      certificateArn: arn:aws:acm:eu-west-1:111122223333:certificate/11111111-2222-3333-4444-555555555555
      sourceRanges: [10.0.0.0/16]
  eks-platform:keda:
    scalers:
      queue-depth:
        image: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/queue-depth-scaler:1.0.0
        port: 6000
    scaledObjects:
      - namespace: orders
        name: orders-worker
        maxReplicaCount: 20
        triggers:
          backlog: {scaler: queue-depth, metadata: {queue: orders}}
          tasks: {type: temporal, metadata: {namespace: orders, taskQueue: orders}}
