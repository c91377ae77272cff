"""What lowfold stores, and how."""
