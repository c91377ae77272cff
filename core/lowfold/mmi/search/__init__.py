"""The searches for a projection: the paper's, the Shannon criterion's, and the non-linear one."""
