apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
namePrefix: prod-
labels:
- pairs: {environment: prod}
  includeSelectors: true
patches:
- path: north.yaml
