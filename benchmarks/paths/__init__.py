"""Every feature through every interface, beside the bare computation plus moving and reading its bytes."""
