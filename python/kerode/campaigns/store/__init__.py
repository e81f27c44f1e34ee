"""What a campaign knows. Its journal is the truth, and its table a view of that."""
