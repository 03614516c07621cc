apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: till
spec:
  topology:
    pools:
    - name: north
      replicas: 3
