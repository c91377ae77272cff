"""MMIProjection beside PCA, LDA, NCA and UMAP. `accuracy`, `unseen` and `paper` time nothing."""
