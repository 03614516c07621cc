{{- if .Values.crd.install }}
{{- /* Helm never upgrades what is in crds/, and a stale CRD prunes new fields. */}}
{{- $crd := .Files.Get "generated/crd.yaml" | fromYaml }}
{{- $group := include "poolpatch.group" . }}
{{- if ne $group $crd.spec.group }}
{{- $_ := set $crd.metadata "name" (print "yurtappsets." $group) }}
{{- $_ := set $crd.spec "group" $group }}
{{- $_ := set $crd.spec.names "shortNames" (list "pyas") }}
{{- end }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
