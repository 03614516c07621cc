# One pool for each recipe in docs/patches.md.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: recipes
spec:
  selector:
    matchLabels: {app: recipes}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - name: nginx
              image: nginx:1.27
              env:
              - {name: HOST, value: db}
              - {name: DEBUG, value: "1"}
              resources:
                limits: {memory: 128Mi}
            tolerations:
            - {key: edge, operator: Exists}
  topology:
    pools:
    - name: image
      patch:
        spec:
          template:
            spec:
              containers:
              - name: nginx
                image: nginx:1.28
    - name: env
      patch:
        spec:
          template:
            spec:
              containers:
              - name: nginx
                env:
                - {name: URL, value: "http://$(HOST):5432"}
                - {name: DEBUG, $patch: delete}
    - name: sidecar
      patch:
        spec:
          template:
            spec:
              $setElementOrder/containers: [{name: nginx}, {name: logs}]
              containers:
              - {name: logs, image: "busybox:1.37", command: [sleep, infinity]}
    - name: remove
      patch:
        spec:
          template:
            spec:
              containers:
              - name: nginx
                resources: {$patch: delete}
    - name: append
      jsonPatch:
      - op: add
        path: /spec/template/spec/tolerations/-
        value: {key: gpu, operator: Exists}
