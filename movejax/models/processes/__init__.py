"""State processes: how one state follows another."""
