# For pod_template: whatever else the pods need. The first container runs the trials.
apiVersion: v1
kind: Pod
spec:
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
  containers:
    - name: trials
      volumeMounts:
        - { name: shm, mountPath: /dev/shm } # PyTorch's data loaders need more than 64 MB
  volumes:
    - name: shm
      emptyDir: { medium: Memory }
