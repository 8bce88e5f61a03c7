"""What an agent's tool calls may do. It runs for every call, so these modules import very little."""
