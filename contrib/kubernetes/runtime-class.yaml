# The handler is the name that contrib/engines/containerd.toml and cri-o.conf give paddock.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: paddock
handler: paddock
scheduling:
  # Label each node that has it: kubectl label node NAME run.paddock/installed=true
  nodeSelector:
    run.paddock/installed: "true"
