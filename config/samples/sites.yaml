# One Deployment for each of three sites. The factory's nodes are tainted, and
# the lab tries the next release with more logging.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: gateway
spec:
  selector:
    matchLabels: {app: gateway}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - name: nginx
              image: nginx:1.27
              env:
              - {name: LOG_LEVEL, value: info}
  topology:
    pools:
    - name: office
      replicas: 2
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [office]}
    - name: factory
      replicas: 2
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [factory]}
      tolerations:
      - {key: dedicated, value: factory, effect: NoSchedule}
    - name: lab
      replicas: 1
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [lab]}
      patch:
        spec:
          template:
            spec:
              containers:
              - name: nginx
                image: nginx:1.28
                env:
                - {name: LOG_LEVEL, value: debug}
