apiVersion: apps/v1
kind: Deployment
metadata:
  name: plenum-node
spec:
  # Cluster DNS may cache for 30 seconds. Gateways must know a new node before an old one goes.
  minReadySeconds: 35
  strategy:
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-node }
  template:
    metadata:
      labels: { app.kubernetes.io/name: plenum-node }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9071" }
    spec:
      # A node drains for up to 20 seconds. It tells the gateways itself, so it needs no pause first.
      terminationGracePeriodSeconds: 25
      automountServiceAccountToken: false
      # Kubernetes would otherwise add variables of its own that start with PLENUM.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: plenum-node }
      containers:
        - name: node
          image: plenum
          command: [plenum-rpc-node]
          env:
            - { name: PLENUM_ADMIN_LISTEN, value: "0.0.0.0:9071" }
            - { name: PLENUM_LOG_FORMAT, value: json }
            - { name: PLENUM_SECRET_FILE, value: /run/plenum/secret }
            - name: PLENUM_ACCEPTED_SECRETS
              valueFrom:
                secretKeyRef: { name: plenum, key: accepted-secrets, optional: true }
            - name: PLENUM_REDIS
              valueFrom:
                secretKeyRef: { name: plenum, key: redis-url }
          ports:
            - { name: link, containerPort: 7070 }
            - { name: admin, containerPort: 9071 }
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /run/plenum, readOnly: true }
      volumes:
        - name: secrets
          secret:
            secretName: plenum
            items:
              - { key: secret, path: secret }
---
# Headless, so that DNS lists every node and no balancer stands between them and the gateways.
apiVersion: v1
kind: Service
metadata:
  name: plenum-node
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: plenum-node }
  ports:
    - { name: link, port: 7070, targetPort: link }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plenum-node
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-node }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: plenum-node
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: plenum-node }
  minReplicas: 3
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
    - type: Resource
      resource:
        name: memory
        target: { type: Utilization, averageUtilization: 80 }
  behavior:
    # Every change moves live sessions, and a break between talks is no reason for that.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: plenum-node
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: plenum-node }
  ingress:
    - ports: [{ port: link }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: plenum-gateway }
    - ports: [{ port: admin }]
