# For the Prometheus Operator, beside the default install.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- monitor.yaml
- alerts.yaml
