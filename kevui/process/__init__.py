"""The one way to work in another process.

- `worker` calls a function there. `child` is the other end of its pipes, and `priority` keeps it from slowing keys.
- `tasks` has work go on in the background, where it can be polled and cancelled.
- `progress` is how any long work says how far it is, and `steps` is the form for work that must be able to pause.
"""
