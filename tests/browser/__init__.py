"""A package, so that its tests can share one browser, which ends with the last of them."""
