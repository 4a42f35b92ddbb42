{{- if .Values.userRoles.enabled }}
{{- range $role, $builtIn := dict "viewer" "view" "editor" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "sweepjob.fullname" $ }}-{{ $role }}
  labels:
    {{- include "sweepjob.labels" $ | nindent 4 }}
    {{- if $.Values.userRoles.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-{{ $builtIn }}: "true"
    {{- end }}
rules:
  - {apiGroups: [sweepjob.dev], resources: [sweepjobs, sweeptrials], verbs: [get, list, watch]}
  # Kubernetes' own view role reads pods' logs too.
  - {apiGroups: [sweepjob.dev], resources: [sweeplogs], verbs: [get, list]}
  {{- if eq $role "editor" }}
  # Creating a sweep runs pods, so grant this only where you would grant that.
  - {apiGroups: [sweepjob.dev], resources: [sweepjobs], verbs: [create, update, patch, delete, deletecollection]}
  # For `sweepjob import`, and for spec.stop, the only field of a trial that can be edited.
  - {apiGroups: [sweepjob.dev], resources: [sweeptrials], verbs: [create, update, patch]}
  # To be rid of a log that holds what it should not.
  - {apiGroups: [sweepjob.dev], resources: [sweeplogs], verbs: [delete, deletecollection]}
  {{- end }}
{{- end }}
{{- end }}
