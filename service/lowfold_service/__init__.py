"""The lowfold HTTP service, its worker, its client and its command line."""
