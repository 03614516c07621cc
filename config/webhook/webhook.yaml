# The operator fills this with its certificates, and the caBundle below to match.
apiVersion: v1
kind: Secret
metadata:
  name: poolpatch-webhook
  namespace: poolpatch-system
---
apiVersion: v1
kind: Service
metadata:
  name: poolpatch-webhook
  namespace: poolpatch-system
spec:
  selector: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: poolpatch-webhook
webhooks:
- name: yurtappsets.poolpatch.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig:
    service: {name: poolpatch-webhook, namespace: poolpatch-system, path: /validate}
  rules:
  - apiGroups: [apps.openyurt.io]
    apiVersions: [v1alpha1]
    resources: [yurtappsets]
    operations: [CREATE, UPDATE]
  # Even failing closed, with the operator down, a set can still be labelled and deleted.
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec
