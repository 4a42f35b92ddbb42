{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sweepjob.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sweepjob.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}]
      from:
        - podSelector:
            matchExpressions: [{key: sweepjob.dev/sweep-uid, operator: Exists}]
          namespaceSelector:
            {{- with .Values.watchNamespaces }}
            matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}]
            {{- else }} {}
            {{- end }}
        - podSelector:
            matchLabels:
              {{- include "sweepjob.selectorLabels" . | nindent 14 }}
    - ports: [{port: 8081}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
