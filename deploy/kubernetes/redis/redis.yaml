apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: plenum-redis
spec:
  serviceName: plenum-redis
  replicas: 6
  # No pod is ready until all six have formed a cluster.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: plenum-redis }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      affinity:
        # A shard whose two copies share a machine is lost with it. Redis pairs the pods only once they run, so each
        # needs a machine of its own.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/name: plenum-redis }
      containers:
        - name: redis
          image: redis:8
          command: [sh, -c]
          # The memory limit leaves room for Redis to fork when it rewrites its file.
          args:
            - >-
              sh /scripts/member.sh join &
              exec redis-server /config/redis.conf --dir /data --maxmemory 1gb
              --cluster-enabled yes --cluster-announce-ip "$POD_IP"
              --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH"
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: plenum, key: redis-password }
            - name: MEMBERS
              value: >-
                plenum-redis-0.plenum-redis plenum-redis-1.plenum-redis plenum-redis-2.plenum-redis
                plenum-redis-3.plenum-redis plenum-redis-4.plenum-redis plenum-redis-5.plenum-redis
          ports:
            - { name: redis, containerPort: 6379 }
            - { name: bus, containerPort: 16379 }
          readinessProbe:
            exec: { command: [sh, /scripts/member.sh, ready] }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              exec: { command: [sh, /scripts/member.sh, hand-over] }
          resources:
            requests: { cpu: 250m, memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /config }
            - { name: scripts, mountPath: /scripts }
      volumes:
        - name: config
          configMap: { name: plenum-redis }
        - name: scripts
          configMap: { name: plenum-redis-scripts }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 8Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: plenum-redis
spec:
  clusterIP: None
  # Members must find each other before they can be ready.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: plenum-redis }
  ports:
    - { name: redis, port: 6379 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plenum-redis
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-redis }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: plenum-redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: plenum-redis }
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [plenum-node, plenum-redis] }
