"""Answering with stored models, apart from HTTP."""
