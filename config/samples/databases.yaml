# A StatefulSet for each site, on that site's storage class, with its own headless Service.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: cache
spec:
  selector:
    matchLabels: {app: cache}
  topology:
    vars: {storageClass: standard, size: 10Gi}
    pools:
    - name: north
      replicas: 2
      vars: {storageClass: fast-ssd, size: 50Gi}
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [north]}
    - name: south
      replicas: 1
      nodeSelectorTerm:
        matchExpressions:
        - {key: site, operator: In, values: [south]}
  workloadTemplate:
    statefulSetTemplate:
      spec:
        serviceName: $(resources.peers.name)
        template:
          spec:
            containers:
            - name: redis
              image: redis:7
              volumeMounts:
              - {name: data, mountPath: /data}
        volumeClaimTemplates:
        - metadata: {name: data}
          spec:
            storageClassName: $(pool.vars.storageClass)
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: $(pool.vars.size)}
  resources:
  - name: peers
    template:
      apiVersion: v1
      kind: Service
      spec:
        clusterIP: None
        ports: [{port: 6379}]
