{{- if .Values.crd.install }}
{{- /* Helm never upgrades what is in crds/, and a stale CRD prunes new fields. */}}
{{- $crd := .Files.Get "generated/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
