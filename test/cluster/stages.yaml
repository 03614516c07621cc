# What KWOK does in place of a kubelet.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-turns-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      capacity: {cpu: "1000", memory: 4Ti, pods: "5000"}
      allocatable: {cpu: "1000", memory: 4Ti, pods: "5000"}
      conditions:
      - {type: Ready, status: "True", reason: Simulated, lastHeartbeatTime: "{{ Now }}", lastTransitionTime: "{{ Now }}"}
---
# A pod with an image tagged "broken" never starts, so that a release can fail.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-turns-ready
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
    - {key: '.spec.containers.[].image | select(endswith(":broken"))', operator: DoesNotExist}
  next:
    statusTemplate: |
      phase: Running
      startTime: "{{ Now }}"
      conditions:
      - {type: Ready, status: "True", lastTransitionTime: "{{ Now }}"}
      containerStatuses:
      {{ range .spec.containers }}
      - {name: "{{ .name }}", image: "{{ .image }}", ready: true, restartCount: 0, state: {running: {startedAt: "{{ Now }}"}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-finishes-terminating
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  next:
    delete: true
