# Generated from operator/tenure/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lockledgers.tenure.dev
spec:
  group: tenure.dev
  scope: Namespaced
  names:
    kind: LockLedger
    plural: lockledgers
    singular: lockledger
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The locks and slots held in the namespace that it is named after. Written by tenure alone.
        properties:
          spec:
            properties:
              fence:
                description: 'The latest fencing number given out. Default: 0.'
                format: int64
                type: integer
              holders:
                description: The runs that hold locks.
                items:
                  properties:
                    uid:
                      description: UID of the run.
                      maxLength: 317
                      type: string
                    run:
                      description: Name of the run.
                      maxLength: 317
                      type: string
                    locks:
                      description: The locks that it holds.
                      items:
                        maxLength: 317
                        type: string
                      maxItems: 32
                      type: array
                    fence:
                      description: Its fencing number.
                      format: int64
                      type: integer
                    pod:
                      properties:
                        uid:
                          description: UID of the pod.
                          maxLength: 317
                          type: string
                        deadBy:
                          description: The latest time at which it could be alive.
                          format: date-time
                          type: string
                      required:
                      - uid
                      - deadBy
                      type: object
                      description: Its pod that may be alive. Should the run vanish, this says how long to keep the locks.
                    asOf:
                      description: 'The resource version of the run that pod was copied from. Default: 0.'
                      format: int64
                      type: integer
                  required:
                  - uid
                  - run
                  - locks
                  - fence
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - uid
                x-kubernetes-list-type: map
              slots:
                description: The runs that hold one of the slots of a policy's limits.concurrentRuns.
                items:
                  properties:
                    uid:
                      description: UID of the run.
                      maxLength: 317
                      type: string
                    run:
                      description: Name of the run.
                      maxLength: 317
                      type: string
                    ticket:
                      description: The ticket that it was given for. It is free once the run's status no longer has that.
                      format: int64
                      type: integer
                    asOf:
                      description: The resource version of the run when it was given.
                      format: int64
                      type: integer
                  required:
                  - uid
                  - run
                  - ticket
                  - asOf
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - uid
                x-kubernetes-list-type: map
            type: object
            description: The holders and the fencing counter.
        required:
        - spec
        type: object
