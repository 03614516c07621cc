# The default install under the API group apps.poolpatch.dev, for a cluster in
# which current OpenYurt has the CRD yurtappsets.apps.openyurt.io.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- target: {kind: CustomResourceDefinition}
  patch: |
    - {op: replace, path: /metadata/name, value: yurtappsets.apps.poolpatch.dev}
    - {op: replace, path: /spec/group, value: apps.poolpatch.dev}
    - {op: replace, path: /spec/names/shortNames, value: [pyas]}
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --api-group=apps.poolpatch.dev}
- target: {kind: ValidatingWebhookConfiguration}
  patch: |
    - {op: replace, path: /webhooks/0/rules/0/apiGroups, value: [apps.poolpatch.dev]}
- target: {kind: ClusterRole, name: poolpatch-(view|edit)}
  patch: |
    - {op: replace, path: /rules/0/apiGroups, value: [apps.poolpatch.dev]}
# The role is generated. If its rules move, these tests fail the build.
- target: {kind: ClusterRole, name: poolpatch}
  patch: |
    - {op: test, path: /rules/5/resourceNames/0, value: yurtappsets.apps.openyurt.io}
    - {op: replace, path: /rules/5/resourceNames/0, value: yurtappsets.apps.poolpatch.dev}
    - {op: test, path: /rules/8/apiGroups/0, value: apps.openyurt.io}
    - {op: replace, path: /rules/8/apiGroups/0, value: apps.poolpatch.dev}
    - {op: test, path: /rules/9/apiGroups/0, value: apps.openyurt.io}
    - {op: replace, path: /rules/9/apiGroups/0, value: apps.poolpatch.dev}
    - {op: test, path: /rules/10/apiGroups/0, value: apps.openyurt.io}
    - {op: replace, path: /rules/10/apiGroups/0, value: apps.poolpatch.dev}
