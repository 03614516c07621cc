apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: poolpatch
  namespace: poolpatch-system
spec:
  groups:
  - name: poolpatch
    rules:
    - alert: PoolpatchPoolsFailed
      expr: max by (namespace, set) (poolpatch_pools{phase="Failed"}) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "{{ $value }} pools have failed; see kubectl describe yas {{ $labels.set }} -n {{ $labels.namespace }}"
    - alert: PoolpatchPoolsBeingRemoved
      expr: max by (namespace, set) (poolpatch_pools{phase="Removing"}) > 1
      for: 1m
      labels: {severity: warning}
      annotations:
        summary: "{{ $value }} pools have left {{ $labels.namespace }}/{{ $labels.set }}, and go when their grace period ends"
    - alert: PoolpatchPoolsStuck
      expr: max by (namespace, set) (poolpatch_pools{phase="Progressing"}) > 0
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.namespace }}/{{ $labels.set }} has had pools in progress for an hour"
    - alert: PoolpatchRolloutStopped
      expr: max by (namespace, set, phase) (poolpatch_rollout_phase{phase=~"Halted|Held"}) > 0
      for: 1m
      labels: {severity: warning}
      annotations:
        summary: "A rollout is {{ $labels.phase }}; see kubectl yas status {{ $labels.set }} -n {{ $labels.namespace }}"
    - alert: PoolpatchFightingAnotherWriter
      expr: sum by (namespace, set) (increase(poolpatch_heals_total[1h])) > 10
      labels: {severity: warning}
      annotations:
        summary: "Something keeps changing the objects of {{ $labels.namespace }}/{{ $labels.set }}; its Healed events say what"
    - alert: PoolpatchHasNoLeader
      expr: absent(leader_election_master_status{name="poolpatch"} == 1)
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: "No poolpatch pod is leading: workloads keep running, but nothing is updated or healed"
