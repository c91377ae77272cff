"""Serving beside MLServer, under load from wrk."""
