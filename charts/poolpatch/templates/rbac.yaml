{{- $name := include "poolpatch.fullname" . }}
{{- $group := include "poolpatch.group" . }}
{{- $clusterScoped := list "customresourcedefinitions" "nodes" "subjectaccessreviews" "tokenreviews" "validatingwebhookconfigurations" }}
{{- $webhookOnly := list "secrets" "validatingwebhookconfigurations" }}
{{- /* Sort the generated rules by where they must hold. */}}
{{- $rules := dict "cluster" list "watched" list "own" list }}
{{- range .Files.Get "generated/role.yaml" | replace "apps.openyurt.io" $group | replace "poolpatch-webhook" (print $name "-webhook") | splitList "---\n" }}
{{- $role := fromYaml . }}
{{- range $role.rules }}
{{- $scope := eq $role.kind "Role" | ternary "own" (has (first .resources) $clusterScoped | ternary "cluster" "watched") }}
{{- if or $.Values.webhook.enabled (not (has (first .resources) $webhookOnly)) }}
{{- $_ := set $rules $scope (append (get $rules $scope) .) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
rules: {{- toYaml $rules.own | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "poolpatch.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}}
rules: {{- toYaml (empty .Values.namespaces | ternary (concat $rules.cluster $rules.watched) $rules.cluster) | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "poolpatch.subjects" . }}
{{- range .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}-sets, namespace: {{ quote . }}}
rules: {{- toYaml $rules.watched | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}-sets, namespace: {{ quote . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-sets}
{{ include "poolpatch.subjects" $ }}
{{- end }}
---
{{ .Files.Get "generated/user_roles.yaml" | replace "apps.openyurt.io" $group | replace "name: poolpatch-" (print "name: " $name "-") }}
