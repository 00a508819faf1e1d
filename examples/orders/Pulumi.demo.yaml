# The account, the role and the address are examples.
config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:cluster:
    version: "1.36"
    publicAccessCidrs: [203.0.113.0/24]
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
    podSecurity: {orders: restricted}
