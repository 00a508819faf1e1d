# The account, the role, the address and the image are examples.
config:
  aws:region: eu-west-1
  worker-example:image: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/orders-worker:1.0.0
  eks-platform:accountId: "111122223333"
  eks-platform:cluster:
    version: "1.36"
    publicAccessCidrs: [203.0.113.0/24]
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
  eks-platform:namespaces:
    orders:
      podSecurity: restricted
      quota: {cpu: "4", memory: 8Gi}
      serviceAccounts:
        worker: {temporal: {orders: write}}
  eks-platform:temporal:
    frontend: {enabled: false}
    namespaces: {orders: {retention: 7d}}
  eks-platform:keda:
    scaledObjects:
      - namespace: orders
        name: worker
        maxReplicaCount: 10
        triggers:
          backlog: {type: temporal, metadata: {namespace: orders, taskQueue: orders}}
