# The team applies this with: kubectl apply -f worker.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: orders}
spec:
  # KEDA sets the replicas.
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      serviceAccountName: worker
      # Longer than the minute that worker.py gives its activities.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/orders-worker:1.0.0
          env:
            - {name: CONNECTION, value: /var/run/temporal}
            - {name: TEMPORAL_NAMESPACE, value: orders}
            - {name: TASK_QUEUE, value: orders}
          volumeMounts: [{name: temporal, mountPath: /var/run/temporal, readOnly: true}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: temporal
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: "temporal:orders:write", expirationSeconds: 3600}
              - configMap: {name: temporal}
