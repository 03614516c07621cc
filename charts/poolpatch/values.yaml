# No image is published. Build one with "make image", and load or push it.
image:
  repository: localhost/poolpatch
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads. All serve the webhook.
replicas: 2

# apps.poolpatch.dev, to run beside current OpenYurt. Sets then have that group in their apiVersion.
apiGroup: apps.openyurt.io

# The namespaces to watch, and to be given access to. Empty means all.
namespaces: []

crd:
  # The CRD is upgraded with the release, and kept when that is uninstalled.
  install: true

webhook:
  enabled: true
  # With Fail, no set's spec can change while the webhook is down.
  failurePolicy: Ignore

# For the Prometheus Operator.
prometheus:
  serviceMonitor: false
  alerts: false
  # Labels by which your Prometheus selects those two.
  labels: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
extraArgs: []
