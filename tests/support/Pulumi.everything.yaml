# Every option that can stand beside the others.
config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:tags: {CostCenter: "42", "example.com/owner": Platform Team}
  eks-platform:permissionsBoundaryArn: arn:aws:iam::111122223333:policy/boundary
  eks-platform:network: {cidr: 10.2.0.0/16, zones: [eu-west-1a, eu-west-1b, eu-west-1c], flowLogRetentionDays: 30}
  eks-platform:cluster:
    name: everything
    version: "1.36"
    authenticationMode: API_AND_CONFIG_MAP
    publicAccessCidrs: [203.0.113.0/24]
    privateAccess: {cidrs: [10.9.0.0/16], securityGroupIds: [sg-0123456789abcdef0], tailnet: true}
    serviceCidr: 172.20.0.0/16
    supportType: STANDARD
    addonVersions: {vpc-cni: v1.20.4-eksbuild.2}
    autoscaler: {values: {extraArgs: {expander: least-waste}}}
    addons:
      metrics-server: {}
      coredns: {configuration: {replicaCount: 3}}
      amazon-cloudwatch-observability:
        serviceAccounts:
          cloudwatch-agent: {policyArns: ["arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy"]}
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
    previewRoleArn: arn:aws:iam::111122223333:role/preview
    access:
      - {principalArn: "arn:aws:iam::111122223333:role/auditors", grant: readOnly}
      - principalArn: arn:aws:iam::111122223333:role/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Admin_0123456789abcdef
        grant: admin
        username: "sso:{{SessionName}}"
      - principalArn: arn:aws:iam::444455556666:role/orders-team
        policies:
          - {name: AmazonEKSEditPolicy, namespaces: [orders, "dev-*"]}
          - {arn: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"}
        kubernetesGroups: [orders, node-viewers]
      - {principalArn: "arn:aws:iam::111122223333:role/karpenter-nodes", type: EC2_LINUX}
      - {principalArn: "arn:aws:iam::111122223333:role/windows-nodes", type: EC2_WINDOWS}
      - {principalArn: "arn:aws:iam::111122223333:role/fargate-pods", type: FARGATE_LINUX}
      - {principalArn: "arn:aws:iam::111122223333:role/hybrid-nodes", type: HYBRID_LINUX}
      - {principalArn: "arn:aws:iam::111122223333:role/auto-nodes", type: EC2, policies: [{name: AmazonEKSAutoNodePolicy}]}
    groups:
      orders:
        namespaces: [orders, billing]
        rules: [{apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, create]}]
      node-viewers:
        rules: [{resources: [nodes], verbs: [get, list]}]
    podSecurity: {billing: restricted}
    nodeGroups:
      default:
        minSize: 3
        desiredSize: 4
        maxSize: 6
        labels: {team: platform}
        diskSizeGib: 80
        releaseGeneration: 1
        autoRepair: true
        maxUnavailable: 25%
      batch:
        instanceTypes: [m7g.large, m6g.large]
        spot: true
        zones: [eu-west-1a, eu-west-1b]
        release: 1.36.0-20261201
        maxUnavailable: 2
        minSize: 0
        maxSize: 10
        taints: [{key: example.com/batch, value: "true"}, {key: drain, effect: NoExecute}]
  eks-platform:namespaces:
    orders:
      podSecurity: restricted
      quota: {cpu: "20", memory: 64Gi, pods: 100, defaultCpu: 50m}
      ingressFrom: {namespaces: [monitoring], cidrs: [10.2.192.0/20]}
      allow: {loadBalancers: [internal], tailnet: {hostnames: ["orders-*"]}, triggers: [kafka]}
      serviceAccounts:
        worker:
          policyArns: ["arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess"]
          temporal: {orders: write, Billing_EU: read}
          secrets: {stripe: "arn:aws:secretsmanager:eu-west-1:111122223333:secret:stripe-AbCdEf"}
      web:
        hosts: [orders.example.com, "*.orders.example.com"]
        hostedZoneId: Z0123456789ABCDEFGHIJ
    shop:
      web:
        hosts: [shop.example.com]
        scheme: internet-facing
        certificateArn: arn:aws:acm:eu-west-1:111122223333:certificate/22222222-3333-4444-5555-666666666666
        sourceRanges: [0.0.0.0/0]
        webAclArn: arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/shop/33333333-4444-5555-6666-777777777777
  eks-platform:certManager: {values: {replicaCount: 2}}
  eks-platform:loadBalancerController: {values: {logLevel: debug}}
  eks-platform:tailscale:
    loginServer: https://login.example.com
    apiServerProxy: noauth
    connectors:
      vpc: {routes: [10.2.0.0/16], replicas: 2, tags: ["tag:router"]}
      exit: {exitNode: true}
    proxyGroups:
      egress: {type: egress}
      ingress: {type: ingress}
      api: {type: kube-apiserver, mode: noauth}
    recorders:
      sessions: {bucket: recordings, replicas: 2}
    values: {operatorConfig: {logging: debug}}
  eks-platform:temporal:
    version: 1.31.4
    historyShards: 1024
    placement: {spot: false, tolerates: [{key: example.com/platform}]}
    frontend:
      jwt: {jwksUrls: ["https://id.example.com/keys"], audience: temporal, permissionsClaim: roles}
      clientCertificates: {}
      tls: {dnsNames: [temporal.example.com]}
      ca: {generation: 1, alsoTrust: 2}
      tailnet: {hostname: temporal, domain: tail1234.ts.net, tags: ["tag:temporal"]}
      loadBalancer: {hostname: temporal.internal.example.com, sourceRanges: [10.2.0.0/16]}
    internalCa: {generation: 2, alsoTrust: 1}
    workerFrontend: {replicas: 1, ca: {generation: 1, alsoTrust: 2}}
    history: {replicas: 3}
    namespaces:
      orders: {retention: 7d, searchAttributes: {CustomerId: Keyword, Total: Double}, archival: true}
      Billing_EU: {retention: 36h}
    dynamicConfig: {frontend.namespaceRPS: [{value: 500, constraints: {namespace: orders}}]}
    ui:
      tailnet: {hostname: temporal-ui, domain: tail1234.ts.net, tags: ["tag:temporal-ui"]}
      codecEndpoint: https://codec.example.com
      codecPassAccessToken: true
      oidc: {issuerUrl: "https://id.example.com", clientId: ui, scopes: ["api://temporal/access"]}
    database: {restoreFrom: temporal-final, passwordGeneration: 2}
  eks-platform:consul:
    datacenter: eu
    backup: {everyHours: 12, retentionDays: 90}
    placement: {nodeGroups: [default]}
    extraSans: [consul.service.consul, 10.2.0.10]
    catalogSync: {namespaces: [orders]}
    ui:
      mode: stepdown
      scheme: internet-facing
      hostname: consul.example.com
      hostedZoneId: Z0123456789ABCDEFGHIJ
      sourceRanges: [203.0.113.0/24]
      tags: {Team: platform}
      annotations: {external-dns.kubernetes.io/ttl: "30"}
      tailnet: {hostname: consul}
    values: {global: {logLevel: debug}}
  eks-platform:backups: {copyTo: eu-central-1}
  eks-platform:alarms: {emails: [ops@example.com], database: {cpuPercent: 80}}
  eks-platform:keda:
    namespaces: [orders, billing]
    scalers:
      queue-depth:
        image: example.com/queue-depth:1.0.0
        port: 6000
        policyArns: ["arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess"]
        clients: [{namespace: billing, name: invoices}]
      native: {image: "example.com/native:2.0.0", port: 6443, tls: native}
    scaledObjects:
      - namespace: orders
        name: orders-worker
        fallback: {failureThreshold: 3, replicas: 2}
        advanced:
          horizontalPodAutoscalerConfig: {behavior: {scaleUp: {policies: [{type: Pods, value: 4, periodSeconds: 60}]}}}
        triggers:
          backlog: {scaler: queue-depth, metadata: {queue: orders}, roleArn: "arn:aws:iam::111122223333:role/reader"}
          wake: {scaler: native, type: external-push}
          tasks: {type: temporal, metadata: {namespace: Billing_EU, taskQueue: invoices}}
          queue: {type: aws-sqs-queue, metadata: {queueURL: "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"}}
          days: {type: cron, metadata: {timezone: Europe/Berlin, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: "2"}}
          load: {type: cpu, metadata: {value: "70"}}
          rate:
            type: prometheus
            authenticationRef: metrics
            useCachedMetrics: true
            metadata: {serverAddress: "https://prometheus.example.com", query: up, threshold: "10"}
    scaledJobs:
      - namespace: billing
        name: invoice-run
        job: {image: "example.com/invoices:3.1.0", args: [--once], activeDeadlineSeconds: 3600}
        failedJobsHistoryLimit: 5
        scalingStrategy: {strategy: accurate}
        triggers: {due: {scaler: queue-depth, metadata: {queue: invoices}}}
    values: {logging: {operator: {level: debug}}}
