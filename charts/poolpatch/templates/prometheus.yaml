{{- $name := include "poolpatch.fullname" . }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace }}
{{- with .Values.prometheus.labels }}{{ $_ := set $metadata "labels" . }}{{ end }}
{{- if .Values.prometheus.serviceMonitor }}
{{- $monitor := .Files.Get "generated/monitor.yaml" | fromYaml }}
{{- $_ := set $monitor.spec.selector.matchLabels "app.kubernetes.io/instance" .Release.Name }}
---
{{ set $monitor "metadata" $metadata | toYaml }}
{{- end }}
{{- if .Values.prometheus.alerts }}
{{- $alerts := .Files.Get "generated/alerts.yaml" | replace "name=\"poolpatch\"" (printf "name=%q" $name) | fromYaml }}
---
{{ set $alerts "metadata" $metadata | toYaml }}
{{- end }}
