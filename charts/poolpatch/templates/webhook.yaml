{{- if .Values.webhook.enabled }}
{{- $name := print (include "poolpatch.fullname" .) "-webhook" }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
spec:
  selector: {{ include "poolpatch.labels" . }}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ $name }}}
webhooks:
- name: yurtappsets.poolpatch.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  clientConfig:
    service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /validate}
  rules:
  - apiGroups: [{{ include "poolpatch.group" . }}]
    apiVersions: [v1alpha1]
    resources: [yurtappsets]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec
  {{- with .Values.namespaces }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
  {{- end }}
{{- end }}
