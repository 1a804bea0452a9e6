"""The longer methods of `Workspace`. Each is a function of a `Selection`."""
