apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolpatch-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [apps.openyurt.io]
  resources: [yurtappsets, yurtappsets/status, yurtappsets/scale]
  verbs: [get, list, watch]
---
# These roles can already write every kind that a set can.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolpatch-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [apps.openyurt.io]
  resources: [yurtappsets, yurtappsets/scale]
  verbs: [create, update, patch, delete, deletecollection]
---
# Bind this to whatever scrapes the metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: poolpatch-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
