{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sweepjob.metadata" . | nindent 2 }}
spec:
  # Unlike minAvailable, this never blocks the drain of a node that holds the only replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sweepjob.selectorLabels" . | nindent 6 }}
{{- end }}
