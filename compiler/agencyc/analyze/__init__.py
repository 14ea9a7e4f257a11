"""What a checked module's text proves about its variables and values, for lowering to rely on."""
