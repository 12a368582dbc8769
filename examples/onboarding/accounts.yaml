# The child that the onboarding agent starts. What it returns goes to its parent.
apiVersion: tenure.dev/v1alpha1
kind: AgentTemplate
metadata:
  name: accounts
spec:
  run:
    image: localhost/tenure-sandbox:dev
    command:
      - python
      - -c
      - |
        from tenure import sdk

        def create_accounts(run):
            run.sleep("directory-sync", 10)
            return {"login": run.goal.lower()}

        sdk.main(create_accounts)
