{{- with .Values.complaint }}{{ fail (printf "will not take %v" .) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      serviceAccountName: app
      containers:
        - name: app
          image: {{ .Values.picture | quote }}
          {{- if .Values.hardened }}
          resources: {requests: {cpu: 10m}, limits: {memory: 64Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
            {{- with .Values.almighty }}
            privileged: true
            {{- end }}
            {{- if hasKey .Values "user" }}
            runAsUser: {{ .Values.user }}
            {{- end }}
          {{- end }}
{{- range concat .Values.more (.Values.extraObjects | default list) }}
---
{{ tpl (toYaml .) $ }}
{{- end }}
