apiVersion: apps/v1
kind: Deployment
metadata:
  name: plenum-gateway
spec:
  replicas: 2
  minReadySeconds: 10
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: plenum-gateway }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9081" }
    spec:
      # The pause before stopping, and then a drain of up to 25 seconds.
      terminationGracePeriodSeconds: 40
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
            matchLabels: { app.kubernetes.io/name: plenum-gateway }
      containers:
        - name: gateway
          image: plenum
          command: [plenum-gateway]
          env:
            - { name: PLENUM_NODES, value: "dns:plenum-node:7070" }
            - { name: PLENUM_ADMIN_LISTEN, value: "0.0.0.0:9081" }
            - { name: PLENUM_LOG_FORMAT, value: json }
            - { name: PLENUM_SECRET_FILE, value: /run/plenum/secret }
            - { name: PLENUM_API_KEY_FILE, value: /run/plenum/api-key }
            - { name: PLENUM_TLS_CERT, value: /run/tls/tls.crt }
            - { name: PLENUM_TLS_KEY, value: /run/tls/tls.key }
            - name: PLENUM_ACCEPTED_SECRETS
              valueFrom:
                secretKeyRef: { name: plenum, key: accepted-secrets, optional: true }
          ports:
            - { name: public, containerPort: 8080 }
            - { name: admin, containerPort: 9081 }
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          lifecycle:
            # The balancer needs this long to stop sending new connections here.
            preStop:
              sleep: { seconds: 10 }
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /run/plenum, readOnly: true }
            - { name: tls, mountPath: /run/tls, readOnly: true }
      volumes:
        - name: secrets
          secret:
            secretName: plenum
            items:
              - { key: secret, path: secret }
              - { key: api-key, path: api-key }
        - name: tls
          secret: { secretName: plenum-tls }
---
apiVersion: v1
kind: Service
metadata:
  name: plenum-gateway
spec:
  type: LoadBalancer
  # Keeps each client's own address, which the limits on joins and wrong codes count by.
  externalTrafficPolicy: Local
  selector: { app.kubernetes.io/name: plenum-gateway }
  ports:
    - { name: https, port: 443, targetPort: public }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plenum-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: plenum-gateway }
