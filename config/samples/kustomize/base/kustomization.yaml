apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components:
- ../../../kustomize
resources:
- set.yaml
configMapGenerator:
- name: settings
  literals: [LOG_LEVEL=info]
