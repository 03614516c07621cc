apiVersion: apps/v1
kind: Deployment
metadata:
  name: poolpatch
  namespace: poolpatch-system
  labels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
spec:
  # One leads. Both serve the webhook.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
    spec:
      serviceAccountName: poolpatch
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: manager
        image: localhost/poolpatch:dev
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --leader-election-id=poolpatch
        - --metrics-bind-address=:8443
        - --webhook-bind-address=:9443
        - --webhook-name=poolpatch-webhook
        ports:
        - {name: probes, containerPort: 8081}
        - {name: metrics, containerPort: 8443}
        - {name: webhook, containerPort: 9443}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 5
          timeoutSeconds: 5
        # The API server goes on calling a pod for a moment after it leaves the Service.
        lifecycle:
          preStop:
            sleep: {seconds: 3}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: poolpatch-metrics
  namespace: poolpatch-system
  labels: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
spec:
  selector: {app.kubernetes.io/name: poolpatch, app.kubernetes.io/instance: poolpatch}
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
