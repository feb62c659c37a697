# A pod that waits for an agent's commands:
#   kubectl exec agent -- make test
# The annotations apply to each of its containers, so each mounts the workspace.
apiVersion: v1
kind: Pod
metadata:
  name: agent
  annotations:
    run.paddock.workspace: /workspace
    run.paddock.deny: "*.key, secrets/"
    run.paddock.protect: .github/workflows/
spec:
  runtimeClassName: paddock
  automountServiceAccountToken: false
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
  containers:
    - name: tools
      image: python:3.13 # any image with the project's tools
      command: [sleep, infinity]
      workingDir: /workspace
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      resources:
        limits:
          cpu: "2"
          memory: 2Gi
      volumeMounts:
        - name: workspace
          mountPath: /workspace
  volumes:
    - name: workspace
      persistentVolumeClaim:
        claimName: agent-workspace # holds the checkout
