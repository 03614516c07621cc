# A till in every shop, however many there are. Label a node with its shop, and
# the shop gets a Deployment, a ConfigMap and a Service.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata:
  name: till
spec:
  selector:
    matchLabels: {app: till}
  topology:
    discovery:
      labelKey: example.com/shop
      inheritLabels: [topology.kubernetes.io/region, example.com/size]
    vars: {registry: registry.example}
  workloadTemplate:
    deploymentTemplate:
      spec:
        template:
          spec:
            containers:
            - name: till
              image: $(pool.vars.registry)/till:1.0
              envFrom:
              - configMapRef: {name: $(resources.config.name)}
              resources:
                limits: {memory: 256Mi}
  resources:
  - name: config
    template:
      apiVersion: v1
      kind: ConfigMap
      data: {SHOP: $(pool.name)}
  - name: api
    template:
      apiVersion: v1
      kind: Service
      spec:
        ports: [{port: 80}]
  overlays:
  - name: north-mirror
    poolSelector:
      matchLabels: {topology.kubernetes.io/region: north}
    vars: {registry: north.mirror.example}
  - name: south-mirror
    poolSelector:
      matchLabels: {topology.kubernetes.io/region: south}
    vars: {registry: south.mirror.example}
  - name: big-shops
    poolSelector:
      matchLabels: {example.com/size: big}
    patch:
      spec:
        template:
          spec:
            containers:
            - name: till
              resources:
                limits: {memory: 1Gi}
  - name: scales
    pools: [shop-002, shop-005, shop-011]
    jsonPatch:
    - op: add
      path: /spec/template/spec/containers/-
      value: {name: scales, image: "$(pool.vars.registry)/scales:1.0"}
