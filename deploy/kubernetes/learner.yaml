apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-nb-learner
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stream-nb, app.kubernetes.io/component: learner}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stream-nb, app.kubernetes.io/component: learner}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a service named stream-nb would set STREAM_NB_PORT to an address
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: learner
          image: stream-nb
          args: [learner]
          envFrom:
            - configMapRef: {name: stream-nb}
            - secretRef: {name: stream-nb, optional: true} # STREAM_NB_TOKEN, STREAM_NB_SASL_PASSWORD
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: # a new pod compiles its kernels
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: stream-nb-learner
spec:
  selector: {app.kubernetes.io/name: stream-nb, app.kubernetes.io/component: learner}
  ports:
    - {name: http, port: 8000, targetPort: http}
