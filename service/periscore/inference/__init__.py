"""The scoring core: bundles, binding by name, scores and reasons. It knows nothing of HTTP."""
