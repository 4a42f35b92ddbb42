{{- /* Helm never upgrades the files in a chart's crds/ folder, so these are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
