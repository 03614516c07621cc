apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: poolpatch
  namespace: poolpatch-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
  endpoints:
  - port: metrics
    scheme: https
    # Keeps each set's namespace from being overwritten with the operator's.
    honorLabels: true
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # Each pod signs its own metrics certificate.
    tlsConfig: {insecureSkipVerify: true}
