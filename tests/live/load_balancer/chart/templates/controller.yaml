{{- $name := .Release.Name }}
{{- $account := .Values.serviceAccount.name }}
{{- $authority := genCA "test" 1 }}
{{- $certificate := genSignedCert $name nil (list (printf "%s.%s.svc" $name .Release.Namespace)) 1 $authority }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }} }
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: {{ $account }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      volumes: [{name: certificate, secret: {secretName: {{ $name }} }}]
      containers:
        - name: controller
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          securityContext: {{ toJson .Values.securityContext }}
          readinessProbe: {httpGet: {path: /readyz, port: 61779}}
          args:
            {{- range $flag, $value := dict
              "cluster-name" .Values.clusterName
              "ingress-class" .Values.ingressClass
              "aws-region" .Values.region
              "aws-vpc-id" .Values.vpcId
              "enable-shield" .Values.enableShield
              "enable-waf" .Values.enableWaf
              "enable-wafv2" .Values.enableWafv2
              "disable-ingress-class-annotation" .Values.disableIngressClassAnnotation
              "disable-ingress-group-name-annotation" .Values.disableIngressGroupNameAnnotation
            }}
            - --{{ $flag }}={{ $value }}
            {{- end }}
            {{- range $key, $value := .Values.defaultTags }}
            - --default-tags={{ $key }}={{ $value }}
            {{- end }}
            {{- range $gate, $value := .Values.controllerConfig.featureGates }}
            - --feature-gates={{ $gate }}={{ $value }}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }} }
spec: {selector: {app: controller}, ports: [{port: 443, targetPort: 9443}]}
---
{{- /* An upgrade keeps the certificate, which the running controller has loaded. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data | default (dict
  "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key)
) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }} }
data: {{ toJson $data }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $account }} }
---
# It is no admin, so the fence must know it for what it is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }} }
rules:
  - apiGroups: ["", networking.k8s.io, discovery.k8s.io, elbv2.k8s.aws]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects: [{kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace }} }]
{{- $writes := list "CREATE" "UPDATE" }}
{{- $gated := dict "matchLabels" (dict "elbv2.k8s.aws/pod-readiness-gate-inject" "enabled") }}
{{- $ingresses := .Values.webhookConfig.ingressValdationFailurePolicy }}
{{- /* Each has a path, an API group, a resource, operations, a failure policy and a namespace selector. */}}
{{- range $kind, $webhooks := dict
  "Mutating" (list
    (list "mutate-v1-pod" "" "pods" (list "CREATE") .Values.podMutatorWebhookConfig.failurePolicy $gated)
    (list "mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding" "elbv2.k8s.aws" "targetgroupbindings" $writes "Fail" dict)
  )
  "Validating" (list
    (list "validate-elbv2-k8s-aws-v1beta1-ingressclassparams" "elbv2.k8s.aws" "ingressclassparams" $writes "Fail" dict)
    (list "validate-networking-v1-ingress" "networking.k8s.io" "ingresses" $writes $ingresses dict)
  )
}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata: {name: {{ $name }} }
webhooks:
  {{- range $webhooks }}
  - name: {{ index . 2 }}.example.com
    clientConfig:
      caBundle: {{ index $data "ca.crt" }}
      service: {name: {{ $name }}, namespace: {{ $.Release.Namespace }}, path: /{{ index . 0 }} }
    rules:
      - {apiGroups: [{{ quote (index . 1) }}], apiVersions: ["*"], resources: [{{ index . 2 }}], operations: {{ toJson (index . 3) }} }
    failurePolicy: {{ index . 4 }}
    namespaceSelector: {{ toJson (index . 5) }}
    admissionReviewVersions: [v1]
    sideEffects: None
  {{- end }}
{{- end }}
