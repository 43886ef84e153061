# demur beside one model server. Put in your own two images, broker and topics. Prefer deployment.yml.
#
# A pod leaves its Service while any of its containers is unready or has exited. So this demur has no probes,
# and DEMUR_GIVE_UP_AFTER=inf keeps it running through a broker outage, a missing topic or a refused login.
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
            - {name: DEMUR_CLIENT, value: confluent}
            - {name: DEMUR_GIVE_UP_AFTER, value: inf}
            # For a model that asks http://localhost:9464/decide. Give it the same variable.
            - name: DEMUR_DECIDE_TOKEN
              valueFrom:
                secretKeyRef: {name: demur, key: token, optional: true}
          ports:
            - {name: demur-metrics, containerPort: 9464}
          # Generous, since a kill for memory would also make the pod unready.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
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
  name: demur-sidecar
spec:
  selector:
    matchLabels: {demur: sidecar}
  podMetricsEndpoints:
    - {port: demur-metrics, interval: 15s}
