{{- define "poolpatch.name" -}}
{{- if contains "poolpatch" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-poolpatch{{ end -}}
{{- end }}

{{/* A Service's name has at most 63 characters, and ours add up to eight. */}}
{{- define "poolpatch.fullname" -}}
{{ include "poolpatch.name" . | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "poolpatch.labels" -}}
{app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
{{- end }}

{{- define "poolpatch.subjects" -}}
subjects:
- {kind: ServiceAccount, name: {{ include "poolpatch.fullname" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{- /* "helm upgrade --reuse-values" brings no default for a value that is newer than the release. */}}
{{- define "poolpatch.group" -}}
{{ .Values.apiGroup | default "apps.openyurt.io" }}
{{- end }}
