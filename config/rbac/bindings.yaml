apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: poolpatch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolpatch}
subjects:
- {kind: ServiceAccount, name: poolpatch, namespace: poolpatch-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: poolpatch
  namespace: poolpatch-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolpatch}
subjects:
- {kind: ServiceAccount, name: poolpatch, namespace: poolpatch-system}
