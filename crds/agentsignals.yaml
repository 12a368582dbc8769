# Generated from operator/tenure/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentsignals.tenure.dev
spec:
  group: tenure.dev
  scope: Namespaced
  names:
    kind: AgentSignal
    plural: agentsignals
    singular: agentsignal
    shortNames:
    - asignal
    categories:
    - tenure
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Run
      type: string
      jsonPath: .spec.run
    - name: Key
      type: string
      jsonPath: .spec.key
    - name: Decision
      type: string
      jsonPath: .spec.decision
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: An event or a decision for one run. It counts at most once.
        properties:
          spec:
            properties:
              run:
                description: The run, in this namespace.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              key:
                description: For an event, the key that the agent waits under. For a decision, the one in the run's status.waitingFor.
                maxLength: 253
                minLength: 1
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.:/@]*$
                type: string
              decision:
                enum:
                - Approve
                - Deny
                type: string
                description: Unset means that this is an event.
              payload:
                description: Any JSON. An event's value, a plan to replace the one that is approved, or the reason for a denial.
                x-kubernetes-preserve-unknown-fields: true
            required:
            - run
            - key
            type: object
            x-kubernetes-validations:
            - message: a signal cannot change; make a new one
              rule: self == oldSelf
            description: What it says.
          status:
            properties:
              observedGeneration:
                description: -1 until tenure has dealt with the signal.
                type: integer
              counted:
                type: boolean
                description: Whether it took effect.
              reason:
                enum:
                - Delivered
                - Kept
                - AlreadyResolved
                - NoSuchWait
                - NotAnApprover
                - Unstamped
                - Invalid
                - RunEnded
                - RunNotFound
                type: string
                description: How, or why not, in one word.
              message:
                maxLength: 1024
                type: string
                description: The same in a sentence.
              runUID:
                maxLength: 317
                type: string
                description: The run that it was for. It is deleted when that is.
              conditions:
                description: Ready and Stalled, as kstatus reads them.
                items:
                  properties:
                    type:
                      enum:
                      - Admitted
                      - Finished
                      - CleanedUp
                      - Ready
                      - Reconciling
                      - Stalled
                      type: string
                      description: What the condition is about.
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: Why, in one word.
                      maxLength: 317
                      type: string
                    message:
                      description: Why, in a sentence.
                      maxLength: 1024
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  - observedGeneration
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            description: Whether it counted. Written by tenure alone.
            default:
              observedGeneration: -1
        required:
        - spec
        type: object
