"""Text tables as people and spreadsheets save them. Internal to the command line."""
