# A release goes to one shop, then to the north a quarter at a time, and once
# someone has approved, to the rest. Each shop moves only in its own night.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: scanner
  annotations:
    kubernetes.io/change-cause: release 1.0
spec:
  selector:
    matchLabels: {app: scanner}
  topology:
    discovery:
      labelKey: example.com/shop
      inheritLabels: [topology.kubernetes.io/region]
    vars: {tz: Europe/Oslo}
  overlays:
  - name: south
    poolSelector:
      matchLabels: {topology.kubernetes.io/region: south}
    vars: {tz: Europe/Lisbon}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - {name: scanner, image: "registry.example/scanner:1.0"}
  rollout:
    waves:
    - name: canary
      pools: [shop-001]
      soak: 30m
    - name: north
      poolSelector:
        matchLabels: {topology.kubernetes.io/region: north}
      maxConcurrent: 25%
    - name: everywhere
      approval: Manual
    maxConcurrent: 10
    progressDeadline: 5m
    window: {start: "23:00", end: "05:00", timeZone: $(pool.vars.tz)}
