"""Who may do what: API keys, users and their sessions."""
