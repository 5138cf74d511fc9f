"""Many runs at once, and what can be said of them with confidence."""
