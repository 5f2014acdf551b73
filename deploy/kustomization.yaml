# Plenum with a Redis cluster of its own. To bring your own Redis, use the folder `kubernetes` alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes
  - kubernetes/redis
configMapGenerator:
  - name: plenum-redis
    files:
      - redis.conf
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: plenum-node
      spec:
        template:
          spec:
            containers:
              - name: node
                env:
                  - name: REDIS_PASSWORD
                    valueFrom:
                      secretKeyRef: { name: plenum, key: redis-password }
                  - name: PLENUM_REDIS
                    value: redis://:$(REDIS_PASSWORD)@plenum-redis:6379
                    valueFrom: null
