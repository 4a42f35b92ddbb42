{{- define "sweepjob.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "sweepjob.fullname" -}}
{{- $name := include "sweepjob.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{ .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "sweepjob.selectorLabels" -}}
app.kubernetes.io/name: {{ include "sweepjob.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sweepjob.labels" -}}
{{ include "sweepjob.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/* The metadata of an object that is named after the release, in the release's namespace. */}}
{{- define "sweepjob.metadata" -}}
name: {{ include "sweepjob.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sweepjob.labels" . | nindent 2 }}
{{- end }}

{{- define "sweepjob.image" -}}
{{- $image := .Values.image }}
{{- $repository := required "No image is published: build the Dockerfile, push it, and set image.repository and image.tag" $image.repository }}
{{- if $image.digest -}}
{{ $repository }}@{{ $image.digest }}
{{- else -}}
{{/* A values file gives a numeric tag as a float, which would print as 2.0270102e+07. */ -}}
{{ $repository }}:{{ kindIs "float64" $image.tag | ternary (int64 $image.tag) $image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{- define "sweepjob.reporterRole" -}}
{{ include "sweepjob.fullname" . }}-reporter
{{- end }}

{{/* A role and its binding to the operator. Takes root, name, rules (YAML) and, unless it is cluster-wide, namespace. */}}
{{- define "sweepjob.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "sweepjob.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "sweepjob.fullname" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* Enforces the admission policy of the given name. */}}
{{- define "sweepjob.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels:
    {{- include "sweepjob.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}
