image: registry.example.com/orders-reader:1.0.0
serviceAccount: reader
queueUrl: ""
