# Takes lease layers out of pods that ask for it by a label, so that the product needs no switch for it.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: test-no-watchdog}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    objectSelector: {matchLabels: {test/no-watchdog: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/containers/0/command", value: ["sh", "-c"]}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: test-no-deadline}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    objectSelector: {matchLabels: {test/no-deadline: "true"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: has-one, expression: has(object.spec.activeDeadlineSeconds)}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "remove", path: "/spec/activeDeadlineSeconds"}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: test-no-watchdog}
spec: {policyName: test-no-watchdog}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: test-no-deadline}
spec: {policyName: test-no-deadline}
