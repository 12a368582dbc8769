from hypothesis import settings

# The same examples on every run, so a failure is never luck, and no deadline, so a busy machine fails nothing.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
