"""The HTTP layer: who may call, what each route takes, and how errors look."""
