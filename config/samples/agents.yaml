# A log agent on every node of every site, which tags what it sends with the site.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: logs
spec:
  selector:
    matchLabels: {app: logs}
  topology:
    discovery:
      labelKey: site
    pools:
    - name: factory
      tolerations:
      - {key: dedicated, value: factory, effect: NoSchedule}
    - name: lab
      paused: true
  workloadTemplate:
    daemonSetTemplate:
      spec:
        template:
          spec:
            containers:
            - name: agent
              image: registry.example/log-agent:1.0
              args: [--site=$(pool.name)]
