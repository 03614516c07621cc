apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: nginx, image: "nginx:1.27"}]}}}}}
  topology:
    pools:
    - {name: north, replicas: 2, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [north]}]}}
    - {name: south, replicas: 1, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [south]}]},
       patch: {spec: {template: {spec: {containers: [{name: nginx, image: "nginx:1.28"}]}}}}}
