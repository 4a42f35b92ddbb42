{{- define "sweepjob.sweepRules" }}
# Deleting serves ttlAfterFinished, and patching the annotation by which a restored sweep is known.
- {apiGroups: [sweepjob.dev], resources: [sweepjobs], verbs: [get, list, watch, patch, delete]}
# Restored trials get their owner back. Some clusters let only those who may delete an object do that.
- {apiGroups: [sweepjob.dev], resources: [sweeptrials], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [sweepjob.dev], resources: [sweepjobs/status, sweeptrials/status], verbs: [patch]}
- {apiGroups: [sweepjob.dev], resources: [sweeplogs], verbs: [get, list, create, patch, delete]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
# Events tell why a Job has no pod.
- {apiGroups: [""], resources: [events], verbs: [list, create]}
# The pods of a multi-node trial find each other through a headless Service.
- {apiGroups: [""], resources: [services], verbs: [create]}
{{- if dig "outputs" "ownClaims" true .Values.AsMap }}
# A sweep's own claim goes with the sweep, so the operator need not be able to delete any.
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
{{- end }}
{{- if .Values.annotationChannel.enabled }}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ include "sweepjob.reporterRole" . }}]
  verbs: [bind]
{{- end }}
{{- end }}

{{- define "sweepjob.tokenRules" }}
# Tells which pod a report comes from.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
{{- end }}

{{- define "sweepjob.leaseRules" }}
# RBAC cannot limit creation to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "sweepjob.fullname" . }}]
  verbs: [get, update]
{{- end }}

{{- $name := include "sweepjob.fullname" . }}
{{- /* --take-ownership would take a live release's roles too, and uninstalling that release could then remove them. */}}
{{- range (lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" (print $name "-tokens")).subjects }}
{{- if and (ne .namespace $.Release.Namespace) (lookup "apps/v1" "Deployment" .namespace $name) }}
{{- fail (printf "%s is still installed in the namespace %s: uninstall it first, which keeps its sweeps, or give this release another name" $name .namespace) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sweepjob.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "sweepjob.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "sweepjob.sweepRules" $)) }}
{{- end }}
{{- include "sweepjob.grant" (dict "root" . "name" (print $name "-tokens") "rules" (include "sweepjob.tokenRules" .)) }}
{{- include "sweepjob.grant" (dict "root" . "name" (print $name "-lease") "namespace" .Release.Namespace "rules" (include "sweepjob.leaseRules" .)) }}
