# QM1 as three instances. containers.md says how to make the two secrets, qm1 and qm1-tls.
apiVersion: v1
kind: ConfigMap
metadata:
  name: qm1
data:
  qm1.mqsc: |
    ALTER QMGR DEADQ(SYSTEM.DEAD.LETTER.QUEUE)
    DEFINE QLOCAL(ORDERS) REPLACE
    DEFINE CHANNEL(APPS) CHLTYPE(AMQP) PORT(5671) SSLCIPH(ANY) SSLCAUTH(OPTIONAL) REPLACE
    START CHANNEL(APPS) IGNSTATE(YES)
---
# The instances find each other by these names, before any is ready.
apiVersion: v1
kind: Service
metadata:
  name: qm1-instances
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: qm1}
  ports:
    - {name: instances, port: 9414}
    - {name: https, port: 9443}
---
# Only the active instance is ready, so this leads to it.
apiVersion: v1
kind: Service
metadata:
  name: qm1
spec:
  selector: {app: qm1}
  ports:
    - {name: amqps, port: 5671}
    - {name: https, port: 9443}
    - {name: channels-udp, port: 1414, protocol: UDP}
    - {name: channels-tcp, port: 1414, protocol: TCP}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qm1
spec:
  serviceName: qm1-instances
  replicas: 3
  # Replicas are never ready, so Kubernetes must not wait for one before it starts or replaces the next.
  podManagementPolicy: Parallel
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: qm1}
  template:
    metadata:
      labels: {app: qm1}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: qm1}
      containers:
        - name: siding
          image: registry.example.com/siding:VERSION
          args: [run, QM1]
          env:
            - name: SIDING_RUN_INSTANCE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: SIDING_RUN_INSTANCES
              value: qm1-0=qm1-0.qm1-instances:9414,qm1-1=qm1-1.qm1-instances:9414,qm1-2=qm1-2.qm1-instances:9414
            - {name: SIDING_RUN_INSTANCE_BIND, value: "0.0.0.0:9414"}
            - {name: SIDING_RUN_PORT, value: "1414"}
            - {name: SIDING_RUN_HTTP, value: "9443"}
            - {name: SIDING_RUN_LOG_FORMAT, value: json}
            - {name: SIDING_RUN_MQSC, value: /etc/siding/config/qm1.mqsc}
            - {name: SIDING_RUN_TLS_DIR, value: /etc/siding/tls}
            - {name: SIDING_RUN_ADMIN_PASSWORD_FILE, value: /etc/siding/secret/admin-password}
            - {name: SIDING_CLUSTER_KEY, value: /etc/siding/secret/cluster.key}
          ports:
            - {name: amqps, containerPort: 5671}
            - {name: https, containerPort: 9443}
            - {name: instances, containerPort: 9414}
            - {name: channels-udp, containerPort: 1414, protocol: UDP}
            - {name: channels-tcp, containerPort: 1414, protocol: TCP}
          # A start reads the record of every stored message, so it is given 15 minutes.
          startupProbe:
            httpGet: {path: /healthz, port: 9443, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 450
          livenessProbe:
            httpGet: {path: /healthz, port: 9443, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: 9443, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 2
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/siding}
            - {name: config, mountPath: /etc/siding/config, readOnly: true}
            - {name: secret, mountPath: /etc/siding/secret, readOnly: true}
            - {name: tls, mountPath: /etc/siding/tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: qm1}
        - name: secret
          secret: {secretName: qm1, defaultMode: 0440}
        - name: tls
          secret:
            secretName: qm1-tls
            defaultMode: 0440
            items:
              - {key: tls.crt, path: server.crt}
              - {key: tls.key, path: server.key}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
