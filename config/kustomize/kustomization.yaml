# Teaches kustomize about YurtAppSets. List this folder under "components".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
openapi:
  path: schema.json
configurations:
- fields.yaml
