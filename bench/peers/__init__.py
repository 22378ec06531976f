"""What a team would otherwise write. Each peer knows the one table that it is raced on."""
