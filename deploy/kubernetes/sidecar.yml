# demur beside a model server. Put in your own two images, broker and topics.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fraud-model
spec:
  replicas: 2
  selector:
    matchLabels: {app: fraud-model}
  template:
    metadata:
      labels: {app: fraud-model, demur: sidecar}
    spec:
      # A Service named demur or demur-metrics would otherwise set DEMUR_* variables.
      enableServiceLinks: false
      # Time to deliver and commit the last batch.
      terminationGracePeriodSeconds: 60
      initContainers:
        # The reference ships in the model's image, so the two roll out and back together.
        - name: reference
          image: registry.example.com/fraud-model:1.0.0
          command: [cp, /model/payments.demur, /data/payments.demur]
          volumeMounts:
            - {name: reference, mountPath: /data}
      containers:
        - name: model
          image: registry.example.com/fraud-model:1.0.0
        - name: demur
          image: registry.example.com/demur:0.1.0
          args: [run]
          env:
            - {name: DEMUR_REFERENCE, value: /data/payments.demur}
            - {name: DEMUR_BOOTSTRAP_SERVERS, value: "kafka:9092"}
            - {name: DEMUR_INPUT_TOPIC, value: payments}
            - {name: DEMUR_OUTPUT_TOPIC, value: payments.decisions}
            - {name: DEMUR_GROUP, value: demur-fraud-model}
            - {name: DEMUR_STREAM, value: payments}
          ports:
            - {name: demur-metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: demur-metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: demur-metrics}
            timeoutSeconds: 5
          # This makes a rolling update wait for a warm monitor. If the model also serves HTTP, remove it:
          # a pod with one unready container leaves its Service.
          readinessProbe:
            httpGet: {path: /readyz, port: demur-metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: reference, mountPath: /data, readOnly: true}
            - {name: scratch, mountPath: /tmp}  # only a table given as the reference needs it
      volumes:
        - name: scratch
          emptyDir: {}
        - name: reference
          emptyDir: {}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: demur
spec:
  selector:
    matchLabels: {demur: sidecar}
  podMetricsEndpoints:
    - {port: demur-metrics, interval: 15s}
