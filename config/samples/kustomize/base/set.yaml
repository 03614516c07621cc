apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: till
spec:
  selector:
    matchLabels: {app: till}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - name: till
              image: nginx:1.27
              envFrom:
              - configMapRef: {name: settings}
  topology:
    pools:
    - name: north
      replicas: 1
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [north]}
    - name: south
      replicas: 1
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [south]}
