# Everything but the CRD. Deleting this leaves every set, and its workloads, in place.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../rbac
- ../manager
- ../webhook
