# The account, the roles, the address, the zone and the secret are examples.
config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:cluster:
    version: "1.36"
    publicAccessCidrs: [203.0.113.0/24]
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
    access:
      - principalArn: arn:aws:iam::111122223333:role/shop-pipeline
        policies: [{name: AmazonEKSEditPolicy, namespaces: [shop]}]
  eks-platform:namespaces:
    shop:
      podSecurity: restricted
      web:
        hosts: [shop.example.com]
        scheme: internet-facing
        sourceRanges: [0.0.0.0/0]
        hostedZoneId: Z0123456789ABCDEFGHIJ
      serviceAccounts:
        web:
          secrets: {stripe: "arn:aws:secretsmanager:eu-west-1:111122223333:secret:stripe-AbCdEf"}
