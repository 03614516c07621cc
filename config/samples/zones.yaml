# One web service across three zones, under one autoscaler. Zone a is the
# largest, and zone c is dear, so it never has more than two pods.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: storefront
spec:
  replicas: 4
  selector:
    matchLabels: {app: storefront}
  topology:
    discovery:
      labelKey: topology.kubernetes.io/zone
    pools:
    - {name: zone-a, weight: 2, minReplicas: 1}
    - {name: zone-b, minReplicas: 1}
    - {name: zone-c, minReplicas: 1, maxReplicas: 2}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - name: nginx
              image: nginx:1.27
              resources:
                requests: {cpu: 100m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: storefront
spec:
  scaleTargetRef: {apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, name: storefront}
  minReplicas: 4
  maxReplicas: 30
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector: {app: storefront}
  ports: [{port: 80}]
