# A Redis cluster of three primaries and three replicas. deploy/kustomization.yaml gives it its redis.conf.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - redis.yaml
configMapGenerator:
  - name: plenum-redis-scripts
    files:
      - member.sh
