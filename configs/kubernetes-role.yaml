# All that winnow needs in the namespace of a kubernetes pool. Bind it to the user or service
# account that runs the sweep:
#
#   kubectl apply -n NAMESPACE -f kubernetes-role.yaml
#   kubectl create rolebinding winnow -n NAMESPACE --role winnow --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winnow
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
