# Generated from operator/tenure/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: journaltickets.tenure.dev
spec:
  group: tenure.dev
  scope: Namespaced
  names:
    kind: JournalTicket
    plural: journaltickets
    singular: journalticket
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A pass to read journals, made by the tenure CLI and good for two minutes.
        properties:
          spec:
            properties:
              namespace:
                description: The namespace whose journals it opens.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - namespace
            type: object
            description: What it is good for.
        required:
        - spec
        type: object
