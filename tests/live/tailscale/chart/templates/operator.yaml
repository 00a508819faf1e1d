{{- $operator := .Values.operatorConfig }}
{{- $oauth := .Values.oauth }}
{{- /* Some values are pasted bare, as the real chart does, so that a missing quote shows. */}}
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: operator}}
  template:
    metadata:
      labels: {app: operator}
      annotations: {{ toJson $operator.podAnnotations }}
    spec:
      serviceAccountName: operator
      volumes:
        - name: credentials
          {{- if $oauth.audience }}
          projected: {sources: [{serviceAccountToken: {path: token, audience: {{ $oauth.audience }} }}]}
          {{- else }}
          secret: {secretName: operator-oauth}
          {{- end }}
      containers:
        - name: operator
          image: {{ $operator.image.repository }}:{{ $operator.image.tag }}
          volumeMounts:
            - name: credentials
              mountPath: /var/run/secrets/tailscale/serviceaccount
          env:
            {{- if $oauth.audience }}
            - {name: CLIENT_ID, value: {{ $oauth.clientId }} }
            {{- else }}
            - {name: CLIENT_ID_FILE, value: client_id}
            - {name: CLIENT_SECRET_FILE, value: client_secret}
            {{- end }}
            - {name: OPERATOR_HOSTNAME, value: {{ $operator.hostname }} }
            {{- range $name, $value := dict
              "OPERATOR_SECRET" "operator"
              "OPERATOR_LOGIN_SERVER" .Values.loginServer
              "OPERATOR_INITIAL_TAGS" (join "," $operator.defaultTags)
              "APISERVER_PROXY" .Values.apiServerProxyConfig.mode
              "PROXY_DEFAULT_CLASS" .Values.proxyConfig.defaultProxyClass
              "PROXY_IMAGE" (printf "%s:%s" .Values.proxyConfig.image.repository .Values.proxyConfig.image.tag)
              "PROXY_TAGS" .Values.proxyConfig.defaultTags }}
            - {{ dict "name" $name "value" $value | toJson }}
            {{- end }}
            {{- range $operator.extraEnv }}
            - {{ toJson . }}
            {{- end }}
---
# The real chart's narrower roles are tried only where that chart is whole.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tailscale-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: operator, namespace: {{ .Release.Namespace }} }]
{{- $impersonates := eq .Values.apiServerProxyConfig.allowImpersonation "true" }}
{{- range list "operator" "proxies" (ternary "kube-apiserver-auth-proxy" "" $impersonates) | compact }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ . }} }
{{- end }}
