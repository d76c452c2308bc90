apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: llm-resilience}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: llm-resilience}
    spec:
      serviceAccountName: llm-resilience-manager
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: llm-resilience}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: localhost/llm-resilience/manager:dev
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=$(NAMESPACE)
            - --sidecar-image=$(SIDECAR_IMAGE)
          env:
            - name: SIDECAR_IMAGE
              value: localhost/llm-resilience/sidecar:dev
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          ports:
            - {name: webhook, containerPort: 10250}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 3
            failureThreshold: 6
          lifecycle:
            # Keeps serving until the API server has seen this pod leave the Service.
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
