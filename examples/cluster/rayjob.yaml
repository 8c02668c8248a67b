# One sweep on a Ray cluster of its own, under the KubeRay operator:
#   kubectl apply -f examples/cluster/rayjob.yaml
# The image needs this product, from `pip install '.[jobs]'` in a clone. The secret s3-keys holds
# AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Only the head, where the sweep runs, needs them.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: >-
    python -m sweep +experiment=spm_d3 cluster=remote cluster.timeout=600 out=s3://bucket/spm_d3
  shutdownAfterJobFinishes: true
  backoffLimit: 2  # a second attempt continues from what the first stored
  rayClusterSpec:
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # the head's CPUs are left to the sweep itself
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example.org/minimax-sweep:latest
              envFrom:
                - secretRef: {name: s3-keys}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "8", memory: 8Gi}
