apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
namePrefix: staging-
labels:
- pairs: {environment: staging}
  includeSelectors: true
images:
- {name: nginx, newTag: "1.28"}
configMapGenerator:
- name: settings
  behavior: merge
  literals: [LOG_LEVEL=debug]
