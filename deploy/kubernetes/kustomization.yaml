# Gateways and nodes. They need the secrets `plenum` and `plenum-tls`; see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gateway.yaml
  - node.yaml
images:
  - name: plenum
    newName: registry.example.org/plenum
    newTag: 0.2.0
