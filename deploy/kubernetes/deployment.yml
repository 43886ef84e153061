# demur as a Deployment of its own, for any number of models. Put in your image, broker and topics, then:
#   kubectl create secret generic demur --from-literal=token="$(openssl rand -hex 32)"
# and put the reference files on a volume claimed as demur-references.
apiVersion: v1
kind: ConfigMap
metadata:
  name: demur
data:
  # Edits take effect without a restart.
  demur.toml: |
    bootstrap-servers = "kafka:9092"
    client = "confluent"
    # Keep answering POST /decide however long Kafka is away.
    give-up-after = inf
    decide-token-file = "/secret/token"
    log-format = "json"

    [streams.payments]
    reference = "/data/payments.demur"
    input-topic = "payments"
    output-topic = "payments.decisions"
    group = "demur-payments"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demur
spec:
  replicas: 2
  selector:
    matchLabels: {app: demur}
  template:
    metadata:
      labels: {app: demur}
    spec:
      # The Service named demur would otherwise set DEMUR_* variables.
      enableServiceLinks: false
      # Time to deliver and commit the last batch.
      terminationGracePeriodSeconds: 60
      containers:
        - name: demur
          image: registry.example.com/demur:0.1.0
          args: [run, --config, /config/demur.toml]
          ports:
            - {name: demur-metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: demur-metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: demur-metrics}
            timeoutSeconds: 5
          # Unlike /readyz, this stays true through a broker outage, in which the last policy still answers.
          readinessProbe:
            httpGet: {path: /warmz, port: demur-metrics}
            timeoutSeconds: 5
          # Enough for 32 streams. Add up to 190 MB for each that has an outcomes topic.
          resources:
            requests: {cpu: "1", memory: 1280Mi}
            limits: {memory: 1536Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          # No subPath: such a mount never sees an update.
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: references, mountPath: /data, readOnly: true}
            - {name: scratch, mountPath: /tmp}  # only a table given as a reference needs it
      volumes:
        - name: config
          configMap: {name: demur}
        - name: secret
          secret: {secretName: demur}
        # A ConfigMap also works, for references of under 1 MiB in all.
        - name: references
          persistentVolumeClaim: {claimName: demur-references, readOnly: true}
        - name: scratch
          emptyDir: {}
---
# Models ask http://demur:9464/streams/NAME/decide.
apiVersion: v1
kind: Service
metadata:
  name: demur
spec:
  selector: {app: demur}
  ports:
    - {name: http, port: 9464, targetPort: demur-metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: demur
spec:
  selector:
    matchLabels: {app: demur}
  podMetricsEndpoints:
    - {port: demur-metrics, interval: 15s}
